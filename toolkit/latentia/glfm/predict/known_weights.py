"""Sample the features of new rows, each by itself, with the weights known.

A proposal is a Gibbs scan under a normal approximation of the likelihood at the current pattern.
It needs no latent draws, so all rows can use the same random numbers and be sampled independently.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from latentia.contracts import Array, Parameters
from latentia.encoding.rows import Rows
from latentia.numerics.jit import kernel


@kernel
def _scan(
    z: Array,
    slope: Array,
    curvature: Array,
    M: Array,
    log_odds: Array,
    order: Array,
    thresholds: Array,
) -> Array:
    """One Gibbs scan of z, in place. Returns the log probability of each row's outcome.

    A row holds a feature if the feature's log odds exceed its entry in `thresholds`.
    """
    log_probability, residual = np.zeros(len(z)), np.empty(slope.shape[1])
    for i in range(len(z)):
        row, odds = min(i, len(thresholds) - 1), 1.0
        for d in range(len(residual)):
            residual[d] = slope[i, d]
        for k in order:
            sign, gain = 1.0 - 2.0 * z[i, k], 0.0
            for d in range(len(residual)):
                gain += M[k, d] * (sign * residual[d] - curvature[i, d] * M[k, d] / 2)
            gain += sign * log_odds[k]
            if sign * thresholds[row, k] < gain:
                z[i, k], gain = 1 - z[i, k], -gain
                for d in range(len(residual)):
                    residual[d] -= sign * curvature[i, d] * M[k, d]
            log_probability[i] -= max(gain, 0.0)
            odds *= 1 + math.exp(-abs(gain))
        log_probability[i] -= math.log(odds)
    return log_probability


@dataclass
class Patterns:
    """Each row's features z, with its log posterior and the approximation's slope and curvature."""

    rows: Rows
    weights: Array
    sd: Array
    parameters: list[Parameters]
    log_odds: Array
    """Each feature's prior log odds. A feature whose log odds are infinite never changes."""
    z: Array

    def __post_init__(self) -> None:
        self.free = np.flatnonzero(np.isfinite(self.log_odds))
        self.log_posterior, self.slope, self.curvature = self._at(self.rows, self.z)

    def _at(self, rows: Rows, z: Array) -> tuple[Array, Array, Array]:
        mean = z.astype(float) @ self.weights
        latent = rows.moments(self.parameters, mean, self.sd)
        log_posterior = latent.log_mass + z[:, self.free] @ self.log_odds[self.free]
        return (
            log_posterior,
            (latent.mean - mean) / self.sd,
            np.clip(1 - latent.variance / self.sd**2, 0, 1),
        )

    def step(self, temperature: float, uniform: Array, rng: np.random.Generator) -> None:
        """A Metropolis–Hastings step. Above a temperature of 1, every proposal is accepted.

        `uniform` has a random number for each feature, in one row for all rows or one for each.
        """
        order, M = rng.permutation(self.free), self.weights / self.sd
        thresholds = logit(uniform)
        z, tempering = self.z.copy(), temperature**-2
        slope, curvature = tempering * self.slope, tempering * self.curvature
        forward = _scan(z, slope, curvature, M, self.log_odds, order, thresholds)
        exponential = np.broadcast_to(rng.standard_exponential(len(thresholds)), len(z))
        if not len(moved := np.flatnonzero((z != self.z).any(axis=1))):
            return
        z, accepted = z[moved], np.ones(len(moved), dtype=bool)
        log_posterior, slope, curvature = self._at(self.rows.subset(moved), z)
        if temperature == 1:
            forced_back = np.where(self.z[moved], -np.inf, np.inf)
            backward = _scan(
                z.copy(), slope, curvature, M, self.log_odds, order[::-1].copy(), forced_back
            )
            log_ratio = log_posterior - self.log_posterior[moved] + backward - forward[moved]
            accepted = log_ratio > -exponential[moved]
        rows = moved[accepted]
        self.z[rows], self.log_posterior[rows] = z[accepted], log_posterior[accepted]
        self.slope[rows], self.curvature[rows] = slope[accepted], curvature[accepted]
