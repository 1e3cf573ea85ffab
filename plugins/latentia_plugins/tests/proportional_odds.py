"""The proportional-odds model, for an outcome with ordered levels.

P(level ≤ k) = expit(cut_k − η). The cuts are profiled out, as Cox's model does with its baseline
hazard, so the model looks to Newton's method like any other.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logit

from latentia.contracts import Array, Outcome
from latentia.numerics.sandwich import gram, inverse
from latentia_plugins.tests.regression import Family, Local, Regression

_MOST_STEPS = 60


class _AtCuts(NamedTuple):
    """The log likelihood and its derivatives, for m models, n rows and k cuts."""

    value: Array
    residual: Array
    """(m, n): the slope in η."""
    upper: Array
    """(m, n): the slope in the cut above the row's level. `lower` is for the one below."""
    lower: Array
    upper_density: Array
    """(m, n): the logistic density at that cut."""
    lower_density: Array
    information: Array
    """(m, k, k), on the cuts."""


class _Levels:
    def __init__(self, values: Array) -> None:
        _, self.level, counts = np.unique(values, return_inverse=True, return_counts=True)
        self.marginal_cuts = logit(counts.cumsum()[:-1] / len(values))
        # (n, k): which cut is above each row's level, and which below.
        self.above = (self.level[:, None] == np.arange(len(counts) - 1)).astype(float)
        self.below = (self.level[:, None] == np.arange(1, len(counts))).astype(float)

    def at(self, cuts: Array, eta: Array) -> _AtCuts:
        ends = np.hstack([np.full((len(cuts), 1), -np.inf), cuts, np.full((len(cuts), 1), np.inf)])
        high, low = ends[:, self.level + 1] - eta, ends[:, self.level] - eta
        gap = (ends[:, 1:] - ends[:, :-1])[:, self.level]
        # A level's probability is expit(high) · expit(−low) · (1 − exp(−gap)), which never cancels.
        value = (log_expit(high) + log_expit(-low) + np.log(-np.expm1(-gap))).sum(axis=1)
        beyond, before, repulsion = expit(-high), expit(low), 1 / np.expm1(np.minimum(gap, 700))
        upper, lower, bend = (
            beyond * (1 - beyond),
            before * (1 - before),
            repulsion * (1 + repulsion),
        )
        information = np.zeros((len(cuts), cuts.shape[1], cuts.shape[1]))
        k = np.arange(cuts.shape[1])
        information[:, k, k] = (upper + bend) @ self.above + (lower + bend) @ self.below
        information[:, k[1:], k[:-1]] = information[:, k[:-1], k[1:]] = -(bend @ self.above)[:, 1:]
        slopes = beyond + repulsion, -before - repulsion
        return _AtCuts(value, before - beyond, *slopes, upper, lower, information)

    def profiled(self, eta: Array) -> _AtCuts:
        """At the best cuts for these linear predictors, by Newton steps that keep their order."""
        spread = np.sqrt(1 + 0.3 * eta.var(axis=1, keepdims=True))
        cuts = self.marginal_cuts * spread + eta.mean(axis=1, keepdims=True)
        for _ in range(_MOST_STEPS):
            now = self.at(cuts, eta)
            slope = now.upper @ self.above + now.lower @ self.below
            step = np.einsum("mkl,ml->mk", inverse(now.information), slope)
            if not (np.einsum("mk,mk->m", step, slope) > 1e-14).any():
                break
            closing = (-np.diff(step) / np.diff(cuts)).max(axis=1, initial=0)
            excess = np.maximum(2 * closing, np.abs(step).max(axis=1) / 2)
            cuts += step / np.maximum(excess, 1)[:, None]
        return now

    def cross(self, now: _AtCuts, x: Array) -> Array:
        """(m, k, c): minus the information between the cuts and the coefficients of `x`."""
        upper, lower = now.upper_density[..., None] * x, now.lower_density[..., None] * x
        return self.above.T @ upper + self.below.T @ lower

    def local(self, x: Array, eta: Array) -> Local:
        # The cuts hold the intercept, whose column must have no information, not rounding error.
        x, now = x - x[:, :1], self.profiled(eta)
        weight, cross = now.upper_density + now.lower_density, self.cross(now, x)
        information = gram(x, weight) - cross.mT @ inverse(now.information) @ cross
        return Local(now.value, now.residual, weight, information)

    def efficient_scores(self, x: Array, eta: Array) -> Array:
        now = self.profiled(eta)
        drift = inverse(now.information) @ self.cross(now, x)  # of the best cuts, along x
        scores = now.residual[..., None] * x + now.upper[..., None] * (self.above @ drift)
        return scores + now.lower[..., None] * (self.below @ drift)


class ProportionalOdds(Regression):
    """An odds ratio above 1 means higher levels."""

    name = "ordinal"
    summary = "Outcome with ordered levels; proportional odds"
    outcome = "ordinal"
    scale = "odds ratio"
    ratio = True

    def family(self, outcome: Outcome, shared: Array) -> Family:
        return _Levels(outcome.values).local

    def scores(self, outcome: Outcome, x: Array, eta: Array, local: Local) -> Array:
        return _Levels(outcome.values).efficient_scores(x, eta)
