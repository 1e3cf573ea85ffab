"""Files whose columns have types of their own, each through its library."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from latentia.contracts import InputError, LatentiaWarning
from latentia.contracts.errors import listing
from latentia.contracts.extras import optional
from latentia.io.frames import as_frame


def _labelled(column: pd.Series, labels: Mapping[Any, str], ordered: bool = False) -> pd.Series:
    """Codes become their labels, if all have one. A code among measurements is pointed out."""
    found = sorted(column.dropna().unique())
    named = [code for code in found if code in labels]
    if len(named) == len(found):
        levels = list(dict.fromkeys(labels[code] for code in found))
        return column.map(labels).astype(pd.CategoricalDtype(levels, ordered))
    if named:
        meanings = listing(
            f"{code:g} = {labels[code]}" if isinstance(code, float) else code for code in named
        )
        message = (
            f"Only some values of '{column.name}' have labels ({meanings}), so all were read as "
            "they stand. If one marks a missing value, declare it as such in the file."
        )
        warnings.warn(message, LatentiaWarning, stacklevel=2)
    return column


def _refuse_sheet(path: Path, sheet: str | None) -> None:
    if sheet is not None:
        raise InputError(f"{path.name} is not a workbook, so it has no sheets.")


def _statistical(reader: str, path: Path, sheet: str | None, encoding: str | None) -> pd.DataFrame:
    _refuse_sheet(path, sheet)
    read = getattr(optional("pyreadstat", "formats"), reader)
    table, meta = read(str(path), encoding=encoding)
    # Its own conversion overflows at 9999-12-31, which databases use for "not yet".
    dates = [name for name, cells in table.items() if infer_dtype(cells) in ("date", "datetime")]
    table[dates] = table[dates].astype("datetime64[us]")
    for name, labels in meta.variable_value_labels.items():
        table[name] = _labelled(table[name], labels, meta.variable_measure.get(name) == "ordinal")
    return table


def _haven_column(values: Any, attributes: Mapping[str, Any]) -> Any:
    """As R's haven package holds a column from SPSS or Stata."""
    column = pd.Series(values, name=str(np.squeeze(attributes.get("label", "a labelled column"))))
    missing = column.isin(np.ravel(attributes.get("na_values", [])))
    if "na_range" in attributes:
        missing |= column.between(*attributes["na_range"])
    codes = attributes.get("labels")
    labels = (
        {}
        if codes is None
        else dict(zip(codes.values, codes[codes.dims[0]].values.tolist(), strict=True))
    )
    return _labelled(column.mask(missing), labels).array


def _datetimes(seconds: Any) -> pd.Index:
    return pd.Index(np.ma.filled(seconds * 1e6, np.nan).round().astype("datetime64[us]"))


def _rds(path: Path, sheet: str | None, encoding: str | None) -> pd.DataFrame:
    _refuse_sheet(path, sheet)
    rdata = optional("rdata", "formats")
    classes = {
        "Date": lambda days, _: _datetimes(days * 86400.0),
        "POSIXct": lambda seconds, _: _datetimes(seconds),
        "haven_labelled": _haven_column,
    }
    with warnings.catch_warnings(), np.errstate(invalid="ignore"):
        warnings.filterwarnings("ignore", "Missing constructor")  # a tibble is read as its parent
        value = rdata.read_rds(
            path,
            constructor_dict=rdata.conversion.DEFAULT_CLASS_MAP | classes,
            default_encoding=encoding,
        )
    if np.ndim(value) != 2:
        raise InputError(f"{path.name} holds neither a data frame nor a matrix.")
    is_matrix = hasattr(value, "coords")
    table = value.to_pandas().rename_axis(index=None) if is_matrix else as_frame(value)
    return table.mask(table.isna())  # R's NA is a signalling NaN, on which NumPy would warn


def _parquet(path: Path, sheet: str | None, encoding: str | None) -> pd.DataFrame:
    _refuse_sheet(path, sheet)
    if encoding is not None:
        raise InputError(f"{path.name} always holds UTF-8. Leave out encoding= (--encoding).")
    return pd.read_parquet(path)


READERS: dict[str, Callable[[Path, str | None, str | None], pd.DataFrame]] = {
    ".parquet": _parquet,
    ".sas7bdat": partial(_statistical, "read_sas7bdat"),
    ".xpt": partial(_statistical, "read_xport"),
    ".sav": partial(_statistical, "read_sav"),
    ".zsav": partial(_statistical, "read_sav"),
    ".dta": partial(_statistical, "read_dta"),
    ".rds": _rds,
}
"""By suffix. Each takes the path, the sheet and the encoding."""
