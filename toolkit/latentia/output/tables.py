"""CSV files in which text stays text when a spreadsheet opens them."""

import csv
import io
import re
from os import PathLike

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from latentia.output.atomic import replacing

_FORMULA = re.compile(r"\s*(?![-+][\d.]*([eE][-+]?\d+)?$)[=+\-@]")


def _guarded(value: object) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def write_csv(table: pd.DataFrame, path: str | PathLike[str], *, index: bool = True) -> None:
    """Numbers keep every digit. Text that would run as a formula gains a leading apostrophe."""
    names = list(table.columns)
    if set(map(str, table.dtypes.unique())) == {"float64"}:
        columns = [pa.array(column, from_pandas=True) for column in table.to_numpy().T]
    else:
        columns = [_column(column) for _, column in table.items()]
    if index:
        names.insert(0, table.index.name or "")
        columns.insert(0, _column(table.index.to_series()))
    header = io.StringIO()
    csv.writer(header, lineterminator="\n").writerow(map(_guarded, names))
    body = pa.table(columns, names=[""] * len(columns))
    with replacing(path) as file:
        file.write(header.getvalue().encode())
        arrow_csv.write_csv(body, file, arrow_csv.WriteOptions(include_header=False))


def _column(values: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(values):
        return pa.array(values, from_pandas=True)
    gaps = values.isna()
    return pa.array([_guarded(v) for v in values], pa.string(), mask=gaps.to_numpy())
