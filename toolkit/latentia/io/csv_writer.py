"""CSV files in which text stays text when a spreadsheet opens them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from importlib.util import find_spec
from os import PathLike

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from latentia.io.atomic import replacing

# A sign before a number or a plain word, as in "+ve", runs nothing.
_FORMULA = re.compile(r"\s*(?![-+]([\d.]*([eE][-+]?\d+)?|[A-Za-z +\-/]*)$)[=+\-@]")


def _guarded(value: object) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    return f"'{text}" if _FORMULA.match(text) else text


def write_csv(table: pd.DataFrame, path: str | PathLike[str], *, index: bool = True) -> None:
    """Numbers keep every digit. Text that would run as a formula gains a leading apostrophe."""
    names = [table.index.name or ""] * index + list(table.columns)
    with replacing(path) as file:
        file.write(_line(map(_guarded, names)) + b"\n")
        if index and _suits_orjson(table):
            file.writelines(_number_lines(table))
            return
        columns = [table.index.to_series()] * index + [column for _, column in table.items()]
        body = pa.table(list(map(_column, columns)), names=[""] * len(columns))
        arrow_csv.write_csv(body, file, arrow_csv.WriteOptions(include_header=False))


def _line(cells: Iterable[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerow(cells)
    return text.getvalue().removesuffix("\r\n").encode()


def _suits_orjson(table: pd.DataFrame) -> bool:
    """JSON has no infinities, and orjson is not installed on Python 3.15."""
    return (
        find_spec("orjson") is not None
        and set(table.dtypes) == {np.dtype(float)}
        and not np.isinf(table.to_numpy()).any()
    )


def _number_lines(table: pd.DataFrame) -> Iterator[bytes]:
    """orjson prints floats exactly, and ten times as fast as Arrow does for a wide matrix."""
    import orjson

    for label, row in zip(table.index, table.to_numpy(), strict=True):
        numbers = orjson.dumps(np.ascontiguousarray(row), option=orjson.OPT_SERIALIZE_NUMPY)
        yield b"%s,%s\n" % (_line([_guarded(label)]), numbers[1:-1].replace(b"null", b""))


def _column(values: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(values):
        return pa.array(values, from_pandas=True)
    gaps = values.isna()
    return pa.array([_guarded(v) for v in values], pa.string(), mask=gaps.to_numpy())
