"""One R vector as one pandas column, and back.

Both bridges only carry an R object's structure, as an `RValue`. Left to themselves, reticulate and
rpy2 would turn an integer NA into −2147483648, and a logical one into a value.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types as dtypes

from latentia.contracts import Array, InputError

NA_INTEGER = np.iinfo(np.int32).min
# R's NA is a signalling NaN, which NumPy must not see, so it becomes NumPy's own. R's NaN gets a
# payload of its own, by which it is known on its return.
_NA_REAL, _R_NAN = np.array([0x7FF00000000007A2, 0x7FF8000000000001]).view(float)
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86400, "weeks": 604800}
_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


@dataclass(frozen=True)
class RValue:
    type: str
    """What R's typeof() says."""
    values: Any = None
    """An array for numbers and logicals, with R's bits for NA. A list for text and for lists."""
    attributes: dict[str, RValue] = field(default_factory=dict)

    def attribute(self, name: str) -> Any:
        return self.attributes[name].values if name in self.attributes else []

    def inherits(self, name: str) -> bool:
        return name in self.attribute("class")

    def having(self, attributes: dict[str, RValue]) -> RValue:
        return RValue(self.type, self.values, self.attributes | attributes)


def text(*values: Any) -> RValue:
    return RValue("character", [None if value is None else str(value) for value in values])


def doubles_from_r(values: Array) -> Array:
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


def column_from_r(value: RValue) -> Any:
    """A NumPy or pandas array of one dimension."""
    if value.type == "character":
        return pd.Series(value.values, dtype=str).array
    if value.type not in ("double", "integer", "logical") or value.inherits("integer64"):
        kind = next(iter(value.attribute("class")), value.type)
        raise InputError(f"R's {kind} cannot serve as a column. Convert it, or leave it out.")
    values = value.values.ravel(order="F")
    if value.inherits("factor"):
        return _factor(values, value.attribute("levels"), value.inherits("ordered"))
    if value.type == "double":
        column = doubles_from_r(values)
    else:
        gaps = values == NA_INTEGER
        column = values.astype(bool if value.type == "logical" else int)
        if gaps.any():
            column = pd.array(column)
            column[gaps] = pd.NA
    if value.inherits("Date"):
        days = pa.array(np.floor(np.asarray(column, float)), pa.int32(), from_pandas=True)
        return pd.arrays.ArrowExtensionArray(days.cast(pa.date32()))
    if value.inherits("POSIXct"):
        zone = next(iter(value.attribute("tzone")), "")
        return (_EPOCH + _durations(column)).tz_convert(zone or "UTC")
    if value.inherits("difftime"):
        return _durations(column * float(_SECONDS[value.attribute("units")[0]]))
    return column


def _factor(codes: Array, levels: list[str | None], ordered: bool) -> pd.Categorical:
    """A level that is itself NA, as addNA() makes, is a gap."""
    known = pd.Index([level for level in levels if level is not None], dtype=str)
    recoded = known.get_indexer([None, *levels])[np.maximum(codes, 0)]
    return pd.Categorical.from_codes(recoded, known, ordered)


def _durations(seconds: Any) -> Any:
    return pd.array((np.asarray(seconds, float) * 1e6).round().astype("timedelta64[us]"))


def column_to_r(column: pd.Series) -> RValue:
    if isinstance(column.dtype, pd.CategoricalDtype):
        levels = list(map(str, column.cat.categories))
        if len(set(levels)) < len(levels):
            raise InputError(f"'{column.name}' has categories that are spelt alike. Rename them.")
        classes = text(*["ordered"] * column.cat.ordered, "factor")
        codes = _integers("integer", column.cat.codes.astype(int) + 1, column.isna())
        return codes.having({"levels": text(*levels), "class": classes})
    kind = dtypes.infer_dtype(column)
    if column.dtype == object and column.isna().all():
        kind = "string"
    match kind:
        case "boolean":
            return _integers("logical", column, column.isna())
        case "integer" if column.dropna().between(NA_INTEGER + 1, ~NA_INTEGER).all():
            return _integers("integer", column, column.isna())
        case "integer" if not column.dropna().between(-(2**53), 2**53).all():
            raise InputError(f"'{column.name}' has integers too large for R. Convert it to text.")
        case "integer" | "floating" | "mixed-integer-float":
            return doubles_to_r(_floats(column))
        case "date":
            days = pa.array(column, pa.date32(), from_pandas=True).cast(pa.int32()).to_pandas()
            return doubles_to_r(_floats(days)).having({"class": text("Date")})
        case "datetime64" | "datetime":
            zone = getattr(column.dtype, "tz", None) or "UTC"
            attributes = {"class": text("POSIXct", "POSIXt"), "tzone": text(zone)}
            return _seconds(pd.to_datetime(column, utc=True) - _EPOCH).having(attributes)
        case "timedelta64" | "timedelta":
            attributes = {"class": text("difftime"), "units": text("secs")}
            return _seconds(pd.to_timedelta(column)).having(attributes)
        case "string":
            return text(*column.to_numpy(object, na_value=None))
    raise InputError(f"'{column.name}' holds {kind} values, which no R vector can. Convert it.")


def _floats(column: pd.Series) -> Array:
    if column.dtype == float:
        return column.to_numpy()
    return column.to_numpy(float, na_value=np.nan)


def _seconds(durations: pd.Series) -> RValue:
    return doubles_to_r(_floats(durations / pd.Timedelta(seconds=1)))


def _integers(kind: str, column: pd.Series, gaps: pd.Series) -> RValue:
    values = np.full(len(column), NA_INTEGER, np.int32)
    values[~gaps] = column[~gaps]
    return RValue(kind, values)
