"""One pandas column as one R vector. The toolkit has the way back, which RDS files need too.

Both bridges only carry an R object's structure, as an `RValue`. Left to themselves, reticulate and
rpy2 would turn an integer NA into −2147483648, and a logical one into a value.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types as dtypes

from latentia.contracts import Array, InputError
from latentia.io.formats.r_values import NA_INTEGER, RValue, doubles_to_r

_EPOCH = pd.Timestamp(0, unit="s", tz="UTC")


def text(*values: Any) -> RValue:
    return RValue("character", [None if value is None else str(value) for value in values])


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
        case "time":
            return column_to_r(pd.to_timedelta(column.map(str, na_action="ignore")))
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
