"""The factors of the baseline markers, learned blind to arm and outcome with no random numbers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from latentia.bfr.fit import fit_factors
from latentia.bfr.settings import STOPPING, Settings, StartValues
from latentia.contracts import Array
from latentia.contracts.registry import resolve
from latentia.encoding.design import Design
from latentia.sampling.jobs import Schedule

CLEAR_LOADING = 5.0
"""The |t| at which a column clearly follows a factor."""
_MOST_FACTORS = 20
_LEAST_VARIANCE = 1.0  # in columns' worth. Pairs that correlate by chance explain less.
_LEAST_NOISE = 0.05


@dataclass(frozen=True)
class MarkerFactors:
    """Design columns = centre + scores · loadings + noise."""

    centre: Array
    loadings: Array
    """(factors, columns)"""
    noise_variance: Array
    scoring: Array
    """Which columns the scores are read from. The others only follow them."""

    @classmethod
    def learn(cls, x: Array, related: Array) -> Self:
        """`x` (n, columns) has NaN for a gap. `related` are the columns to find factors in."""
        centre, sd = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
        standard, seen = np.nan_to_num((x - centre) / sd), ~np.isnan(x)
        own, own_noise = _sparse_factors(standard[:, related])
        loadings, noise = np.zeros((len(own), len(sd))), np.ones(len(sd))
        loadings[:, related], noise[related] = own, own_noise
        scoring = np.isin(np.arange(len(sd)), related)
        scores = cls(centre, loadings * sd, noise * sd**2, scoring).scores(x)[0]

        slopes, t = regress_on(scores, standard)
        follows = ~scoring & (np.abs(t) > CLEAR_LOADING)
        loadings = np.where(follows, slopes / seen.mean(axis=0), loadings)
        noise = np.where(scoring, noise, np.maximum(1 - (loadings**2).sum(axis=0), _LEAST_NOISE))
        return cls(centre, loadings * sd, noise * sd**2, scoring)

    def with_unrelated(self, x: Array) -> MarkerFactors:
        """With further columns, which follow no factor."""
        return MarkerFactors(
            np.append(self.centre, np.nanmean(x, axis=0)),
            np.pad(self.loadings, [(0, 0), (0, x.shape[1])]),
            np.append(self.noise_variance, np.nanvar(x, axis=0)),
            np.pad(self.scoring, (0, x.shape[1])),
        )

    def scores(self, x: Array) -> tuple[Array, Array]:
        """Their means (n, factors) given the cells that were measured, and their covariances."""
        x, loadings = (x - self.centre)[:, self.scoring], self.loadings[:, self.scoring]
        weights, k = loadings / self.noise_variance[self.scoring], len(loadings)
        by_column = (weights[:, None] * loadings).reshape(k * k, x.shape[1])
        covariance = np.linalg.inv(np.eye(k) + (~np.isnan(x) @ by_column.T).reshape(len(x), k, k))
        return np.einsum("nkl,nl->nk", covariance, np.nan_to_num(x) @ weights.T), covariance

    def completed(self, x: Array) -> tuple[Array, Array]:
        """The columns with their gaps filled, then the scores; and the variance left in each."""
        scores, covariance = self.scores(x)
        gaps, of_scores = np.isnan(x), np.einsum("nkk->nk", covariance)
        filled = np.where(gaps, self.centre + scores @ self.loadings, x)
        variance = gaps * (self.noise_variance + of_scores @ self.loadings**2)
        # Only what gaps add: a score stands for the measured markers, not for a hidden cause.
        of_scores = of_scores - self.scores(self.centre[None])[1][0].diagonal()
        return np.hstack([filled, scores]), np.hstack([variance, np.maximum(of_scores, 0)])


def _sparse_factors(x: Array) -> tuple[Array, Array]:
    """Loadings and noise variances of standardised columns, by variational BFR."""
    n, width = x.shape
    # Chance alone reaches the Marchenko–Pastur edge.
    count = (np.linalg.eigvalsh(x.T @ x / n) > (1 + np.sqrt(width / n)) ** 2).sum()
    if width < 2 or not count:
        return np.empty((0, width)), np.ones(width)
    settings = Settings(
        min(count + 1, _MOST_FACTORS, width - 1),
        resolve("prior", "mom"),
        "variational",
        False,
        True,
        *STOPPING["variational"],
        StartValues(),
    )
    design = Design(np.zeros(n, dtype=np.intp), np.empty((n, 0)))
    model = fit_factors(x, None, design, False, settings, Schedule(0, 0, 1), 0).model
    loadings = model.loadings[(model.loadings**2).sum(axis=1) >= _LEAST_VARIANCE]
    loadings *= np.where(loadings.sum(axis=1, keepdims=True) < 0, -1, 1)
    return loadings, np.maximum(1 - (loadings**2).sum(axis=0), _LEAST_NOISE)


def regress_on(scores: Array, columns: Array) -> tuple[Array, Array]:
    """(scores, columns): slopes and t statistics from each column's regression on all scores."""
    x, y = scores - scores.mean(axis=0), columns - columns.mean(axis=0)
    inverse = np.linalg.pinv(x.T @ x)
    slopes = inverse @ x.T @ y
    noise = ((y - x @ slopes) ** 2).sum(axis=0) / max(len(x) - x.shape[1] - 1, 1)
    return slopes, slopes / np.sqrt(np.maximum(np.outer(inverse.diagonal(), noise), 1e-300))
