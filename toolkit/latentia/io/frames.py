"""Whatever holds a table, as a DataFrame.

The messages include the phrases that scikit-learn's own estimators use for the same faults.
"""

from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from latentia.contracts import InputError
from latentia.contracts.errors import hint, listing
from latentia.contracts.limits import require_memory
from latentia.io.stored import Stored, is_stored


class _CellTypeError(InputError, TypeError):
    pass


def is_anndata(X: Any) -> bool:
    return type(X).__name__ == "AnnData"


def matrix_of(data: Any) -> Any:
    """An AnnData's X."""
    if data.X is None:
        layers = listing(name for name in data.layers if name is not None) or "none"
        raise InputError(
            f"The AnnData has no X, and its layers are: {layers}. Choose a layer with "
            "data.X = data.layers[name]."
        )
    return data.X


def is_labelled(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or is_anndata(X)


def as_frame(X: Any) -> pd.DataFrame:
    """Without a copy, where that is possible. A sparse matrix's zeros are values."""
    if is_anndata(X):
        return as_frame(matrix_of(X)).set_axis(X.obs_names).set_axis(X.var_names, axis=1)
    if issparse(X):
        require_memory(16.0 * np.prod(X.shape), "Filling in a sparse X", "Pass a Dask array.")
        X = X.toarray()
    elif is_stored(X):
        X = Stored.of(X).load("only by BFR")
    elif np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float), np.nan)
    X = X if isinstance(X, pd.DataFrame) else np.asarray(X)
    if X.ndim != 2:
        raise InputError(
            f"X must be a table with samples in rows and variables in columns, but its shape is "
            f"{X.shape}. Reshape your data."
        )
    if 0 in X.shape:
        side = "feature" if len(X) else "sample"
        raise InputError(f"X has 0 {side}(s) (shape={X.shape}) while a minimum of 1 is required.")
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X, copy=False)
    if odd := {kind for kind in set(table.dtypes) if kind.kind == "c" or kind == np.dtype(object)}:
        for j in np.flatnonzero(table.dtypes.isin(odd)):
            _check_cells(table.columns[j], table.iloc[:, j])
    return table


def _check_cells(name: Any, column: pd.Series) -> None:
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported, as in the column '{name}'. Leave it out.")
    if pd.api.types.infer_dtype(column).startswith("mixed"):
        for value in column[~column.map(pd.api.types.is_scalar)][:1]:
            raise _CellTypeError(
                f"The column '{name}' holds a {type(value).__name__}. Each cell of the argument "
                "must be a string or a number."
            )


def as_table(X: Any) -> pd.DataFrame:
    """With columns that can be told apart by name."""
    table = as_frame(X)
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()].unique()
        if "" in repeated:
            raise InputError(
                "Several columns have no name, as under a header of two rows or with merged "
                "cells. Give each column a name of its own, in one row."
            )
        raise InputError(f"More than one column is named {listing(repeated)}. Rename them.")
    return table


def as_list(items: Any) -> list[Any]:
    """None, one item or several."""
    several = isinstance(items, Iterable) and not isinstance(items, str)
    return list(items) if several else [] if items is None else [items]


def names_in(
    table: Collection[Any], names: Any, option: str, owner: str = "the table"
) -> list[Any]:
    """None, one column name or several, as a list. `table` may be only its columns' names."""
    names = as_list(names)
    for name in names:
        if name not in table:
            choices = hint(name, table).strip() or f"It has {listing(table, 20)}."
            raise InputError(f"{option}: {owner} has no column '{name}'. {choices}")
    return list(dict.fromkeys(names))
