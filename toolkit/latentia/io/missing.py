"""Turn the codes that a user declares as missing, such as 999, into gaps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from latentia.io.cells import as_numbers, as_text, prints_alike
from latentia.io.frames import names_in


def declared_codes(table: pd.DataFrame, missing: Any) -> dict[Any, list[Any]]:
    """For each column that `missing` speaks of: all of them, unless it is a dict by column."""
    if missing is None:
        return {}
    if not isinstance(missing, Mapping | pd.Series):
        return dict.fromkeys(table.columns, _listed(missing))
    names_in(table, missing.keys(), "missing")
    return {name: _listed(codes) for name, codes in missing.items()}


def _listed(codes: Any) -> list[Any]:
    return [] if codes is None else [codes] if np.isscalar(codes) else list(codes)


def with_gaps(table: pd.DataFrame, missing: Any) -> pd.DataFrame:
    """A code matches as a number and as text: 999 is also "999" and 999.0."""
    codes = declared_codes(table, missing)
    table = table.copy(deep=False) if codes else table
    for j, name in enumerate(table.columns):
        if codes.get(name) and (gaps := _holds(table.iloc[:, j], codes[name])).any():
            table.isetitem(j, _without(table.iloc[:, j], gaps))
    return table


def _holds(column: pd.Series, codes: list[Any]) -> pd.Series:
    texts = [as_text(code).strip() for code in codes]
    numbers = pd.to_numeric(np.array(texts, dtype=object), errors="coerce")
    numbers = numbers[~np.isnan(numbers)]
    if column.dtype.kind in "iuf":
        return column.isin(numbers)
    if column.dtype.kind != "O":
        return column.isin([])
    cells = column.astype(object).map(as_text, na_action="ignore").astype(str).str.strip()
    return cells.isin(texts) | as_numbers(cells)[0].isin(numbers)


def _without(column: pd.Series, gaps: pd.Series) -> pd.Series:
    column = column.mask(gaps)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.remove_unused_categories()
    numbers, words = as_numbers(column)
    # The code, such as "unknown", may have been all that kept a column of numbers as text.
    spells_numbers = column.dtype.kind == "O" and not len(words) and prints_alike(column, numbers)
    return numbers if spells_numbers else column
