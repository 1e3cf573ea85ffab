"""A fitted factor regression in the user's units, and what it says about samples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentia.contracts import Array
from latentia.data.design import Design
from latentia.factors.scores import score_posterior
from latentia.factors.sums import chunks


@dataclass(frozen=True)
class FactorModel:
    """x = means[batch] + (covariates − covariate_centre) · coef + scale · (f · loadings + noise).

    Loadings and noise are standardised, so that no square is taken in the user's units. A
    variable that was left out of the fit has scale 0.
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

    def _blocks(self, x: Array, design: Design) -> Iterator["_Block"]:
        used = self.scale > 0
        unit = np.where(used, self.scale, np.inf)
        for index in np.unique(design.batch):
            noise = self.noise_variance[index]
            precision = np.divide(1, noise, out=np.zeros_like(noise), where=used)
            weights, covariance, _ = score_posterior(
                self.loadings, self.loading_variance, precision
            )
            members = np.flatnonzero(design.batch == index)
            for part in chunks(len(members), x.shape[1]):
                rows = members[part]
                offset = (design.covariates[rows] - self.covariate_centre) @ self.coef
                residual = x[rows] - self.means[index]
                residual -= offset
                standard = residual / unit
                standard[:, ~used] = 0  # such a column may be wholly missing
                yield _Block(
                    index, rows, offset, residual, standard, standard @ weights.T @ covariance
                )

    def scores(self, x: Array, design: Design) -> Array:
        result = np.empty((len(x), len(self.loadings)))
        for block in self._blocks(x, design):
            result[block.rows] = block.scores
        return result

    def fitted_mean(self, x: Array, design: Design) -> Array:
        result, loadings = np.empty(x.shape), self.loadings * self.scale
        for block in self._blocks(x, design):
            result[block.rows] = block.scores @ loadings + block.offset + self.means[block.batch]
        return result

    def corrected(self, x: Array, design: Design) -> Array:
        """Move every batch to the average mean and the average noise."""
        result, loadings = np.empty(x.shape), self.loadings * self.scale
        centre = self.means[0] + self.batch_shares @ (self.means - self.means[0])
        pooled = self.batch_shares @ self.noise_variance
        stretch = np.ones_like(self.noise_variance)
        np.divide(pooled, self.noise_variance, out=stretch, where=self.scale > 0)
        for block in self._blocks(x, design):
            signal = block.scores @ loadings
            noise = (block.residual - signal) * np.sqrt(stretch[block.batch])
            result[block.rows] = centre + (block.offset + signal + noise)
        return result

    def log_density(self, x: Array, design: Design) -> Array:
        """Predictive density over the fitted variables, with the scores integrated out.

        What is uncertain about the loadings and the batch means adds to the noise.
        """
        used = self.scale > 0
        doubt = self.loading_variance[:, used].sum(axis=0)
        loadings, result = self.loadings[:, used], np.empty(len(x))
        constant = used.sum() * np.log(2 * np.pi) + 2 * np.log(self.scale[used]).sum()
        for block in self._blocks(x, design):
            noise = (self.noise_variance[block.batch, used] + doubt) * (
                1 + 1 / self.batch_sizes[block.batch]
            )
            weights, covariance, log_det = score_posterior(loadings, 0 * loadings, 1 / noise)
            standard = block.standard[:, used]
            projected = standard @ weights.T
            distance = standard**2 @ (1 / noise) - ((projected @ covariance) * projected).sum(
                axis=1
            )
            result[block.rows] = (log_det - np.log(noise).sum() - constant - distance) / 2
        return result


@dataclass(frozen=True)
class _Block:
    """Some rows of one batch."""

    batch: int
    rows: NDArray[np.intp]
    offset: Array
    """What the covariates add."""
    residual: Array
    """After the batch mean and the covariates."""
    standard: Array
    """The residual over `scale`."""
    scores: Array
