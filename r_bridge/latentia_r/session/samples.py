"""Line up R's batches and covariates with the samples, by their names or by position."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import InputError

PER_SAMPLE = ("batch", "covariates", "size_factor", ".time", ".event")
"""The arguments with an entry for each row of X. A dot marks those for the fitted rows."""


def named_columns(table: pd.DataFrame) -> pd.DataFrame:
    """A matrix without column names gets those that as.data.frame() would give it."""
    if isinstance(table.columns, pd.RangeIndex):
        table.columns = [f"V{j + 1}" for j in range(table.shape[1])]
    return table


def match_samples(arguments: dict[str, Any], meta: pd.DataFrame | None) -> bool:
    """Change the arguments so that Python matches them as R means it. Say if X was transposed.

    `meta` is the colData of a SummarizedExperiment, whose samples are X's columns.
    """
    X, given = arguments.get("X"), [name for name in PER_SAMPLE if name in arguments]
    if not isinstance(X, pd.DataFrame):
        return False
    for name in given:
        if meta is not None and _names_columns(arguments[name], meta):
            arguments[name] = meta[list(arguments[name])]
    labels = {name: ids for name in given if (ids := _labels(arguments[name])) is not None}
    turned = meta is not None or any(_in_columns(ids, X) for ids in labels.values())
    X = arguments["X"] = named_columns(X.T if turned else X)
    if meta is not None:
        X.index = meta.index
    own = _labels(X)
    by_id = [name for name in labels if own is not None and _are_ids(arguments[name], X, name)]
    moved = [name for name in by_id if not labels[name].equals(own)]
    X.index = own if by_id else X.index
    for name in given:
        values = arguments[name]
        if name in by_id:
            values.index = labels[name]
        elif moved:
            raise InputError(
                f"The row names of {moved[0]} are not x's samples in their order, and "
                f"{name.strip('.')} has no names to match by. Give it as a data frame, such as "
                'meta["study"].'
            )
        elif isinstance(values, pd.Series | pd.DataFrame):
            arguments[name] = (
                values.set_axis(X.index) if len(values) == len(X) else values.to_numpy()
            )
    return turned


def _labels(values: Any) -> pd.Index | None:
    """Names or row names, as text, unless they are automatic."""
    if not isinstance(values, pd.Series | pd.DataFrame):
        return None
    return None if values.index.equals(_counting(values)) else values.index.astype(str)


def _counting(values: Any) -> pd.Index:
    return pd.RangeIndex(1, len(values) + 1)


def _in_columns(ids: pd.Index, X: pd.DataFrame) -> bool:
    known = set(ids.tolist())
    return known.isdisjoint(map(str, X.index.tolist())) and not known.isdisjoint(X.columns.tolist())


def _are_ids(values: Any, X: pd.DataFrame, name: str) -> bool:
    """R's row names may be IDs, or mere row numbers left by subsetting or by model.matrix()."""
    theirs, own = values.index.astype(str), X.index.astype(str)
    numbers = "i" in (values.index.dtype.kind, X.index.dtype.kind)
    if not numbers and not theirs.equals(_counting(values).astype(str)):
        return True
    if set(own) == set(theirs) == set(_counting(X).astype(str)) and not own.equals(theirs):
        raise InputError(
            f"x and {name} have the same row numbers in different orders, which may or may not be "
            "IDs. Name the rows with text to match by name, or set the row names to NULL to match "
            "by position."
        )
    return bool(own.isin(theirs).all())


def _names_columns(values: Any, meta: pd.DataFrame) -> bool:
    return np.ndim(values) == 1 and len(values) <= meta.shape[1] and set(values) <= set(meta)
