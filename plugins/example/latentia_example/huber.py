"""Robust regression, for a continuous outcome with outliers or heavy tails."""

import numpy as np
from scipy.special import chdtrc

from latentia.contracts import Array, Outcome, OutcomeModel, TermFit

_MOST_STEPS = 100


class Huber(OutcomeModel):
    """The smooth Huber loss √(1 + r²), with r in units of about 1.35 deviations of the noise.

    Tests are score tests with a sandwich variance, so the arms may differ in noise.
    """

    name = "huber"
    summary = "Continuous outcome; resists outliers"
    outcome = "continuous"
    scale = "robust mean difference"

    def fit(self, outcome: Outcome, shared: Array, own: Array, term: Array) -> TermFit:
        y, unit = _standardised(outcome, shared)
        x = np.concatenate([np.broadcast_to(shared, (len(term), *shared.shape)), own], axis=2)
        room = max(1 - (x.shape[2] + term.shape[2]) / len(y), 1e-6)  # fitting shrinks residuals

        pull, bend = _slopes(_regress(x, y)[1])
        fresh = _unexplained(term, x, bend)
        lost = ((fresh**2).sum(axis=1) <= 1e-10 * (term**2).sum(axis=1))[:, None]
        fresh = np.where(lost, 0, fresh)
        score, variance = pull[:, None] @ fresh, _gram(fresh, pull**2) / room
        statistic = (score @ _inverse(variance) @ score.mT)[:, 0, 0]
        freedom = np.linalg.matrix_rank(variance, rtol=1e-10, hermitian=True)
        p_value = np.where(freedom, chdtrc(np.maximum(freedom, 1), statistic), np.nan)

        coef, residual = _regress(np.concatenate([x, term], axis=2), y)
        pull, bend = _slopes(residual)
        fresh = _unexplained(term, x, bend)
        influence = fresh @ _inverse(_gram(fresh, bend)) * pull[..., None]
        error = np.sqrt((influence**2).sum(axis=1) / room)
        scale = np.where(lost[:, 0], np.nan, unit)
        return TermFit(coef[:, x.shape[2] :] * scale, error * scale, p_value)

    def residuals(self, outcome: Outcome, design: Array) -> Array:
        y = _standardised(outcome, design)[0]
        return _slopes(_regress(design[None], y)[1])[0][0]

    def absolute(self, controls: Outcome, effects: Array, everyone: Outcome) -> tuple[Array, str]:
        return effects, self.scale


def _standardised(outcome: Outcome, design: Array) -> tuple[Array, float]:
    """The outcome in units of twice the median residual, and that unit."""
    y = outcome.values - np.median(outcome.values)
    # A floor, for an outcome so tied that most residuals vanish.
    least = 0.1 * float(np.median(np.abs(y[y != 0]))) if y.any() else 1.0
    residual = y
    for _ in range(3):
        unit = max(2 * float(np.median(np.abs(residual))), least)
        residual = unit * _regress(design[None], y / unit)[1][0]
    return y / unit, unit


def _regress(x: Array, y: Array) -> tuple[Array, Array]:
    """Coefficients (m, c) and residuals (m, n) for designs (m, n, c), by reweighting."""
    residual = np.tile(y, (len(x), 1))
    for _ in range(_MOST_STEPS):
        weight = 1 / np.hypot(1, residual)
        coef = _inverse(_gram(x, weight)) @ (x.mT @ (weight * y)[..., None])
        residual, before = y - (x @ coef)[..., 0], residual
        if np.abs(residual - before).max() < 1e-6:
            break
    return coef[..., 0], residual


def _slopes(residual: Array) -> tuple[Array, Array]:
    """The first and second derivatives of the loss."""
    loss = np.hypot(1, residual)
    return residual / loss, loss**-3


def _unexplained(term: Array, x: Array, weight: Array) -> Array:
    return term - x @ (_inverse(_gram(x, weight)) @ (x.mT @ (term * weight[..., None])))


def _gram(x: Array, weight: Array) -> Array:
    return x.mT @ (x * weight[..., None])


def _inverse(matrix: Array) -> Array:
    """A pseudo-inverse, since the adjusting columns may be collinear."""
    return np.linalg.pinv(matrix, rtol=1e-10, hermitian=True)
