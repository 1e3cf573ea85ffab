"""The Kaplan–Meier curve, and concordance."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.numerics.chunks import chunks

Array = NDArray[Any]


def kaplan_meier(times: Array, censored: Array) -> tuple[Array, Array]:
    """The times from 0 on, and the share without an event just after each."""
    distinct, place, counts = np.unique(times, return_inverse=True, return_counts=True)
    hazard = np.bincount(place, ~censored) / counts[::-1].cumsum()[::-1]
    return np.append(0, distinct), np.append(1, np.cumprod(1 - hazard))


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
