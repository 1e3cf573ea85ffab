"""Resamples as weights: a column is sorted once, however many resamples there are."""

import numpy as np
from scipy.sparse import csr_array

from latentia.contracts import Array


def tally(values: Array, *weights: Array) -> list[Array]:
    """Each (n, r) array summed over the rows that share a value, lowest value first."""
    rows = np.flatnonzero(~np.isnan(values))
    distinct, place = np.unique(values[rows], return_inverse=True)
    member = csr_array((np.ones(len(rows)), (place, rows)), shape=(len(distinct), len(values)))
    return [member @ each for each in weights]


def running(counts: Array) -> Array:
    """Cumulative sums down the first axis. On wide arrays, NumPy's own is far slower."""
    if counts.shape[1] < 200:
        return counts.cumsum(axis=0)
    sums = counts.copy()
    for row in range(1, len(sums)):
        sums[row] += sums[row - 1]
    return sums
