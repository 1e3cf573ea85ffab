"""Welch's t test."""

import numpy as np
from scipy.special import stdtr

from latentia.contracts import Array, Cells, TwoSampleTest


class Welch(TwoSampleTest):
    name = "welch"
    summary = "Two groups of numbers, by means, with unequal variances"

    def p_values(self, cells: Cells, first: Array, second: Array) -> Array:
        seen = ~np.isnan(cells.values.T)
        x = np.nan_to_num(cells.values.T)
        x = seen * (
            x - x.sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
        )
        x /= np.maximum(np.abs(x).max(axis=1, keepdims=True), np.finfo(float).tiny)
        with np.errstate(all="ignore"):
            sizes = np.array([seen @ weights for weights in (first, second)])
            means = np.array([x @ first, x @ second]) / sizes
            errors = (np.array([x**2 @ first, x**2 @ second]) / sizes - means**2) / (sizes - 1)
            variance = errors.sum(axis=0)
            freedom = variance**2 / (errors**2 / (sizes - 1)).sum(axis=0)
            p = 2 * stdtr(freedom, -np.abs(means[0] - means[1]) / np.sqrt(variance))
        return np.where((sizes.min(axis=0) > 1) & (variance > 1e-15), p, 1.0)
