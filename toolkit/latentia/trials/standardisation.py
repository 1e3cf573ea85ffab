"""The mean outcome if everyone had the control, and if everyone had the treatment.

A working model predicts every patient under both arms, and the predictions are averaged. Its
residuals are first regressed out, so that they sum to zero in each arm, and in each arm of each
stratum if allocation differs. The result is then right under randomisation even if the model is
wrong: it is the augmented inverse-probability-weighted estimate. Its variance comes from the
influence function, which allows both for the residuals and for who happened to be enrolled.
"""

from typing import NamedTuple

import numpy as np

from latentia.contracts import Array, OutcomeModel
from latentia.numerics.sandwich import cluster_totals, corrected_totals, gram
from latentia.numerics.survival import pseudo_values
from latentia.trials.design import TrialDesign

_LEAST_FOR_A_CURVE = 8


class ArmMeans(NamedTuple):
    means: Array
    """Under control, then under treatment."""
    influence: Array
    """(clusters, 2). Its Gram matrix is the covariance of `means`."""
    degrees_of_freedom: float


NO_MEANS = ArmMeans(np.full(2, np.nan), np.full((1, 2), np.nan), np.nan)


def standardised_means(model: OutcomeModel, design: TrialDesign) -> ArmMeans:
    """Of a continuous, binary or ordinal outcome, or of a count for each unit of exposure."""
    both = np.vstack([np.column_stack([design.base, [arm] * len(design.base)]) for arm in (0, 1)])
    predicted = model.predict(design.outcome, design.with_arm, both)
    predicted = np.zeros(len(both)) if predicted is None else predicted
    return _augmented(
        design, design.outcome.values, predicted.reshape(2, -1), design.unequal_allocation
    )


def standardised_survival(design: TrialDesign, horizon: float) -> list[ArmMeans]:
    """Survival at `horizon` and the mean time up to it, from each arm's own Kaplan–Meier curve.

    Each stratum has curves of its own if all are large enough and followed long enough. No curve
    reaches a horizon beyond its arm's follow-up, and the result is then NaN.
    """
    outcome = design.outcome
    cells = 2 * outcome.stratum + outcome.arm
    by_stratum = design.units_by_stratum().min() >= _LEAST_FOR_A_CURVE
    by_stratum = by_stratum and horizon <= follow_up_ends(outcome.values, outcome.censored, cells)
    curves = cells if by_stratum else outcome.arm
    if horizon > follow_up_ends(outcome.values, outcome.censored, curves):
        return [NO_MEANS] * 2
    weight = 1 / np.where(outcome.arm, design.propensity, 1 - design.propensity)
    values = np.empty((2, len(curves)))
    for rows in curves == np.unique(curves)[:, None]:
        own = outcome.values[rows], outcome.censored[rows], weight[rows]
        values[:, rows] = pseudo_values(*own, horizon)
    stratified = by_stratum or design.unequal_allocation
    return [_augmented(design, each, np.zeros_like(values), stratified) for each in values]


def follow_up_ends(times: Array, censored: Array, groups: Array) -> float:
    """The first time at which some group's curve stops while patients are still event-free."""
    last = np.zeros(groups.max() + 1)
    np.maximum.at(last, groups, times)
    return float(times[censored & (times == last[groups])].min(initial=np.inf))


def _augmented(design: TrialDesign, y: Array, predicted: Array, by_stratum: bool) -> ArmMeans:
    """`predicted` (2, n) is from the working model. With `by_stratum`, each has its own effect."""
    outcome, n = design.outcome, len(y)
    exposure = np.ones(n) if outcome.exposure is None else outcome.exposure
    modifiers = np.ones((n, 1))
    if by_stratum:
        own = design.strata[:, design.units_by_stratum().min(axis=1) > 1]
        modifiers = np.hstack([modifiers, own])
    under = np.stack([np.hstack([design.base, arm * modifiers]) for arm in (0, 1)])
    actual = outcome.arm, np.arange(n)
    x, weight = under[actual], exposure / exposure.mean()

    # Weighted least squares, on the rates that the working model leaves unexplained.
    solve = np.linalg.pinv(gram(x, weight), rtol=1e-10, hermitian=True)
    predicted = predicted + under @ (solve @ (x.T @ (weight * (y / exposure - predicted[actual]))))
    means, residual = predicted.mean(axis=1), weight * (y / exposure - predicted[actual])

    shares = x @ solve @ under.mean(axis=1).T  # of each row's residual, in each arm's mean
    from_noise, freedom = corrected_totals(
        (shares * residual[:, None])[None],
        x[None],
        weight[None],
        np.diff(shares)[None],
        outcome.cluster,
    )
    from_enrolment = cluster_totals((predicted.T - means)[None] / n, outcome.cluster)
    return ArmMeans(means, (from_noise + from_enrolment)[0], float(freedom[0]))
