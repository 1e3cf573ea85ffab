"""What the outcome models share: Newton's method for many markers at once, and the score test.

Wald tests, even with sandwich errors, call far too many rare or skewed markers. The score test
takes its variance under the null, and here takes it twice. The sandwich form fails when a cell has
no events, and the model's form when noise depends on the marker. The larger p-value is reported.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from latentia.contracts import Array, Outcome, OutcomeModel, TermFit

_MOST_STEPS = 40
_RIDGE = 1e-9  # lets collinear columns share a coefficient
_LARGEST_LOG_ERROR = 30.0  # beyond this, an estimate is on its way to infinity


class Local(NamedTuple):
    """The log likelihood near linear predictors (m, n)."""

    value: Array
    residual: Array
    """Its slope in each linear predictor."""
    weight: Array
    """The expected square of that slope."""
    information: Array


Family = Callable[[Array, Array], Local]
"""From a design (m, n, c) and its linear predictors."""


def gram(x: Array, weight: Array) -> Array:
    return x.mT @ (x * weight[..., None])


def inverse(matrix: Array) -> Array:
    size = np.einsum("mcc->mc", matrix) + 1e-3
    return np.linalg.inv(matrix + _RIDGE * size[:, None] * np.eye(matrix.shape[1]))


class Regression(OutcomeModel):
    """Subclasses give the likelihood as a `Family`."""

    @abstractmethod
    def family(self, outcome: Outcome, shared: Array) -> Family: ...

    def maximise(self, family: Family, x: Array, start: Array | None = None) -> tuple[Array, Local]:
        """Newton's method with halved steps. `start` holds the first few coefficients."""
        coef = np.zeros((len(x), x.shape[2]))
        if start is not None:
            coef[:, : start.shape[1]] = start
        local, length = family(x, np.einsum("mnc,mc->mn", x, coef)), np.ones((len(x), 1))
        for _ in range(_MOST_STEPS):
            slope = np.einsum("mnc,mn->mc", x, local.residual)
            # A stratum's own column has no information, and its slope is rounding that never ends.
            slope *= np.einsum("mcc->mc", local.information) != 0
            step = np.einsum("mcd,md->mc", inverse(local.information), slope)
            if np.einsum("mc,mc->m", step, slope).max() < 1e-10:
                break
            moved = coef + length * step
            with np.errstate(all="ignore"):
                trial = family(x, np.einsum("mnc,mc->mn", x, moved))
            better = trial.value >= local.value - 1e-9 * np.abs(local.value)
            coef[better], length[better], length[~better] = moved[better], 1, length[~better] / 4
            for kept, new in zip(local, trial, strict=True):
                kept[better] = new[better]
        return coef, local

    def residuals(self, outcome: Outcome, design: Array) -> Array:
        return self.maximise(self.family(outcome, design), design[None])[1].residual[0]

    def fit(self, outcome: Outcome, shared: Array, own: Array, term: Array) -> TermFit:
        family = self.family(outcome, shared)
        coef, _ = self.maximise(family, shared[None])
        x = np.concatenate([np.broadcast_to(shared, (len(term), *shared.shape)), own], axis=2)
        coef, null = self.maximise(family, x, coef)
        # Fitting shrinks the residuals. Least squares has slack to spare for that; the others not.
        shrinkage = max(1 - x.shape[2] / x.shape[1], 0) if self.ratio else 1.0
        p_value = _score_test(outcome, x, term, null, shrinkage)
        x, width = np.concatenate([x, term], axis=2), term.shape[2]
        coef, full = self.maximise(family, x, coef)
        error = self.standard_errors(x, full)[:, -width:]
        lost = np.isnan(p_value)[:, None] | ~(
            error < (_LARGEST_LOG_ERROR if self.ratio else np.inf)
        )
        return TermFit(
            np.where(lost, np.nan, coef[:, -width:]), np.where(lost, np.nan, error), p_value
        )

    def standard_errors(self, x: Array, local: Local) -> Array:
        return np.sqrt(np.abs(np.einsum("mcc->mc", inverse(local.information))))


def _score_test(outcome: Outcome, x: Array, term: Array, null: Local, shrinkage: float) -> Array:
    weight, squares = null.weight, null.residual**2
    fresh = term - x @ (inverse(gram(x, weight)) @ (x.mT @ (term * weight[..., None])))
    score = np.einsum("mnt,mn->mt", fresh, null.residual)
    expected = weight.copy()
    for arm in np.unique(outcome.arm):
        rows = outcome.arm == arm
        total = np.maximum(weight[:, rows].sum(axis=1, keepdims=True), 1e-300)
        expected[:, rows] *= squares[:, rows].sum(axis=1, keepdims=True) / total
    # A direction counts only if the adjusting columns leave some of it, among informative rows.
    sizes, directions = np.linalg.eigh(gram(fresh, weight))
    real = sizes > 1e-7 * np.einsum("mnt,mnt->m", term, term)[:, None] * np.maximum(
        weight.mean(), 1e-3
    )
    fresh = fresh @ directions * real[:, None]
    score = np.einsum("mts,mt->ms", directions, score) * real
    statistic = np.minimum(
        *(
            np.einsum(
                "ms,mst,mt->m", score, np.linalg.pinv(gram(fresh, variance), hermitian=True), score
            )
            for variance in (squares, expected)
        )
    )
    freedom = real.sum(axis=1)
    return np.where(
        freedom > 0, chdtrc(np.maximum(freedom, 1), shrinkage * np.maximum(statistic, 0)), np.nan
    )
