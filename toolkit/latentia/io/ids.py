"""Find the column that holds the IDs. Row numbers in front of a table are easily taken for them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import InputError
from latentia.contracts.errors import listing
from latentia.io.cells import as_text

_ROW_NUMBERS = re.compile(r"|X|V1|\.\.\.1|Unnamed: 0")  # what R and pandas call a nameless column
_SAMPLE = re.compile(r"(?i)samples?([\W_]?(id|name|no|number))?")
_ID = re.compile(r"(?i)(.*[\W_])?(u?subj|pat(ient)?|sample)?id|patient|subject|gene")


def id_rank(name: Any) -> int:
    """How strongly a column's name says that it holds IDs: 2, 1 or 0."""
    return 2 if _SAMPLE.fullmatch(str(name)) else 1 if _ID.fullmatch(str(name)) else 0


def counts_rows(values: Any) -> bool:
    """Whether they are 1, 2, 3, … or 0, 1, 2, …"""
    values = np.asarray(values)
    return any(np.array_equal(values, np.arange(len(values)) + first) for first in (0, 1))


def has_row_numbers(table: pd.DataFrame) -> bool:
    """Whether the first column is whole numbers without a name."""
    return table.dtypes.iloc[0].kind == "i" and bool(_ROW_NUMBERS.fullmatch(table.columns[0]))


def index_position(table: pd.DataFrame, name: str) -> int:
    """The first column, unless it is row numbers and another holds the IDs."""
    if not has_row_numbers(table):
        return 0
    first, ranks = table.iloc[:, 0], np.array([0, *map(id_rank, table.columns[1:])])
    whole = (table.dtypes == "int64").to_numpy()
    alike = whole.copy()
    alike[whole] = np.isin(table.iloc[:, whole], first).mean(axis=0) > 0.8
    if counts_rows(first):
        likely = alike | (ranks > 0)
        likely[1:2] |= table.dtypes.iloc[1:2] == "str"
    else:  # such numbers are more often IDs than what sorting or subsetting left
        likely = alike | (ranks > 1)
    rivals = [
        j
        for j in np.flatnonzero(likely[1:]) + 1
        if (column := table.iloc[:, j]).is_unique and column.dtype.kind in "iO"
        if not column.hasnans
    ]
    best = [j for j in rivals if ranks[j] == ranks[rivals].max()]
    if not best or (not ranks[best[0]] and table.iloc[:, best[0]].equals(first)):
        return 0
    if alike[best].any() and (len(best) > 1 or not ranks[best[0]]):
        raise InputError(
            f"In {name}, the IDs may be the numbers in front, or those in "
            f"{listing(table.columns[best])}. Name the column with index= (--sample-id)."
        )
    return int(best[0])


def match_samples(
    values: pd.DataFrame, meta: pd.DataFrame, column: Any = None
) -> tuple[pd.DataFrame, bool]:
    """The metadata indexed by its sample IDs, and whether the samples are `values`' columns.

    `column` names the metadata's IDs. By default it is the one that matches.
    """
    places = [j for j, name in enumerate(meta) if column is None or name == column]
    ids = [pd.Index(meta.iloc[:, j].astype(object).map(as_text), dtype=str) for j in places]
    in_rows, in_columns = (
        np.array([axis.isin(each).sum() / max(len(axis), 1) for each in ids])
        for axis in (values.index, values.columns)
    )
    if not (in_rows.any() or in_columns.any()):
        which = "No column of the metadata holds" if column is None else f"'{column}' lacks"
        raise InputError(
            f"{which} the IDs of the expression table's rows ({listing(values.index, 3)}) or "
            f"columns ({listing(values.columns, 3)}). That table needs IDs in its first column "
            "and its header, spelt as in the metadata."
        )
    if in_rows.max() == in_columns.max() or min(in_rows.max(), in_columns.max()) > 0.5:
        raise InputError(
            "The metadata's IDs match both the rows and the columns of the expression table, so "
            "it is unclear which are the samples. Give samples and variables different names."
        )
    transposed = bool(in_columns.max() > in_rows.max())
    samples, shares = (values.columns, in_columns) if transposed else (values.index, in_rows)
    rivals = [
        each
        for each, share in zip(ids, shares, strict=True)
        if share > shares.max() / 2 and each[each.isin(samples)].is_unique
    ]
    best = _best_ids(rivals or [ids[shares.argmax()]], samples.name, meta.iloc[:, 0])
    return meta.set_axis(best), transposed


def _best_ids(rivals: list[pd.Index], expected: Any, first: pd.Series) -> pd.Index:
    """Numbered samples also match row numbers or a run order, so the columns' names decide."""

    def rank(ids: pd.Index) -> tuple[bool, int, bool]:
        named = not _ROW_NUMBERS.fullmatch(ids.name)
        leads = named and ids.name == first.name and not counts_rows(first)
        return named and ids.name == expected, id_rank(ids.name), leads

    best = [ids for ids in rivals if rank(ids) == max(map(rank, rivals))]
    if not all(ids.equals(best[0]) for ids in best):
        names = listing(ids.name or "(the nameless first column)" for ids in best)
        raise InputError(
            f"The metadata's columns {names} all hold the sample IDs, in different orders. "
            "Name the right one with --sample-id."
        )
    return best[0]
