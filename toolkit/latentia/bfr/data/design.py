"""The design with its rows sorted by batch, and what follows from it alone."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from latentia.contracts import Array


def batch_slices(sizes: Array) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *np.cumsum(sizes).tolist()])]


@dataclass(frozen=True)
class SortedDesign:
    """Covariates (n, c), and the number of rows in each batch. No batch is empty."""

    covariates: Array
    sizes: Array

    @cached_property
    def batch(self) -> NDArray[np.intp]:
        """Each row's batch."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def slices(self) -> list[slice]:
        """Each batch's rows."""
        return batch_slices(self.sizes)

    @cached_property
    def matrix(self) -> Array:
        """(n, c + 1): the covariates, then a column of ones for the row's own batch mean."""
        return np.column_stack([self.covariates, np.ones(len(self.covariates))])

    @cached_property
    def grams(self) -> Array:
        """(batches, c + 1, c + 1): the Gram matrix of each batch's rows of `matrix`."""
        return np.stack([rows.T @ rows for rows in self.split(self.matrix)])

    @cached_property
    def covariate_means(self) -> Array:
        """(batches, c)"""
        return self.batch_means(self.covariates)

    @cached_property
    def within_qr(self) -> tuple[Array, Array]:
        """The QR factors, (n, c) and (c, c), of the covariates centred within batches."""
        return np.linalg.qr(self.covariates - self.covariate_means[self.batch])

    def split(self, values: Array) -> list[Array]:
        """A view of each batch's rows."""
        return [values[rows] for rows in self.slices]

    def batch_means(self, values: Array) -> Array:
        return np.add.reduceat(values, [rows.start for rows in self.slices]) / self.sizes[:, None]

    def least_squares(self, values: Array) -> tuple[Array, Array]:
        """Slopes (c, m) and batch intercepts (batches, m) of the columns of `values` (n, m)."""
        basis, triangle = self.within_qr
        slopes = np.linalg.solve(triangle, basis.T @ values)
        return slopes, self.batch_means(values) - self.covariate_means @ slopes
