"""The improper uniform prior."""

import numpy as np

from latentia.contracts import Array, Posterior, Prior, Scales


class Flat(Prior):
    name = "flat"
    summary = "Uniform and improper: no shrinkage"
    proper = False
    quadratic = True

    def default_scales(self) -> Scales:
        return {}

    def log_density(self, m: Array, scales: Scales, log_odds: float) -> Array:
        return np.zeros_like(m)

    def penalty(self, inclusion: Array, scales: Scales) -> Array:
        return np.zeros_like(inclusion)

    def em_update(self, a: Array, b: Array, inclusion: Array, scales: Scales) -> Array:
        return b / a

    def posterior(self, a: Array, b: Array, scales: Scales, log_odds: float) -> Posterior:
        return Posterior(b / a, 1 / a, np.ones_like(a), (b * b / a + np.log(2 * np.pi / a)) / 2)

    def draw(
        self, a: Array, b: Array, scales: Scales, log_odds: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        return rng.normal(b / a, 1 / np.sqrt(a)), np.ones_like(a)
