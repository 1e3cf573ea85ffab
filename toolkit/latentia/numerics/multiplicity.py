"""Adjusted p-values. NaN is no test, and stays NaN."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import false_discovery_control

Array = NDArray[np.float64]


def benjamini_hochberg(p: Array) -> Array:
    adjusted, tested = np.full(np.shape(p), np.nan), ~np.isnan(p)
    adjusted[tested] = false_discovery_control(p[tested]) if tested.any() else []
    return adjusted


def holm(p: Array) -> Array:
    # statsmodels' version always runs the garbage collector, which takes over 0.1 s a call.
    adjusted, order = np.full(len(p), np.nan), np.argsort(p)[: (~np.isnan(p)).sum()]
    adjusted[order] = np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)
