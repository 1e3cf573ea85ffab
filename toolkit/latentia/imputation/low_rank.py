"""A factor model with gaps, for a table too wide for a full covariance matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from latentia.contracts import Array
from latentia.numerics.chunks import chunks

_LEAST_NOISE = 0.01


@dataclass(frozen=True)
class LowRank:
    """Standardised features = scores · loadings + noise."""

    loadings: Array
    noise_variance: Array

    @classmethod
    def fitted(cls, x: Array, filled: Array, rank: int, rng: np.random.Generator) -> Self:
        """Probabilistic PCA of the table as it is `filled` so far, with a noise for each column."""
        left, values, right = randomized_svd(
            filled, rank, n_iter=2, random_state=rng.integers(2**31)
        )
        (n, d), seen = x.shape, ~np.isnan(x)
        squares = np.where(seen, x - (left * values) @ right, 0) ** 2
        noise = (squares.sum(axis=0) + 1) / np.maximum(seen.sum(axis=0) - rank, 1)
        # A sample's eigenvalues are too large by about what noise alone gives.
        variances = np.maximum(values**2 / n - noise.mean() * (1 + d / n), 0)
        return cls(right * np.sqrt(variances)[:, None], np.maximum(noise, _LEAST_NOISE))

    def fill(self, x: Array) -> Array:
        filled, weights = x.copy(), self.loadings / self.noise_variance
        k = len(weights)
        for rows in chunks(len(x), k * k):
            seen = ~np.isnan(x[rows])
            precision = np.zeros((len(seen), k * k)) + np.eye(k).ravel()
            for part in chunks(x.shape[1], k * k):
                products = weights[:, None, part] * self.loadings[:, part]
                precision += seen[:, part] @ products.reshape(k * k, -1).T
            evidence = (np.nan_to_num(x[rows]) @ weights.T)[..., None]
            scores = np.linalg.solve(precision.reshape(-1, k, k), evidence)[..., 0]
            filled[rows] = np.where(seen, x[rows], scores @ self.loadings)
        return filled
