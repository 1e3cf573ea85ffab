"""A fitted factor regression in the user's units, and what it says about samples."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentia.contracts import Array
from latentia.encoding.design import Design
from latentia.numerics.chunks import tiles


@dataclass(frozen=True)
class FactorModel:
    """x = means[batch] + (covariates − covariate_centre) · coef + scale · (f · loadings + noise).

    Loadings and noise are standardised, so that no square is taken in the user's units. A
    variable that was left out of the fit has scale 0. Where columns go through a likelihood, x
    holds their latent values, after all the plain columns.
    """

    scale: Array
    """(p,)"""
    loadings: Array
    """(q, p): posterior means, or modes."""
    loading_variance: Array
    inclusion: Array
    noise_variance: Array
    """(batches, p)"""
    means: Array
    """(batches, p), at the average covariates."""
    coef: Array
    """(c, p)"""
    covariate_centre: Array
    batch_sizes: NDArray[np.intp]
    batch_shares: Array
    """Each batch's weight in the average that `corrected` moves all batches to."""

    @property
    def batch_effects(self) -> Array:
        """The means where every covariate term is 0."""
        return self.means - self.covariate_centre @ self.coef

    def offset(self, design: Design) -> Array:
        return self.means[design.batch] + (design.covariates - self.covariate_centre) @ self.coef

    def _factored(self, scores: Array, design: Design) -> tuple[Array, Array]:
        """Matrices (n, q + c) and (q + c, p), whose product is the mean less the batch's."""
        terms = np.hstack([scores, design.covariates - self.covariate_centre])
        return terms, np.vstack([self.loadings * self.scale, self.coef])

    def fitted_mean(self, scores: Array, design: Design) -> Array:
        terms, weights = self._factored(scores, design)
        by_column, means = weights.T @ terms.T, self.means.T.copy()  # as pandas and R hold it
        for columns, rows in tiles(*by_column.shape):
            by_column[columns, rows] += means[columns].take(design.batch[rows], axis=1)
        return by_column.T

    def corrected(self, x: Array, scores: Array, design: Design, shares: Array) -> Array:
        """Move every batch to the mean and the noise that these weights on the batches give."""
        centre = self.means[0] + shares @ (self.means - self.means[0])
        stretch = np.ones_like(self.noise_variance)
        np.divide(
            shares @ self.noise_variance, self.noise_variance, out=stretch, where=self.scale > 0
        )
        result, stretch = np.empty_like(x, float), np.sqrt(stretch)
        terms, weights = self._factored(scores, design)
        for rows, columns in tiles(*x.shape):
            explained = terms[rows] @ weights[:, columns]
            batch, tile = design.batch[rows], x[rows, columns].astype(float, order="C")
            tile -= self.means[batch, columns]
            tile -= explained
            tile *= stretch[batch, columns]
            tile += explained
            tile += centre[columns]
            result[rows, columns] = tile
        return result
