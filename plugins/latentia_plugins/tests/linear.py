"""Least squares, for a continuous outcome."""

import numpy as np

from latentia.contracts import Array, Outcome, TermFit
from latentia_plugins.tests.regression import Family, Local, Regression, gram, inverse


class Linear(Regression):
    name = "linear"
    summary = "Continuous outcome; allows unequal variances"
    outcome = "continuous"
    scale = "mean difference"

    def family(self, outcome: Outcome, shared: Array) -> Family:
        y = (outcome.values - outcome.values.mean()) / _unit(outcome)

        def local(x: Array, eta: Array) -> Local:
            residual = y - eta
            return Local(-(residual**2).sum(axis=1) / 2, residual, np.ones_like(eta), x.mT @ x)

        return local

    def fit(self, outcome: Outcome, shared: Array, own: Array, term: Array) -> TermFit:
        estimate, error, p_value = super().fit(outcome, shared, own, term)
        return TermFit(estimate * _unit(outcome), error * _unit(outcome), p_value)

    def standard_errors(self, x: Array, local: Local) -> Array:
        """The HC2 sandwich."""
        influence = x @ inverse(local.information)
        room = np.maximum(1 - np.einsum("mnc,mnc->mn", influence, x), 1e-6)
        return np.sqrt(np.einsum("mcc->mc", gram(influence, local.residual**2 / room)))

    def absolute(self, controls: Outcome, effects: Array, everyone: Outcome) -> tuple[Array, str]:
        return effects, self.scale


def _unit(outcome: Outcome) -> float:
    return float(np.ptp(outcome.values)) or 1.0
