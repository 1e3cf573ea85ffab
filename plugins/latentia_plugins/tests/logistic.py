"""Logistic regression, for a binary outcome."""

import numpy as np
from scipy.special import expit

from latentia.contracts import Array, Outcome
from latentia.numerics.sandwich import gram
from latentia_plugins.tests.regression import Family, Local, Regression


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

    def predict(self, outcome: Outcome, design: Array, new: Array) -> Array:
        return expit(new @ self.maximise(self.family(outcome, design), design[None])[0][0])
