"""Turn the codes that a user declares as missing, such as 999, into gaps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.io.cells import as_numbers, as_text, prints_alike
from latentia.io.frames import as_list, names_in


def _declared(table: pd.DataFrame, missing: Any, absent_ok: bool) -> dict[Any, list[Any]]:
    """For each column that `missing` speaks of: all of them, unless it is a dict by column."""
    if missing is None:
        return {}
    if not isinstance(missing, Mapping | pd.Series):
        return dict.fromkeys(table.columns, as_list(missing))
    names_in(table, [] if absent_ok else missing.keys(), "missing")
    return {name: as_list(codes) for name, codes in missing.items()}


def with_gaps(table: pd.DataFrame, missing: Any, absent_ok: bool = False) -> pd.DataFrame:
    """A code matches as a number and as text: 999 is also "999" and 999.0.

    With `absent_ok`, `missing` may name columns that the table lacks.
    """
    codes = _declared(table, missing, absent_ok)
    if not any(codes.values()):
        return table
    # One look at all numbers spares most columns of a wide table any work of their own.
    suspects = np.array([kind.kind not in "iuf" for kind in table.dtypes])
    every_code = _as_numbers([code for own in codes.values() for code in own])
    suspects[~suspects] = np.isin(table.loc[:, ~suspects].to_numpy(dtype=float), every_code).any(
        axis=0
    )
    table = table.copy(deep=False)
    for j in np.flatnonzero(suspects):
        if (gaps := _holds(table.iloc[:, j], codes.get(table.columns[j], []))).any():
            table.isetitem(j, _without(table.iloc[:, j], gaps))
    return table


def _as_numbers(codes: list[Any]) -> Array:
    return as_numbers(pd.Series(list(dict.fromkeys(codes)), dtype=object))[0].dropna().to_numpy()


def _holds(column: pd.Series, codes: list[Any]) -> pd.Series:
    if column.dtype.kind != "O":
        return column.isin(_as_numbers(codes) if column.dtype.kind in "iuf" else [])
    cells = column.astype(object).map(as_text, na_action="ignore").astype(str).str.strip()
    texts = [as_text(code).strip().casefold() for code in codes]
    return cells.str.casefold().isin(texts) | as_numbers(cells)[0].isin(_as_numbers(codes))


def _without(column: pd.Series, gaps: pd.Series) -> pd.Series:
    column = column.mask(gaps)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories()
    numbers, words = as_numbers(column)
    # The code, such as "unknown", may have been all that kept a column of numbers as text.
    spells_numbers = column.dtype.kind == "O" and not len(words) and prints_alike(column, numbers)
    return numbers if spells_numbers else column
