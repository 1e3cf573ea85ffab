"""Logistic regression, for a binary outcome."""

import numpy as np
from scipy.special import expit, logit

from latentia.contracts import Array, Outcome
from latentia_plugins.tests.regression import Family, Local, Regression, gram


class Logistic(Regression):
    name = "logistic"
    summary = "Binary outcome"
    outcome = "binary"
    scale = "odds ratio"
    ratio = True

    def family(self, outcome: Outcome, shared: Array) -> Family:
        def local(x: Array, eta: Array) -> Local:
            y, chance = outcome.values, expit(eta)
            weight = chance * (1 - chance)
            return Local(
                (y * eta - np.logaddexp(0, eta)).sum(axis=1), y - chance, weight, gram(x, weight)
            )

        return local

    def absolute(self, controls: Outcome, effects: Array, everyone: Outcome) -> tuple[Array, str]:
        risk = controls.values.mean()
        return expit(logit(risk) + effects) - risk, "risk difference"
