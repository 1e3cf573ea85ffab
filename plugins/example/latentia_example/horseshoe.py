"""A horseshoe prior, which shrinks small loadings hard and leaves large ones nearly alone."""

import numpy as np
from scipy.special import logsumexp, softmax

from latentia.contracts import Array, Posterior, Prior, Scales

# A loading is N(0, (τλ)²), where λ is half-Cauchy. With λ on a grid, every integral is a sum.
_LOCAL = 2.0 ** np.arange(-5, 8)[:, None]
_MASS = _LOCAL / (1 + _LOCAL**2)  # the density of log λ
_LOG_WEIGHTS = np.log(_MASS / _MASS.sum())
_MOST_STEPS = 200


class Horseshoe(Prior):
    """Arrays here are grid points × loadings. Each factor learns its own τ, as "global"."""

    name = "horseshoe"
    summary = "A peak at zero and heavy tails, with no threshold"

    def default_scales(self) -> Scales:
        return {"global": 0.2}

    def log_density(self, m: Array, scales: Scales, log_odds: float) -> Array:
        return logsumexp(_log_parts(m, scales), axis=0)

    def posterior(self, a: Array, b: Array, scales: Scales, log_odds: float) -> Posterior:
        means, variances, logs = _given_local(a, b, scales)
        shares = softmax(logs, axis=0)
        mean = (shares * means).sum(axis=0)
        variance = (shares * (variances + (means - mean) ** 2)).sum(axis=0)
        # Handed back to `update_scales`: the expected (m / λ)².
        squares = (shares * (variances + means**2) / _LOCAL**2).sum(axis=0)
        return Posterior(mean, variance, np.ones_like(a), logsumexp(logs, axis=0), squares)

    def update_scales(self, a: Array, posterior: Posterior, scales: Scales) -> Scales:
        return {"global": float(np.sqrt(posterior.extra.mean()))}

    def start_scales(self, a: Array, b: Array) -> Scales:
        # Half of a horseshoe's mass lies within about 0.6 τ.
        return {"global": float(np.median(np.hypot(b / a, a**-0.5)) / 0.6)}

    def draw(
        self, a: Array, b: Array, scales: Scales, log_odds: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        means, variances, logs = _given_local(a, b, scales)
        chosen = (logs + rng.gumbel(size=logs.shape)).argmax(axis=0), np.arange(len(a))
        return rng.normal(means[chosen], np.sqrt(variances[chosen])), np.ones_like(a)

    def em_update(self, a: Array, b: Array, inclusion: Array, scales: Scales) -> Array:
        """There can be several modes, so the climb starts from the best grid point's mean."""
        starts = _given_local(a, b, scales)[0]
        heights = [m * (b - a * m / 2) + self.log_density(m, scales, 0) for m in starts]
        m = starts[np.argmax(heights, axis=0), np.arange(len(a))]
        for _ in range(_MOST_STEPS):
            penalty = (softmax(_log_parts(m, scales), axis=0) / _variances(scales)).sum(axis=0)
            m, before = b / (a + penalty), m
            if np.abs(m - before).max() < 1e-9:
                break
        return m


def _variances(scales: Scales) -> Array:
    return (scales["global"] * _LOCAL) ** 2


def _log_parts(m: Array, scales: Scales) -> Array:
    prior = _variances(scales)
    return _LOG_WEIGHTS - (m**2 / prior + np.log(2 * np.pi * prior)) / 2


def _given_local(a: Array, b: Array, scales: Scales) -> tuple[Array, Array, Array]:
    """Under each λ: the posterior mean and variance, and the log of weight × evidence."""
    prior = _variances(scales)
    variances = prior / (1 + a * prior)
    return b * variances, variances, _LOG_WEIGHTS + (b**2 * variances - np.log1p(a * prior)) / 2
