"""A mixture of normals on standardised features with gaps, fitted by a few rounds of EM."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from latentia.contracts import Array
from latentia.numerics.chunks import chunks

_CANDIDATES = 5
_JITTER = 1e-3  # a column's indicators sum to one, so their covariance is singular


@dataclass(frozen=True)
class Mixture:
    means: Array
    """(components, d)"""
    precisions: Array
    log_weights: Array
    """With half of each precision's log determinant."""

    @classmethod
    def of(cls, means: Array, covariances: Array, counts: Array) -> Self:
        covariances = covariances + _JITTER * np.eye(means.shape[1])
        log_weights = np.log(counts) - np.linalg.slogdet(covariances)[1] / 2
        return cls(means, np.linalg.inv(covariances), log_weights)

    @classmethod
    def from_moments(cls, moments: Array, target: Array, weight: float) -> Self:
        """Each covariance is shrunk toward `target`, which counts as `weight` rows."""
        moments = moments[moments[:, -1, -1] > 0]
        counts, sums = moments[:, -1:, -1:], moments[:, -1:, :-1]
        scatter = moments[:, :-1, :-1] - sums.mT * sums / counts
        covariances = (scatter + weight * target) / (counts + weight)
        return cls.of((sums / counts)[:, 0], covariances, counts.ravel())

    @classmethod
    def around(cls, rows: Array, covariance: Array) -> Self:
        """A component at each of these rows."""
        one = cls.of(rows[:1], covariance[None], np.ones(1))
        return cls(rows, one.precisions.repeat(len(rows), axis=0), np.zeros(len(rows)))

    def fill(self, x: Array) -> Array:
        return self._conditioned(x, np.empty((0, 0, 0)), _CANDIDATES)

    def expected(self, x: Array, n_candidates: int = _CANDIDATES) -> tuple[Array, Array]:
        """The filled rows, and each component's moments of (row, 1)."""
        k, d = self.means.shape
        moments = np.zeros((k, d + 1, d + 1))
        return self._conditioned(x, moments, n_candidates), moments

    def _conditioned(self, x: Array, moments: Array, n_candidates: int) -> Array:
        """Only the components nearest to a row's observed cells are worked out in full."""
        from latentia.imputation.mixture_kernel import condition

        filled, terms = np.empty(x.shape), np.hstack([self.means**2, -2 * self.means])
        for rows in chunks(len(x), 2 * x.shape[1] + len(terms)):
            part = np.ascontiguousarray(x[rows])
            seen = part == part
            distances = np.hstack([seen, np.where(seen, part, 0)]) @ terms.T
            model = self.means, self.precisions, self.log_weights
            filled[rows] = condition(
                part, distances, min(n_candidates, len(terms)), *model, moments
            )
        return filled
