"""The Kaplan–Meier curve, and concordance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from latentia.numerics.chunks import chunks

Array = NDArray[Any]

Z = float(ndtri(0.975))
"""Standard errors on either side of a 95% interval."""


def _life_table(times: Array, censored: Array) -> tuple[Array, ...]:
    """From time 0 on: each time, its events, the number at risk, and the share without one."""
    distinct, place, counts = np.unique(times, return_inverse=True, return_counts=True)
    events, at_risk = np.bincount(place, ~censored), counts[::-1].cumsum()[::-1]
    events, at_risk = np.append(0, events), np.append(1, at_risk)
    return np.append(0, distinct), events, at_risk, np.cumprod(1 - events / at_risk)


def kaplan_meier(times: Array, censored: Array) -> tuple[Array, Array]:
    """The times from 0 on, and the share without an event just after each."""
    steps, _, _, free = _life_table(times, censored)
    return steps, free


def survival_band(times: Array, censored: Array) -> tuple[Array, Array]:
    """That share's pointwise 95% limits, from Greenwood's variance on the log–log scale."""
    _, events, at_risk, free = _life_table(times, censored)
    with np.errstate(all="ignore"):
        error = np.sqrt(np.cumsum(events / at_risk / (at_risk - events))) / -np.log(free)
        return free ** np.exp(Z * error), free ** np.exp(-Z * error)


def concordance(times: Array, censored: Array, risk: Array, strata: Array) -> tuple[float, float]:
    """Harrell's, over pairs within a stratum, and its infinitesimal jackknife error.

    A tie in risk counts half. Two events at one time are not compared.
    """
    agreeing, pairs = np.zeros((2, len(times)))
    for stratum in np.unique(strata):
        rows = np.flatnonzero(strata == stratum)
        time, later, own = times[rows], censored[rows], risk[rows]
        events = np.flatnonzero(~later)
        for part in chunks(len(events), len(time)):
            first = events[part, None]
            outlived = (time > time[first]) | ((time == time[first]) & later)
            agrees = outlived * (1 + np.sign(own[first] - own)) / 2
            for total, counts in ((agreeing, agrees), (pairs, outlived)):
                total[rows] += counts.sum(axis=0)
                total[rows[events[part]]] += counts.sum(axis=1)
    if not pairs.any():
        return np.nan, np.nan
    value = agreeing.sum() / pairs.sum()
    return float(value), float(2 * np.linalg.norm(agreeing - value * pairs) / pairs.sum())
