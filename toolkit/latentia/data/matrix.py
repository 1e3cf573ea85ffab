"""A samples × variables table of numbers: check it, and give results the same labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types as dtypes
from scipy.sparse import issparse

from latentia.contracts import Array, InputError
from latentia.contracts.errors import counted, listing
from latentia.data.columns import numbers_in


@dataclass(frozen=True)
class Matrix:
    values: Array
    """Not a copy where that can be avoided, so never written to."""
    samples: pd.Index
    variables: pd.Index
    labelled: bool
    """It came as a DataFrame."""
    dtypes: Any
    """A dtype for an array, or one for each column."""

    def like(self, values: Array) -> Any:
        """`values` with the input's labels, and its dtypes where they can hold fractions."""
        if not self.labelled:
            return values.astype(self.dtypes, copy=False) if self.dtypes.kind == "f" else values
        table = pd.DataFrame(values, index=self.samples, copy=False)
        kinds = {kind for kind in self.dtypes if dtypes.is_float_dtype(kind)} - {np.dtype(float)}
        if kinds and len(set(self.dtypes)) == 1:
            table = table.astype(kinds.pop())
        elif kinds:
            table = table.astype({j: kind for j, kind in enumerate(self.dtypes) if kind in kinds})
        return table.set_axis(self.variables, axis=1)

    def empty_columns(self) -> NDArray[np.bool_]:
        empty = np.isnan(self.values[0])
        empty[empty] = np.isnan(self.values[:, empty]).all(axis=0)
        return empty

    def refuse_gaps(self, ignored: NDArray[np.bool_]) -> None:
        """Every cell outside the `ignored` columns must be finite."""
        with np.errstate(over="ignore", invalid="ignore"):
            suspects = np.flatnonzero(~np.isfinite(self.values.sum(axis=0)) & ~ignored)
        for test, word, remedy in (
            (np.isinf, "infinite value", "If it is the log of 0, take log(x + 1)."),
            (np.isnan, "missing cell", "Fill the gaps, or leave out those variables or samples."),
        ):
            rows, columns = np.nonzero(test(self.values[:, suspects]))
            if len(rows):
                raise InputError(
                    f"X has {counted(len(rows), word)}, in the variables "
                    f"{listing(self.variables[suspects[np.unique(columns)]])} and the samples "
                    f"{listing(self.samples[np.unique(rows)])}. {remedy}"
                )

    def positions_of(self, variables: pd.Index, by_name: bool) -> NDArray[np.intp] | slice:
        """Where the fitted variables are among these columns."""
        if not (by_name and self.labelled) or self.variables.equals(variables):
            if len(self.variables) != len(variables):
                raise InputError(
                    f"X has {len(self.variables):,} columns, but the model was fitted on "
                    f"{len(variables):,}."
                )
            return slice(None)
        for these, others, problem in (
            (variables, self.variables, "lacks the fitted variables"),
            (self.variables, variables, "has variables that were not fitted:"),
        ):
            if len(odd := these[~these.isin(others)]):
                raise InputError(f"X {problem} {listing(odd)}. Pass the same variables.")
        if self.variables.has_duplicates or variables.has_duplicates:
            raise InputError("X has repeated column names, so they must be in the fitted order.")
        return self.variables.get_indexer(variables)


def as_matrix(X: Any) -> Matrix:
    if issparse(X):
        raise InputError("X is a sparse matrix. Pass X.toarray().")
    if np.ndim(X) != 2 or 0 in np.shape(X):
        raise InputError(
            f"X must be a table with samples in rows and variables in columns, but its shape is "
            f"{np.shape(X)}."
        )
    labelled = isinstance(X, pd.DataFrame)
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float), np.nan)
    table = X if labelled else pd.DataFrame(np.asarray(X), copy=False)
    kinds = list(table.dtypes)
    numbers = table
    if other := {k for k in set(kinds) if not dtypes.is_numeric_dtype(k) or k.kind == "c"}:
        numbers = table.copy(deep=False)
        for j in (j for j, kind in enumerate(kinds) if kind in other):
            numbers.isetitem(j, _numeric(table.iloc[:, j]))
    return Matrix(
        numbers.to_numpy(dtype=float),
        table.index,
        table.columns,
        labelled,
        kinds if labelled else np.asarray(X).dtype,
    )


def _numeric(column: pd.Series) -> Array:
    if column.dtype.kind in "cmM":
        raise InputError(f"The variable '{column.name}' holds {column.dtype} values. Leave it out.")
    return numbers_in(column)
