"""A samples × variables table of numbers: check it, and give results the same labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types as dtypes

from latentia.contracts import Array, InputError
from latentia.contracts.errors import counted, listing
from latentia.encoding.columns import numbers_in
from latentia.io.frames import renamed


@dataclass(frozen=True)
class Matrix:
    values: Array
    """Not a copy where that can be avoided, so never written to."""
    samples: pd.Index
    variables: pd.Index
    dtypes: list[Any]

    def like(self, values: Array) -> pd.DataFrame:
        """`values` with the input's labels, and its dtypes where they can hold fractions."""
        table = pd.DataFrame(values, index=self.samples, copy=False)
        kinds = set(filter(dtypes.is_float_dtype, set(self.dtypes))) - {np.dtype(float)}
        if kinds and len(set(self.dtypes)) == 1:
            table = table.astype(kinds.pop())
        elif kinds:
            table = table.astype({j: kind for j, kind in enumerate(self.dtypes) if kind in kinds})
        return renamed(table, self.variables)

    def refuse_infinite(self) -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            suspects = np.flatnonzero(~np.isfinite(self.values.sum(axis=0)))
        rows, columns = np.nonzero(np.isinf(self.values[:, suspects]))
        if len(rows):
            raise InputError(
                f"X has {counted(len(rows), 'infinite value')}, in the variables "
                f"{listing(self.variables[suspects[np.unique(columns)]])} and the samples "
                f"{listing(self.samples[np.unique(rows)])}. If it is the log of 0, take log(x + 1)."
            )


def positions_of(
    given: pd.Index, fitted: pd.Index, by_name: bool, model: str = "BFR"
) -> NDArray[np.intp] | slice:
    """Where the fitted variables are among the given ones."""
    if not by_name or given.equals(fitted):
        if len(given) != len(fitted):
            raise InputError(
                f"X has {len(given)} features, but {model} is expecting {len(fitted)} features "
                "as input."
            )
        return slice(None)
    for these, others, problem in (
        (fitted, given, "lacks the fitted variables"),
        (given, fitted, "has variables that were not fitted:"),
    ):
        if len(odd := these[~these.isin(others)]):
            raise InputError(
                f"X {problem} {listing(odd)}. Pass the same variables, empty if need be."
            )
    if given.has_duplicates or fitted.has_duplicates:
        raise InputError("X has repeated column names, so they must be in the fitted order.")
    return given.get_indexer(fitted)


def as_matrix(table: pd.DataFrame) -> Matrix:
    kinds, numbers = list(table.dtypes), table
    if other := {k for k in set(kinds) if not dtypes.is_numeric_dtype(k)}:
        numbers = table.copy(deep=False)
        for j in (j for j, kind in enumerate(kinds) if kind in other):
            numbers.isetitem(j, _numeric(table.iloc[:, j]))
    matrix = Matrix(numbers.to_numpy(dtype=float), table.index, table.columns, kinds)
    matrix.refuse_infinite()
    return matrix


def _numeric(column: pd.Series) -> Array:
    if column.dtype.kind in "mM":
        raise InputError(f"The variable '{column.name}' holds {column.dtype} values. Leave it out.")
    return numbers_in(column)
