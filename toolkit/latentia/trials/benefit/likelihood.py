"""The outcome's working likelihood, for all folds at once. Each arm has its own intercept.

Linear predictors are (folds, n), and a row that a fold holds out has weight 0.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from latentia.contracts import Array, Outcome, OutcomeKind
from latentia.numerics.groups import indicators

_TINY = 1e-9
_LARGEST_LOG = 12.0
_INTERCEPT_STEPS = 5


class Local(NamedTuple):
    """The slope of the log likelihood in each linear predictor, and minus its curvature."""

    residual: Array
    weight: Array


@dataclass(frozen=True)
class Link:
    """From a linear predictor to the absolute scale of the treatment effect."""

    kind: OutcomeKind
    origin: float
    unit: float

    @classmethod
    def of(cls, kind: OutcomeKind, values: Array) -> Link:
        if kind in ("continuous", "ordinal"):
            return cls(kind, float(values.min()), float(np.ptp(values)) or 1.0)
        return cls(kind, 0.0, 1.0)

    def mean(self, eta: Array) -> Array:
        match self.kind:
            case "continuous":
                return self.origin + self.unit * eta
            case "count":
                return np.exp(eta)
            case "survival":  # eta is the log cumulative hazard at the horizon
                return np.exp(-np.exp(eta))
        return self.origin + self.unit * expit(eta)

    def slope(self, eta: Array) -> Array:
        return (self.mean(eta + 1e-4) - self.mean(eta - 1e-4)) / 2e-4

    @property
    def largest_difference(self) -> float:
        return np.inf if self.kind in ("continuous", "count") else self.unit


@dataclass(frozen=True)
class WorkingLikelihood:
    """Normal, logistic, negative binomial or Cox's. An ordinal outcome is logistic in its mean."""

    link: Link
    outcome: Outcome
    weights: Array

    @cached_property
    def arms(self) -> Array:
        return indicators(self.outcome.arm, 2)

    def arm_means(self, values: Array, weights: Array) -> Array:
        """(folds, n): the weighted mean in each row's own arm."""
        return self._ratio(values * weights, weights)

    def _ratio(self, top: Array, bottom: Array) -> Array:
        return (top @ self.arms / np.maximum(bottom @ self.arms, _TINY)) @ self.arms.T

    def at(self, eta: Array) -> Local:
        y, weights = (self.outcome.values - self.link.origin) / self.link.unit, self.weights
        if self.link.kind == "continuous":
            residual = y - eta - self.arm_means(y - eta, weights)
            weight = weights / np.maximum(self.arm_means(residual**2, weights), 1e-6 * y.var())
            return Local(weight * residual, weight)
        eta = (eta - self.arm_means(eta, weights)).clip(-_LARGEST_LOG, _LARGEST_LOG)
        match self.link.kind:
            case "survival":
                mean = np.exp(eta) * self._cumulative_hazard(weights * np.exp(eta))
                return Local(weights * (~self.outcome.censored - mean), weights * mean)
            case "count":
                return self._negative_binomial(y, eta)
        return self._logistic(y, eta)

    def _logistic(self, y: Array, eta: Array) -> Local:
        weights = self.weights
        eta = eta + logit(self.arm_means(y, weights).clip(1e-4, 1 - 1e-4))
        for _ in range(_INTERCEPT_STEPS):
            mean = expit(eta)
            eta += self._ratio(weights * (y - mean), weights * mean * (1 - mean)).clip(-1, 1)
        residual, weight = y - (mean := expit(eta)), weights * mean * (1 - mean)
        least = 0.01 if self.link.kind == "ordinal" else 1.0  # levels vary less than 0 and 1 do
        dispersion = self._ratio(weights * residual**2, weight).clip(least, 1)
        return Local(weights * residual / dispersion, weight / dispersion)

    def _negative_binomial(self, y: Array, eta: Array) -> Local:
        mean = np.exp(eta) * (1 if self.outcome.exposure is None else self.outcome.exposure)
        weights = self.weights
        for _ in range(_INTERCEPT_STEPS):
            mean = mean * self._ratio(weights * y, weights * mean)
            extra = self._ratio(weights * ((y - mean) ** 2 - mean), weights * mean**2).clip(0)
            weights = self.weights / (1 + extra * mean)
        return Local(weights * (y - mean), weights * mean)

    def _cumulative_hazard(self, risk: Array) -> Array:
        """Breslow's, in each arm, at each row's own time."""
        result, events = np.empty_like(risk), self.weights * ~self.outcome.censored
        for order, first_tied, last_tied in self._risk_sets:
            at_risk = risk[:, order[::-1]].cumsum(axis=1)[:, ::-1][:, first_tied]
            hazard = events[:, order] / np.maximum(at_risk, _TINY)
            result[:, order] = hazard.cumsum(axis=1)[:, last_tied]
        return result

    @cached_property
    def _risk_sets(self) -> list[tuple[Array, Array, Array]]:
        order, found = np.argsort(self.outcome.values), []
        for arm in (0, 1):
            times = self.outcome.values[rows := order[self.outcome.arm[order] == arm]]
            found.append((rows, times.searchsorted(times), times.searchsorted(times, "right") - 1))
        return found
