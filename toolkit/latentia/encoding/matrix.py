"""A samples × variables table of numbers: check it, and give results the same labels."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types as dtypes

from latentia.contracts import Array, InputError
from latentia.encoding.checks.matrix import refuse_infinite
from latentia.encoding.columns import numbers_in


@dataclass(frozen=True)
class Matrix:
    values: Array
    """Not a copy where that can be avoided, so never written to."""
    samples: pd.Index
    variables: pd.Index
    dtypes: list[Any]

    def without(self, dropped: Array) -> Matrix:
        """Without the columns for which `dropped` is true."""
        if not dropped.any():
            return self
        kinds = list(compress(self.dtypes, ~dropped))
        return Matrix(self.values[:, ~dropped], self.samples, self.variables[~dropped], kinds)

    def like(self, values: Array) -> pd.DataFrame:
        """`values` with the input's labels, and its dtypes where they can hold fractions."""
        table = pd.DataFrame(values, index=self.samples, copy=False)
        kinds = set(filter(dtypes.is_float_dtype, set(self.dtypes))) - {np.dtype(float)}
        if kinds and len(set(self.dtypes)) == 1:
            table = table.astype(kinds.pop())
        elif kinds:
            table = table.astype({j: kind for j, kind in enumerate(self.dtypes) if kind in kinds})
        return table.set_axis(self.variables, axis=1)


def as_matrix(table: pd.DataFrame) -> Matrix:
    kinds, numbers = list(table.dtypes), table
    if other := {k for k in set(kinds) if not dtypes.is_numeric_dtype(k)}:
        numbers = table.copy(deep=False)
        for j in (j for j, kind in enumerate(kinds) if kind in other):
            numbers.isetitem(j, _numeric(table.iloc[:, j]))
    matrix = Matrix(numbers.to_numpy(dtype=float), table.index, table.columns, kinds)
    refuse_infinite(matrix.values, matrix.samples, matrix.variables)
    return matrix


def _numeric(column: pd.Series) -> Array:
    if column.dtype.kind in "mM":
        raise InputError(f"The variable '{column.name}' holds {column.dtype} values. Leave it out.")
    return numbers_in(column)
