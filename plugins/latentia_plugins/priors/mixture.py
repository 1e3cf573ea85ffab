"""A spike-and-slab prior over any two components of one family."""

import math

import numpy as np
from scipy.special import expit, log_expit

from latentia.contracts import Array, Posterior, Prior, Scales
from latentia_plugins.priors.components import Component, Tilted

THRESHOLD = math.sqrt(0.1)
"""A loading below this explains under a tenth of a standardised variable's variance."""
CONFIDENCE = 0.95

# Limits on learned scales, which keep "spike" meaning negligible and "slab" meaning detectable.
_SPIKE_SHARE = 0.5  # at most this part of a factor's mean squared loading
_SPIKE_FLOOR = 0.01  # in squared standard errors: below this it is as good as a point mass
_SLAB_MARGIN = 4.0  # times the spike's variance plus a squared standard error


class Mixture(Prior):
    """(1 − ζ) · spike + ζ · slab, with the scales λ0 = "spike" and λ1 = "slab"."""

    sparse = True
    spike: Component
    slab: Component

    def __init__(self) -> None:
        moment = type(self.slab)(power=2)
        slab_variance = moment.variance(moment.scale_for_mass(THRESHOLD, 1 - CONFIDENCE))
        self._defaults = {
            "spike": self.spike.scale_for_mass(THRESHOLD, CONFIDENCE),
            "slab": self.slab.scale_for_variance(slab_variance),
        }
        self.quadratic = self.slab.degree == 2 and self.slab.power == 0

    def default_scales(self) -> Scales:
        return dict(self._defaults)

    def _log_parts(self, m: Array, scales: Scales, log_odds: float) -> tuple[Array, Array]:
        return (
            self.spike.log_density(m, scales["spike"], log_expit(-log_odds)),
            self.slab.log_density(m, scales["slab"], log_expit(log_odds)),
        )

    def log_density(self, m: Array, scales: Scales, log_odds: float) -> Array:
        return np.logaddexp(*self._log_parts(m, scales, log_odds))

    def inclusion(self, m: Array, scales: Scales, log_odds: float) -> Array:
        spike, slab = self._log_parts(m, scales, log_odds)
        return expit(slab - spike)

    def penalty(self, inclusion: Array, scales: Scales) -> Array:
        return (1 - inclusion) / scales["spike"] + inclusion / scales["slab"]

    def em_update(self, a: Array, b: Array, inclusion: Array, scales: Scales) -> Array:
        # |m| is the positive root of curvature·m² − linear·m − constant = 0.
        d = self.penalty(inclusion, scales)
        curvature, linear = (a + d, np.abs(b)) if self.slab.degree == 2 else (a, np.abs(b) - d)
        constant = self.slab.power * inclusion
        root = np.hypot(linear, 2 * np.sqrt(curvature * constant))
        size = (linear + root) / (2 * curvature)
        # Where the linear term is negative, the other form of the root avoids cancellation.
        np.divide(2 * constant, root - linear, out=size, where=linear < 0)
        return np.copysign(size, b)

    def _tilts(
        self, a: Array, b: Array, scales: Scales, log_odds: float
    ) -> tuple[Tilted, Tilted, Array]:
        """The posterior under the spike, that under the slab, and the slab's posterior log odds."""
        spike, slab = self.spike.tilt(a, b, scales["spike"]), self.slab.tilt(a, b, scales["slab"])
        return spike, slab, slab.log_evidence - spike.log_evidence + log_odds

    def posterior(self, a: Array, b: Array, scales: Scales, log_odds: float) -> Posterior:
        spike, slab, logit = self._tilts(a, b, scales, log_odds)
        odds = np.exp(np.minimum(logit, 100.0))
        excluded = 1 / (1 + odds)
        included = odds * excluded
        difference = slab.mean - spike.mean
        shift = included * difference
        return Posterior(
            spike.mean + shift,
            included * slab.variance + excluded * (spike.variance + shift * difference),
            included,
            spike.log_evidence + np.maximum(logit, -np.log(excluded)) + log_expit(-log_odds),
            (spike, slab, excluded),
        )

    def draw(
        self, a: Array, b: Array, scales: Scales, log_odds: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        included = rng.random(a.size) < expit(self._tilts(a, b, scales, log_odds)[2])
        m = np.empty_like(b)
        m[included] = self.slab.draw(a[included], b[included], scales["slab"], rng)
        m[~included] = self.spike.draw(a[~included], b[~included], scales["spike"], rng)
        return m, included.astype(float)

    def start_scales(self, a: Array, b: Array) -> Scales:
        error_variance = a.size / a.sum()
        squares = (b / a) ** 2
        median = np.partition(b * b / a, a.size // 2)[a.size // 2]
        # 0.455 is the median of χ² on one degree of freedom.
        spike = error_variance * (median / 0.455 - 1)
        # The mean square, weighted toward the large loadings.
        slab = float(squares @ squares) / max(squares.sum(), error_variance)
        return self._limited(spike, slab, error_variance, squares.mean())

    def update_scales(self, a: Array, posterior: Posterior, scales: Scales) -> Scales:
        spike, slab, excluded = posterior.extra
        mean_square = (posterior.mean @ posterior.mean + posterior.variance.sum()) / a.size
        return self._limited(
            _fit_variance(self.spike, scales["spike"], spike, excluded, a),
            _fit_variance(self.slab, scales["slab"], slab, posterior.inclusion, None),
            a.size / a.sum(),
            mean_square,
        )

    def _limited(
        self, spike: float, slab: float, error_variance: float, mean_square: float
    ) -> Scales:
        """Scales from the two variances, given a loading's squared standard error."""
        widest = min(self.spike.variance(self._defaults["spike"]), _SPIKE_SHARE * mean_square)
        spike = max(min(spike, widest), _SPIKE_FLOOR * error_variance)
        slab = max(slab, _SLAB_MARGIN * (spike + error_variance))
        return {
            "spike": self.spike.scale_for_variance(float(spike)),
            "slab": self.slab.scale_for_variance(float(slab)),
        }


def _fit_variance(
    component: Component, scale: float, tilted: Tilted, weight: Array, a: Array | None
) -> float:
    """One EM step for a component's variance or, given `a`, one step of Fisher scoring.

    EM is slow when the component is narrower than the noise, as a spike usually is.
    """
    total = float(weight.sum())
    current = component.variance(scale)
    if total < 1e-8:
        return current
    new_scale = float(weight @ tilted.absolute_moment) / total / (component.power + 1)
    step = component.variance(new_scale) - current
    if a is not None:
        signal = a / (a + 1 / current)
        step *= max(1.0, component.degree / 2 * total / float(weight @ (signal * signal)))
    return min(max(current + step, current / 4), current * 4)
