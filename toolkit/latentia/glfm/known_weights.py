"""Sample the features of new rows, each by itself, with the weights known.

A proposal is a Gibbs scan under the normal that fits the likelihood at the current pattern. It
needs no latent draws, so all rows can use the same random numbers and none depends on the others.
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
    z: Array, slope: Array, curve: Array, M: Array, log_odds: Array, order: Array, luck: Array
) -> Array:
    """Hold a feature if `luck` is below its log odds, in place. Returns each path's log chance."""
    log_chance, residual = np.zeros(len(z)), np.empty(slope.shape[1])
    for i in range(len(z)):
        row, odds = min(i, len(luck) - 1), 1.0
        for d in range(len(residual)):
            residual[d] = slope[i, d]
        for k in order:
            sign, gain = 1.0 - 2.0 * z[i, k], 0.0
            for d in range(len(residual)):
                gain += M[k, d] * (sign * residual[d] - curve[i, d] * M[k, d] / 2)
            gain += sign * log_odds[k]
            if sign * luck[row, k] < gain:
                z[i, k], gain = 1 - z[i, k], -gain
                for d in range(len(residual)):
                    residual[d] -= sign * curve[i, d] * M[k, d]
            log_chance[i] -= max(gain, 0.0)
            odds *= 1 + math.exp(-abs(gain))
        log_chance[i] -= math.log(odds)
    return log_chance


@dataclass
class Patterns:
    """Each row's features z, with its log posterior and that normal's slope and curvature."""

    rows: Rows
    weights: Array
    sd: Array
    parameters: list[Parameters]
    log_odds: Array
    """Of each feature. Those that are not finite never change."""
    z: Array

    def __post_init__(self) -> None:
        self.free = np.flatnonzero(np.isfinite(self.log_odds))
        self.height, self.slope, self.curve = self._at(self.rows, self.z)

    def _at(self, rows: Rows, z: Array) -> tuple[Array, Array, Array]:
        mean = z.astype(float) @ self.weights
        latent = rows.moments(self.parameters, mean, self.sd)
        height = latent.log_mass + z[:, self.free] @ self.log_odds[self.free]
        return (
            height,
            (latent.mean - mean) / self.sd,
            np.clip(1 - latent.variance / self.sd**2, 0, 1),
        )

    def step(self, heat: float, uniform: Array, rng: np.random.Generator) -> None:
        """Metropolis–Hastings or, above a heat of 1, a looser move that is always taken.

        `uniform` has a random number for each feature, in one row for all rows or one for each.
        """
        order, M = rng.permutation(self.free), self.weights / self.sd
        luck = logit(uniform)
        z, cool = self.z.copy(), heat**-2
        forth = _scan(z, cool * self.slope, cool * self.curve, M, self.log_odds, order, luck)
        slack = np.broadcast_to(rng.standard_exponential(len(luck)), len(z))
        if not len(moved := np.flatnonzero((z != self.z).any(axis=1))):
            return
        z, taken = z[moved], np.ones(len(moved), dtype=bool)
        height, slope, curve = self._at(self.rows.subset(moved), z)
        if heat == 1:
            way_back = np.where(self.z[moved], -np.inf, np.inf)
            back = _scan(z.copy(), slope, curve, M, self.log_odds, order[::-1].copy(), way_back)
            taken = height - self.height[moved] + back - forth[moved] > -slack[moved]
        rows = moved[taken]
        self.z[rows], self.height[rows] = z[taken], height[taken]
        self.slope[rows], self.curve[rows] = slope[taken], curve[taken]
