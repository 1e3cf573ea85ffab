"""A response predicts no other column. It weighs their candidates by its own likelihood.

Where an outcome depends on a product or through a hazard, a regression on that outcome cannot be
right, and weakens the very effect. This way is right (Bartlett, Seaman, White and Carpenter, 2015).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from latentia.contracts import Array
from latentia.imputation.regressions import RIDGE, Regression, ridge

type LogLikelihood = Callable[[Array, Array], Array]
"""From linear predictors (candidates, rows) and those rows."""
_MOST_STEPS, _SETTLED = 15, 0.01


@dataclass(frozen=True)
class NormalResponse:
    regression: Regression
    columns: list[int]
    latent: Array
    """Of every row, or NaN."""

    @property
    def known(self) -> Array:
        return ~np.isnan(self.latent)

    def fit(self, design: Array, rows: Array) -> tuple[Array, LogLikelihood]:
        coefficients = ridge(design, self.latent[rows])
        variance = (self.latent[rows] - design @ coefficients).var() + 1e-12
        return coefficients, lambda eta, own: -((self.latent[own] - eta) ** 2) / (2 * variance)


@dataclass(frozen=True)
class CoxResponse:
    regression: Regression
    columns: list[int]
    time: Array
    ended: Array

    @property
    def known(self) -> Array:
        return ~np.isnan(self.time + self.ended)

    def fit(self, design: Array, rows: Array) -> tuple[Array, LogLikelihood]:
        """By Newton's method on Breslow's likelihood. The ridge also pins down the intercept."""
        order = np.argsort(self.time[rows], kind="stable")
        x, time, ended = design[order], self.time[rows][order], self.ended[rows][order]
        first, last = time.searchsorted(time), time.searchsorted(time, "right") - 1
        coefficients, penalty = np.zeros(x.shape[1]), RIDGE * np.eye(x.shape[1])
        for _ in range(_MOST_STEPS):
            risk = np.exp(x @ coefficients)
            sums = (x * risk[:, None])[::-1].cumsum(axis=0)[::-1][first]  # the first column is 1
            hazard, means = (ended / sums[:, 0]).cumsum()[last], (sums / sums[:, :1])[ended > 0]
            slope = (ended - hazard * risk) @ x - penalty @ coefficients
            step = np.linalg.solve((x.T * hazard * risk) @ x - means.T @ means + penalty, slope)
            if step @ slope < _SETTLED:
                break
            coefficients = coefficients + step / max(np.abs(x @ step).max() / 3, 1)

        def log_likelihood(eta: Array, own: Array) -> Array:
            so_far = np.append(0, hazard)[time.searchsorted(self.time[own], "right")]
            return self.ended[own] * eta - so_far * np.exp(np.minimum(eta, 50))

        return coefficients, log_likelihood
