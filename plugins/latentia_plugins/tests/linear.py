"""Least squares, for a continuous outcome."""

import numpy as np

from latentia.contracts import Array, Coefficient, Outcome, TermFit
from latentia_plugins.tests.regression import Family, Local, Regression


class Linear(Regression):
    name = "linear"
    summary = "Continuous outcome; allows unequal variances"
    outcome = "continuous"
    scale = "mean difference"
    dispersed = True

    def family(self, outcome: Outcome, shared: Array) -> Family:
        y = (outcome.values - outcome.values.mean()) / _unit(outcome)

        def local(x: Array, eta: Array) -> Local:
            residual = y - eta
            return Local(-(residual**2).sum(axis=1) / 2, residual, np.ones_like(eta), x.mT @ x)

        return local

    def fit(self, outcome: Outcome, shared: Array, own: Array, term: Array) -> TermFit:
        estimate, error, p_value = super().fit(outcome, shared, own, term)
        return TermFit(estimate * _unit(outcome), error * _unit(outcome), p_value)

    def effect(self, outcome: Outcome, design: Array) -> Coefficient:
        estimate, error, freedom = super().effect(outcome, design)
        return Coefficient(estimate * _unit(outcome), error * _unit(outcome), freedom)


def _unit(outcome: Outcome) -> float:
    return float(np.ptp(outcome.values)) or 1.0
