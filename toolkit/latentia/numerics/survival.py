"""The Kaplan–Meier curve, and concordance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

Array = NDArray[Any]

Z = float(ndtri(0.975))
"""Standard errors on either side of a 95% interval."""


def _curve(times: Array, censored: Array) -> tuple[Array, Array, Array]:
    """Time 0 and each distinct time, the survival just after it, and Greenwood's standard error."""
    from statsmodels.duration.survfunc import SurvfuncRight

    fit, distinct = SurvfuncRight(times, ~censored), np.unique(times)
    # statsmodels gives only the event times, but a curve runs on to the last censored one.
    passed = np.append(0, fit.surv_times.searchsorted(distinct, "right"))
    survival, error = np.append(1, fit.surv_prob), np.append(0, fit.surv_prob_se)
    return np.append(0, distinct), survival[passed], error[passed]


def kaplan_meier(times: Array, censored: Array) -> tuple[Array, Array]:
    """The times from 0 on, and the share without an event just after each."""
    return _curve(times, censored)[:2]


def survival_band(times: Array, censored: Array) -> tuple[Array, Array]:
    """That share's pointwise 95% limits, from Greenwood's variance on the log–log scale."""
    _, survival, error = _curve(times, censored)
    with np.errstate(all="ignore"):
        margin = Z * error / (survival * -np.log(survival))
        return survival ** np.exp(margin), survival ** np.exp(-margin)


def _outranked(when: Array, ranks: Array, counted: Array) -> Array:
    """How many counted rows come before each row with a lower rank, where a tie is a half.

    A pair is counted at the highest bit in which its `when` differs, so that no pair is formed.
    """
    total, size = np.zeros(len(when)), ranks.max() + 1
    for bit in range(int(when.max()).bit_length()):
        late, floor = (when >> bit) % 2 == 1, (when >> (bit + 1)) * size
        early, own = np.sort((floor + ranks)[counted & ~late]), (floor + ranks)[late]
        middle = (early.searchsorted(own, "left") + early.searchsorted(own, "right")) / 2
        total[late] += middle - early.searchsorted(floor[late])
    return total


def concordance(times: Array, censored: Array, risk: Array, strata: Array) -> tuple[float, float]:
    """Harrell's, over pairs within a stratum, and its infinitesimal jackknife error.

    A tie in risk counts half. Two events at one time are not compared.
    """
    agreeing, pairs = np.zeros((2, len(times)))
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        event, own = ~censored[rows], np.unique(risk[rows], return_inverse=True)[1]
        when = 2 * np.unique(times[rows], return_inverse=True)[1] + ~event
        for total, ranks in ((agreeing, own), (pairs, 0 * own)):
            outlived = _outranked(when.max() - when, ranks, np.ones(len(rows), dtype=bool))
            total[rows] = event * outlived + _outranked(when, ranks.max() - ranks, event)
    pairs *= 2  # with one risk for all, every pair was a tie
    if not pairs.any():
        return np.nan, np.nan
    value = agreeing.sum() / pairs.sum()
    return float(value), float(2 * np.linalg.norm(agreeing - value * pairs) / pairs.sum())


def pseudo_values(times: Array, censored: Array, weight: Array, horizon: float) -> Array:
    """(2, n): for survival at `horizon`, and for the mean time up to it.

    Their weighted mean is the weighted Kaplan–Meier estimate, and each departs from it by its
    row's influence. So a censored outcome can be averaged and regressed like any other, and
    without weights the variance of the mean is Greenwood's.
    """
    distinct, place = np.unique(np.minimum(times, horizon), return_inverse=True)
    ended = ~censored & (times <= horizon)
    events, at_risk = (
        np.bincount(place, weight * ended),
        np.bincount(place, weight)[::-1].cumsum()[::-1],
    )
    survival = np.cumprod(np.maximum(1 - events / at_risk, 0))
    area_after = (survival * np.diff(distinct, append=horizon))[::-1].cumsum()[::-1]
    estimates = np.array([[survival[-1]], [distinct[0] + area_after[0]]])
    # How far each estimate falls if the hazard at each time rises.
    left = np.where(survival > 1e-12, at_risk - events, np.inf)
    slopes = np.stack([survival[-1] / left, area_after / left])
    influence = (slopes * events / at_risk).cumsum(axis=1)[:, place] - slopes[:, place] * ended
    return estimates + weight.sum() * influence
