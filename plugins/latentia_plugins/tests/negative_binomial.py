"""Negative binomial regression, for a count outcome."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import betaln

from latentia.contracts import Array, Outcome
from latentia.numerics.sandwich import gram
from latentia_plugins.tests.regression import Family, Local, Regression


class NegativeBinomial(Regression):
    """The dispersion is the maximum-likelihood one under the shared columns, for every marker."""

    name = "negative_binomial"
    summary = "Count outcome; allows overdispersion"
    outcome = "count"
    scale = "rate ratio"
    ratio = True
    dispersed = True
    takes_exposure = True

    def family(self, outcome: Outcome, shared: Array) -> Family:
        y, size, coef = outcome.values, 1.0, None
        typical = _typical_rate(outcome) * _exposure(outcome)
        for _ in range(3):
            coef, _ = self.maximise(_with_size(y, typical, size), shared[None], coef)
            size = _best_size(y, typical * np.exp(shared @ coef[0]))
        return _with_size(y, typical, size)

    def predict(self, outcome: Outcome, design: Array, new: Array) -> Array:
        coef = self.maximise(self.family(outcome, design), design[None])[0][0]
        return _typical_rate(outcome) * np.exp(new @ coef)


def _exposure(outcome: Outcome) -> Array:
    return np.ones(len(outcome.values)) if outcome.exposure is None else outcome.exposure


def _typical_rate(outcome: Outcome) -> float:
    """An offset that lets Newton's method start from zero."""
    return max(float(outcome.values.mean()), 1e-3) / float(_exposure(outcome).mean())


def _kernel(y: Array, mean: Array, size: float) -> Array:
    return -(y * np.log1p(size / mean) + size * np.log1p(mean / size)).sum(axis=-1)


def _with_size(y: Array, typical: Array, size: float) -> Family:
    def local(x: Array, eta: Array) -> Local:
        mean = typical * np.exp(np.clip(eta, -200, 200))
        damping = 1 + mean / size
        weight = mean / damping
        return Local(_kernel(y, mean, size), (y - mean) / damping, weight, gram(x, weight))

    return local


def _best_size(y: Array, mean: Array) -> float:
    def loss(log_size: float) -> float:
        size = np.exp(log_size)
        return float((betaln(y + 1, size) + np.log(y + size)).sum() - _kernel(y, mean, size))

    return float(np.exp(minimize_scalar(loss, bounds=(-7, 14), method="bounded").x))
