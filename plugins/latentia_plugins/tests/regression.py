"""What the outcome models share: Newton's method for many markers at once, and the tests.

Wald tests, even with sandwich errors, call far too many rare or skewed markers. The score test
takes its variance under the null, and here takes it twice. The sandwich form fails when a cell has
no events, and the model's form when noise depends on the marker. The larger p-value is used.

That variance grows with the effect, so the score test understates strong findings. Far in the tail,
the likelihood-ratio test takes over.
"""

from abc import abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, fdtrc

from latentia.contracts import Array, Coefficient, Outcome, OutcomeModel, TermFit
from latentia.numerics.sandwich import corrected_totals, gram, inverse

_MOST_STEPS = 40
_CONVERGED = 1e-10  # the squared distance to the maximum, in standard errors
_LARGEST_LOG_ERROR = 30.0  # beyond this, an estimate is on its way to infinity
_STRONG = 0.02  # a score test's p-value, below which the likelihood ratio is looked at
_FAR_TAIL = 1e-8  # below this, a likelihood-ratio p-value stands as it is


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


class Regression(OutcomeModel):
    """Subclasses give the likelihood as a `Family`."""

    takes_cluster = True
    dispersed = False
    """The noise has a size of its own, which the mean does not fix."""
    least_dispersion = 0.0
    """A floor on the ratio of an arm's squared residuals to what the model expects. It applies to
    interactions, whose variance rests on the smaller arm."""

    @abstractmethod
    def family(self, outcome: Outcome, shared: Array) -> Family: ...

    def scores(self, outcome: Outcome, x: Array, eta: Array, local: Local) -> Array:
        """(m, n, t): each row's part in the slope of the log likelihood along the columns `x`."""
        return x * local.residual[..., None]

    def maximise(self, family: Family, x: Array, start: Array | None = None) -> tuple[Array, Local]:
        """Newton's method with shortened steps. `start` holds the first few coefficients."""
        coef = np.zeros((len(x), x.shape[2]))
        if start is not None:
            coef[:, : start.shape[1]] = start
        local = family(x, _times(x, coef))
        # A marker that separates the outcome takes many steps, so the others drop out early.
        active, length = np.arange(len(x)), np.ones((len(x), 1))
        for _ in range(_MOST_STEPS):
            information = local.information[active]
            slope = (local.residual[active, None] @ x)[:, 0]
            # A stratum's own column has no information, and its slope is rounding that never ends.
            slope *= np.einsum("mcc->mc", information) != 0
            step = _times(inverse(information), slope)
            if not (going := np.einsum("mc,mc->m", step, slope) >= _CONVERGED).all():
                active, x, step, length = active[going], x[going], step[going], length[going]
            if not len(active):
                break
            moved = coef[active] + length * step
            with np.errstate(all="ignore"):
                trial = family(x, _times(x, moved))
            better = trial.value >= local.value[active] - 1e-9 * np.abs(local.value[active])
            length = np.where(better[:, None], 1, length / 4)
            for kept, new in zip((coef, *local), (moved, *trial), strict=True):
                kept[active[better]] = new[better]
        return coef, local

    def residuals(self, outcome: Outcome, design: Array) -> Array:
        return self.maximise(self.family(outcome, design), design[None])[1].residual[0]

    def effect(self, outcome: Outcome, design: Array) -> Coefficient:
        x = design[None]
        coef, local = self.maximise(self.family(outcome, design), x)
        if self._is_infinite(_variance(local, 1))[0, 0]:
            return Coefficient(np.nan, np.nan, np.nan)
        variance, freedom = self._sandwich(outcome, x, coef, local, 1)
        return Coefficient(coef[0, -1], np.sqrt(variance[0, 0, 0]), freedom[0])

    def p_values(self, outcome: Outcome, shared: Array, own: Array, term: Array) -> Array:
        return self._tested(outcome, shared, own, term, estimates=False)[0]

    def _tested(
        self, outcome: Outcome, shared: Array, own: Array, term: Array, estimates: bool
    ) -> tuple[Array, Array, Array, Local]:
        """The p-values, then the designs, coefficients and likelihoods of the full models.

        Without `estimates`, only the markers with strong evidence have a full model.
        """
        family, x, width = self.family(outcome, shared), shared[None], term.shape[2]
        coef, null = self.maximise(family, x)
        if own.shape[2]:
            x = _beside(x, own)
            coef, null = self.maximise(family, x, coef)
        least_dispersion = self.least_dispersion if own.shape[2] else 0.0
        p_value = _score_test(outcome, x, term, null, self.ratio, least_dispersion)

        strong = p_value < _STRONG
        fitted = strong | estimates
        if not fitted.any():
            return p_value, x, coef, null
        start = np.broadcast_to(coef, (len(term), coef.shape[1]))[fitted]
        x = _beside(x if len(x) == 1 else x[fitted], term[fitted])
        coef, full = self.maximise(family, x, start)
        if (chosen := strong[fitted]).any():
            part = Local(*(each[chosen] for each in full))
            gain = 2 * (part.value - np.broadcast_to(null.value, len(term))[strong])
            tail = self._tail(outcome, x[chosen], coef[chosen], part, gain, width, own.shape[2] > 0)
            p_value[strong] = np.fmin(p_value[strong], tail)
        return p_value, x, coef, full

    def fit(self, outcome: Outcome, shared: Array, own: Array, term: Array) -> TermFit:
        p_value, x, coef, full = self._tested(outcome, shared, own, term, estimates=True)
        variance = _variance(full, width := term.shape[2])
        lost = np.isnan(p_value)[:, None] | self._is_infinite(variance)
        if outcome.cluster is not None or not self.ratio:
            variance = self._sandwich(outcome, x, coef, full, width)[0]
        error = np.sqrt(np.abs(np.einsum("mtt->mt", variance)))
        return TermFit(
            np.where(lost, np.nan, coef[:, -width:]), np.where(lost, np.nan, error), p_value
        )

    def _is_infinite(self, variance: Array) -> Array:
        limit = _LARGEST_LOG_ERROR**2 if self.ratio else np.inf
        return ~(np.abs(np.einsum("mtt->mt", variance)) < limit)

    def _sandwich(
        self, outcome: Outcome, x: Array, coef: Array, local: Local, width: int
    ) -> tuple[Array, Array]:
        """The covariance of the last `width` coefficients, and its degrees of freedom."""
        eta, direction = (
            _times(x, coef),
            x @ inverse(local.information)[..., -width:],
        )
        contrast = x @ inverse(gram(x, local.weight))[..., -width:]
        influence = self.scores(outcome, direction, eta, local)
        totals, freedom = corrected_totals(influence, x, local.weight, contrast, outcome.cluster)
        return totals.mT @ totals, freedom

    def _tail(
        self,
        outcome: Outcome,
        x: Array,
        coef: Array,
        full: Local,
        gain: Array,
        width: int,
        is_interaction: bool,
    ) -> Array:
        """The likelihood-ratio p-value, made too large on purpose unless it is tiny.

        `gain` is twice the rise in log likelihood. Where a wrong model or clusters could inflate
        it, it is divided by the excess of the sandwich variance over the model's.
        """
        excess, freedom = np.ones(len(x)), np.full(len(x), 1e9)
        if self.dispersed:
            excess = (full.residual**2).sum(axis=1) / full.weight.sum(axis=1)
        if self.dispersed or is_interaction or outcome.cluster is not None:
            robust, own_freedom = self._sandwich(outcome, x, coef, full, width)
            last = coef[:, -width:]
            ratio = _quadratic(last, _variance(full, width)) / (_quadratic(last, robust) + 1e-300)
            excess = np.maximum(excess, ratio)
            if self.dispersed or outcome.cluster is not None:
                freedom = own_freedom
        p_value = fdtrc(width, freedom, np.maximum(gain, 0) / np.maximum(excess, 1e-300) / width)
        return p_value * np.maximum(np.cbrt(p_value / _FAR_TAIL), 1)


def _times(matrices: Array, vectors: Array) -> Array:
    return (matrices @ vectors[..., None])[..., 0]


def _beside(x: Array, more: Array) -> Array:
    return np.concatenate([np.broadcast_to(x, (len(more), *x.shape[1:])), more], axis=2)


def _variance(local: Local, width: int) -> Array:
    """Of the last coefficients, if the model is right."""
    return inverse(local.information)[:, -width:, -width:]


def _quadratic(vector: Array, variance: Array) -> Array:
    return np.einsum("ms,mst,mt->m", vector, np.linalg.pinv(variance, hermitian=True), vector)


def _score_test(
    outcome: Outcome, x: Array, term: Array, null: Local, ratio: bool, least_dispersion: float
) -> Array:
    weight, squares = null.weight, null.residual**2
    adjusted = term - x @ (inverse(gram(x, weight)) @ (x.mT @ (term * weight[..., None])))
    # A direction counts only if the adjusting columns leave some of it, among informative rows.
    sizes, directions = np.linalg.eigh(gram(adjusted, weight))
    least = 1e-7 * np.einsum("mnt,mnt->m", term, term) * max(weight.mean(), 1e-3)
    real = sizes > least[:, None]
    adjusted = adjusted @ directions * real[:, None]
    parts = adjusted * null.residual[..., None]

    expected = weight.copy()
    for arm in np.unique(outcome.arm):
        rows = outcome.arm == arm
        total = np.maximum(weight[:, rows].sum(axis=1, keepdims=True), 1e-300)
        dispersion = squares[:, rows].sum(axis=1, keepdims=True) / total
        expected[:, rows] *= np.maximum(dispersion, least_dispersion)
    # Fitting shrinks the residuals. Least squares has slack to spare for that; the others not.
    shrinkage = max(1 - x.shape[2] / x.shape[1], 0) if ratio else 1.0
    totals = parts
    if outcome.cluster is not None:
        totals = corrected_totals(parts, x, weight, adjusted, outcome.cluster)[0]
    score, freedom = parts.sum(axis=1), real.sum(axis=1)
    variances = totals.mT @ totals, gram(adjusted, expected)
    statistic = shrinkage * np.minimum(*(_quadratic(score, each) for each in variances))
    return np.where(freedom > 0, chdtrc(np.maximum(freedom, 1), np.maximum(statistic, 0)), np.nan)
