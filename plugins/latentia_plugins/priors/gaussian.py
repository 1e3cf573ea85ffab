"""A normal prior with one variance for each factor."""

import numpy as np

from latentia.contracts import Array, Posterior, Prior, Scales
from latentia_plugins.priors.components import Normal

_NORMAL = Normal()


class Gaussian(Prior):
    name = "gaussian"
    summary = "Normal: shrinks, but is not sparse"
    quadratic = True
    gaussian = True

    def default_scales(self) -> Scales:
        return {"variance": 1.0}

    def log_density(self, m: Array, scales: Scales, log_odds: float) -> Array:
        return _NORMAL.log_density(m, scales["variance"])

    def penalty(self, inclusion: Array, scales: Scales) -> Array:
        return np.full_like(inclusion, 1 / scales["variance"])

    def em_update(self, a: Array, b: Array, inclusion: Array, scales: Scales) -> Array:
        return b / (a + 1 / scales["variance"])

    def posterior(self, a: Array, b: Array, scales: Scales, log_odds: float) -> Posterior:
        tilted = _NORMAL.tilt(a, b, scales["variance"])
        return Posterior(tilted.mean, tilted.variance, np.ones_like(a), tilted.log_evidence)

    def draw(
        self, a: Array, b: Array, scales: Scales, log_odds: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        precision = a + 1 / scales["variance"]
        return rng.normal(b / precision, 1 / np.sqrt(precision)), np.ones_like(a)

    def start_scales(self, a: Array, b: Array) -> Scales:
        return {"variance": float(np.mean((b / a) ** 2 + 1 / a))}

    def update_scales(self, a: Array, posterior: Posterior, scales: Scales) -> Scales:
        return {"variance": float(np.mean(posterior.mean**2 + posterior.variance))}
