"""Pair an expression file with its metadata file."""

import pandas as pd

from latentia.contracts import InputError
from latentia.contracts.errors import listing


def match_samples(values: pd.DataFrame, meta: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """The metadata indexed by its column of sample IDs, and whether samples are `values`' columns.

    Both tables arrive indexed by their first column.
    """
    candidates = [meta.index, *(pd.Index(column.astype(str)) for _, column in meta.items())]

    def matches(axis: pd.Index) -> tuple[float, int]:
        shares = [axis.isin(ids).sum() / max(len(axis), 1) for ids in candidates]
        return max(shares), shares.index(max(shares))

    (in_rows, row_ids), (in_columns, column_ids) = matches(values.index), matches(values.columns)
    if not (in_rows or in_columns):
        raise InputError(
            f"No column of the metadata holds the IDs of the expression table's rows "
            f"({listing(values.index, 3)}) or columns ({listing(values.columns, 3)}). That "
            "table needs IDs in its first column and its header, spelt as in the metadata."
        )
    if in_rows == in_columns or min(in_rows, in_columns) > 0.5:
        raise InputError(
            "The metadata's IDs match both the rows and the columns of the expression table, so "
            "it is unclear which are the samples. Give samples and variables different names."
        )
    chosen = column_ids if in_columns > in_rows else row_ids
    if chosen:
        meta = meta.reset_index(allow_duplicates=True).set_axis(candidates[chosen])
    return meta, in_columns > in_rows
