"""R's vectors, matrices and data frames as pandas', alike from an RDS file and from a running R."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from latentia.contracts import Array, InputError
from latentia.io.formats.dates import PROGRAMS, as_dates, as_durations, date_unit
from latentia.io.formats.value_labels import apply_labels

NA_INTEGER = np.iinfo(np.int32).min
# R's NA is a signalling NaN, which NumPy must not see, so it becomes NumPy's own. R's NaN gets a
# payload of its own, by which it is known on its return.
_NA_REAL, _R_NAN = np.array([0x7FF00000000007A2, 0x7FF8000000000001]).view(float)
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}
VECTORS = ("double", "integer", "logical", "character")
_LABELLED = ("haven_labelled", "labelled")  # the second is Hmisc's, and haven's before version 2
_OPAQUE = ("Period", "nanotime")  # their numbers alone are not their values


@dataclass(frozen=True)
class RValue:
    """The structure of an R object."""

    type: str
    """What R's typeof() says."""
    values: Any = None
    """An array for numbers and logicals, with R's bits for NA. A list for text and for lists."""
    attributes: dict[str, RValue] = field(default_factory=dict)

    def attribute(self, name: str) -> Any:
        return self.attributes[name].values if name in self.attributes else []

    def inherits(self, *names: str) -> bool:
        return not set(names).isdisjoint(self.attribute("class"))

    def having(self, attributes: dict[str, RValue]) -> RValue:
        return RValue(self.type, self.values, self.attributes | attributes)


def table_from_r(
    value: RValue, first_row: int, convert: Callable[[RValue, str], Any]
) -> pd.DataFrame:
    """A data frame, with repeated names as they are. R's row 1 is labelled `first_row`."""
    rows, names = pd.Index(value.attribute("row.names")), value.attribute("names")
    if rows.dtype.kind == "i":
        automatic = len(rows) == 2 and rows[0] == NA_INTEGER
        rows = (pd.RangeIndex(abs(rows[1])) if automatic else rows.astype(int) - 1) + first_row
    columns = []
    for name, column in zip(names, value.values, strict=True):
        try:
            columns.append(convert(column, name))
            if len(columns[-1]) != len(rows):
                raise InputError("It is a matrix. Give each of its columns a place of its own.")
        except InputError as error:
            raise InputError(f"The column '{name}' cannot be read. {error}") from None
    table = pd.DataFrame(dict(enumerate(columns)), range(len(rows)))
    return table.set_axis(rows).set_axis(names, axis=1)


def array_from_r(value: RValue, first_row: int) -> Any:
    """A matrix with dimnames is a DataFrame, and any other an array. Doubles are not copied."""
    shape, labels = tuple(value.attribute("dim")), value.attribute("dimnames")
    if value.type == "double" and not value.inherits("integer64"):
        values = _doubles_from_r(value.values)
    elif isinstance(values := column_from_r(value), pd.api.extensions.ExtensionArray):
        fits = pd.api.types.is_numeric_dtype(values) and not (abs(values) > 2**53).any()
        values = values.to_numpy(float if fits else object, na_value=np.nan)
    values = values.reshape(shape, order="F")
    if len(labels) != 2:
        return values
    rows = labels[0].values or pd.RangeIndex(first_row, first_row + shape[0])
    return pd.DataFrame(values, rows, labels[1].values, copy=False)


def variable_from_r(value: RValue, name: str) -> Any:
    """A column to analyse. R calls bare NAs logical, but they have no type yet."""
    if value.type == "logical" and (value.values == NA_INTEGER).all():
        return np.full(value.values.size, np.nan)
    return column_from_r(value, name)


def column_from_r(value: RValue, name: str = "a vector") -> Any:
    """A NumPy or pandas array of one dimension. `name` is for messages."""
    if value.type in VECTORS and not value.attributes:  # as most of a wide table's columns are
        return _stored(value)
    if value.inherits("POSIXlt"):
        return _from_calendar(value)
    if value.type not in VECTORS or value.inherits(*_OPAQUE):
        kind = next((kind for kind in value.attribute("class") if kind != "AsIs"), value.type)
        raise InputError(f"R's {kind} cannot serve as a column. Convert it, or leave it out.")
    if value.inherits("factor"):
        return _factor(value)
    column = _stored(value)
    if value.inherits("Date"):
        days = np.floor(np.asarray(column, float))
        days = pa.array(days, pa.int32(), mask=~np.isfinite(days))
        return pd.arrays.ArrowExtensionArray(days.cast(pa.date32()))
    if value.inherits("POSIXct"):
        times = pd.array(np.datetime64(0, "us") + as_durations(np.asarray(column, float)))
        return times.tz_localize("UTC").tz_convert(_zone(value))
    if value.inherits("difftime", "ITime"):
        unit = next(iter(value.attribute("units")), "secs")
        return pd.array(as_durations(np.asarray(column, float) * _SECONDS[unit]))
    if value.inherits("yearmon", "yearqtr"):  # zoo's years with a fraction
        months = pd.Series(np.round(12 * (column - 1960)), name=name)
        return as_dates(months, "stata", "months").array
    return _from_haven(column, value, name)


def _from_haven(column: Any, value: RValue, name: str) -> Any:
    """What haven keeps in attributes is applied as it is when the file is read directly."""
    labelled = value.inherits(*_LABELLED)
    if labelled:
        column = _values(_without_missing_codes(pd.Series(column), value))
    for program in PROGRAMS if value.type in ("double", "integer") else ():
        for display in value.attribute(f"format.{program}"):
            if unit := date_unit(program, display):
                return _values(as_dates(pd.Series(column, name=name), program, unit))
    if labelled and len(value.attribute("labels")):
        codes = value.attributes["labels"]
        labels = dict(zip(_stored(codes).tolist(), codes.attribute("names"), strict=False))
        return _values(apply_labels(pd.Series(column, name=name), labels))
    return column


def _without_missing_codes(column: pd.Series, value: RValue) -> pd.Series:
    if len(value.attribute("na_values")):
        column = column.mask(column.isin(_stored(value.attributes["na_values"])))
    if len(value.attribute("na_range")):
        column = column.mask(column.between(*_stored(value.attributes["na_range"])))
    return column


def _values(column: pd.Series) -> Any:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _stored(value: RValue) -> Any:
    """The text or numbers of a vector, with gaps for its NAs."""
    if value.type == "character":
        return pd.Series(value.values, dtype=str).array
    values = value.values.ravel(order="F")
    if value.inherits("integer64"):  # bit64 keeps an integer in the bits of a double
        values = values.view(np.int64)
    elif value.type == "double":
        return _doubles_from_r(values)
    gaps = values == (np.iinfo(np.int64).min if value.inherits("integer64") else NA_INTEGER)
    column = values.astype(bool if value.type == "logical" else int)
    if gaps.any():
        column = pd.array(column)
        column[gaps] = pd.NA
    return column


def _factor(value: RValue) -> pd.Categorical:
    """A level that is itself NA, as addNA() makes, is a gap."""
    levels = value.attribute("levels")
    known = pd.Index([level for level in levels if level is not None], dtype=str).unique()
    recoded = known.get_indexer([None, *levels])[np.maximum(value.values.ravel(order="F"), 0)]
    return pd.Categorical.from_codes(recoded, known, value.inherits("ordered"))


def _zone(value: RValue) -> Any:
    """UTC if there is none or it is unknown, as in R."""
    with suppress(KeyError, ValueError, TypeError):
        return pd.DatetimeTZDtype(tz=next(iter(value.attribute("tzone")), "") or "UTC").tz
    return "UTC"


def _from_calendar(value: RValue) -> Any:
    """A POSIXlt, which is a list of the parts of its local times."""
    parts = dict(zip(value.attribute("names"), value.values, strict=True))
    keys = "year", "mon", "mday", "hour", "min", "sec", "isdst"
    numbers = (np.asarray(_stored(parts[key]), float) for key in keys)
    year, month, day, hour, minute, second, summer = np.broadcast_arrays(*numbers)
    months = np.datetime64("1900-01") + (12 * year + month).astype("timedelta64[M]")
    times = months + as_durations((((day - 1) * 24 + hour) * 60 + minute) * 60 + second)
    return pd.array(times).tz_localize(_zone(value), ambiguous=summer > 0, nonexistent="NaT")


def _doubles_from_r(values: Array) -> Array:
    return _recoded(values, np.uint32(1954), np.nan, _R_NAN)


def doubles_to_r(values: Array) -> RValue:
    return RValue("double", _recoded(values, np.uint32(1), np.nan, _NA_REAL))


def _recoded(values: Array, payload: np.uint32, marked: float, others: float) -> Array:
    """With its NaNs replaced according to their low bits. Without any, it is not copied."""
    flat = values.ravel(order="K")
    with np.errstate(all="ignore"):
        if not np.isnan(flat @ flat):  # the quickest look at a large matrix
            return values
        values, gaps = values.copy(order="K"), np.isnan(values)
    values[gaps] = np.where(
        values[gaps].view(np.uint64).astype(np.uint32) == payload, marked, others
    )
    return values
