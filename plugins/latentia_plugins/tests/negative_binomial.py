"""Negative binomial regression, for a count outcome."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaln

from latentia.contracts import Array, Outcome
from latentia_plugins.tests.regression import Family, Local, Regression, gram


class NegativeBinomial(Regression):
    """The dispersion is the maximum-likelihood one under the shared columns, for every marker."""

    name = "negative_binomial"
    summary = "Count outcome; allows overdispersion"
    outcome = "count"
    scale = "rate ratio"
    ratio = True

    def family(self, outcome: Outcome, shared: Array) -> Family:
        y, size, coef = outcome.values, 1.0, None
        for _ in range(3):
            coef, _ = self.maximise(_with_size(y, size), shared[None], coef)
            size = _best_size(y, _typical(y) * np.exp(shared @ coef[0]))
        return _with_size(y, size)

    def absolute(self, controls: Outcome, effects: Array, everyone: Outcome) -> tuple[Array, str]:
        return controls.values.mean() * np.expm1(effects), "difference in mean count"


def _typical(y: Array) -> float:
    """An offset that lets Newton's method start from zero."""
    return max(float(y.mean()), 1e-3)


def _kernel(y: Array, mean: Array, size: float) -> Array:
    return -(y * np.log1p(size / mean) + size * np.log1p(mean / size)).sum(axis=-1)


def _with_size(y: Array, size: float) -> Family:
    def local(x: Array, eta: Array) -> Local:
        mean = _typical(y) * np.exp(np.clip(eta, -200, 200))
        damping = 1 + mean / size
        weight = mean / damping
        return Local(_kernel(y, mean, size), (y - mean) / damping, weight, gram(x, weight))

    return local


def _best_size(y: Array, mean: Array) -> float:
    def loss(log_size: float) -> float:
        size = np.exp(log_size)
        return float((betaln(y + 1, size) + np.log(y + size)).sum() - _kernel(y, mean, size))

    return float(np.exp(minimize_scalar(loss, bounds=(-7, 14), method="bounded").x))
