"""Put numbers and codes back into a table, as values of each column's own kind."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.encoding.schema import Schema
from latentia.io.cells import as_text, is_missing


def fill_gaps(table: pd.DataFrame, schema: Schema, values: dict[Any, Array]) -> pd.DataFrame:
    """A copy with these codes or numbers in each column's gaps."""
    result = table.copy()
    for name, fills in values.items():
        gaps = is_missing(table[name]).to_numpy()
        result[name] = with_cells(table[name], schema.column(name).levels, gaps, fills)
    return result


def with_cells(column: pd.Series, levels: pd.Index | None, where: Array, values: Array) -> Any:
    """The column's array, in its dtype, with one of `values` at each place in `where`."""
    if isinstance(column.dtype, pd.SparseDtype):  # which cannot be written to
        dense = with_cells(column.sparse.to_dense(), levels, where, values)
        return pd.array(dense, dtype=column.dtype)
    if levels is None and column.dtype.kind in "iuf":
        return _with_numbers(column, where, values)
    new = pd.Series(values if levels is None else levels[values.astype(int)])
    if isinstance(column.dtype, pd.CategoricalDtype):
        extra = pd.Index(new.unique()).difference(column.cat.categories)
        labels = column.array.add_categories(extra) if len(extra) else column.array.copy()
        labels[where] = new.to_numpy()
        return labels
    if column.dtype.kind == "f" and not pd.api.types.is_any_real_numeric_dtype(new):
        column = column.astype(object)  # an empty column of new rows has no dtype to keep
    elif column.dtype.kind == "O" and new.dtype.kind == "f" and (new % 1 == 0).all():
        new = new.astype(int)
    if pd.api.types.infer_dtype(column) == "string":  # text that spells numbers stays text
        new = new.map(as_text)
    cells = column.array.copy()
    cells[where] = new.astype(column.dtype).array
    return cells


def _with_numbers(column: pd.Series, where: Array, values: Array) -> Any:
    """Without making a Series, which a table of many genes cannot afford."""
    kind = getattr(column.dtype, "numpy_dtype", column.dtype)
    if kind.kind in "iu":
        limits = np.iinfo(kind)
        values = values.round().clip(limits.min, np.nextafter(limits.max + 1.0, 0) // 1)
    numbers = column.to_numpy(copy=True) if kind is column.dtype else column.array.copy()
    numbers[where] = values.astype(kind)
    return numbers
