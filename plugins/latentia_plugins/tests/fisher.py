"""Fisher's exact test."""

import numpy as np
from scipy.special import gammaln

from latentia.contracts import Array, Cells, TwoSampleTest
from latentia_plugins.tests.tally import tally


class Fisher(TwoSampleTest):
    """With more than two labels, each is tested against the rest, under Bonferroni's correction."""

    name = "fisher"
    summary = "Two groups of labels, exactly"
    takes = "labels"

    def p_values(self, cells: Cells, first: Array, second: Array) -> Array:
        result = np.ones((cells.values.shape[1], first.shape[1]))
        for row, values in zip(result, cells.values.T, strict=True):
            a, b = (counts.round().astype(np.int64) for counts in tally(values, first, second))
            present = (a + b > 0).sum(axis=0)
            for level in range(len(a) if len(a) > 2 else len(a) - 1):
                p = _two_by_two(a[level], a[level] + b[level], a.sum(axis=0), b.sum(axis=0))
                np.minimum(row, p * np.where(present > 2, present, 1), out=row)
        return result


def _two_by_two(found: Array, hits: Array, m: Array, n: Array) -> Array:
    """The chance of tables no likelier than that with `found` of the `hits` in the first group."""
    sizes = [int(part.max()) + 1 for part in (found, hits, m, n)]
    keys, inverse = np.unique(np.ravel_multi_index((found, hits, m, n), sizes), return_inverse=True)
    found, hits, m, n = np.unravel_index(keys[:, None], sizes)
    log_factorial = gammaln(np.arange(sum(sizes)) + 1.0)
    low, high = np.maximum(hits - n, 0), np.minimum(hits, m)
    steps = low + np.arange((high - low).max() + 1)
    k = np.minimum(steps, high)
    logs = -sum(log_factorial[cell] for cell in (k, m - k, hits - k, n - hits + k))
    mass = np.exp(logs - np.max(logs, axis=1, keepdims=True)) * (steps <= high)
    rarer = mass <= np.take_along_axis(mass, found - low, axis=1) * (1 + 1e-7)
    return ((mass * rarer).sum(axis=1) / mass.sum(axis=1))[inverse]
