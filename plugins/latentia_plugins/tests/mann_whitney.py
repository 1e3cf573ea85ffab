"""The Mann–Whitney rank-sum test."""

from functools import lru_cache
from itertools import accumulate

import numpy as np
from scipy.special import ndtr

from latentia.contracts import Array, Cells, TwoSampleTest

_EXACT_IF_ONE, _EXACT_IF_BOTH = 8, 49  # at most this large: the rules of SciPy and of R


class MannWhitney(TwoSampleTest):
    """Exact for small groups without ties. Otherwise normal, corrected for ties and continuity."""

    name = "mann_whitney"
    summary = "Two groups of numbers, by ranks"

    def p_values(self, cells: Cells, first: Array, second: Array) -> Array:
        from latentia_plugins.tests.rank_kernel import rank_sums

        groups = [np.ascontiguousarray(group, dtype=float) for group in (first, second)]
        columns = np.ascontiguousarray(cells.values.T, dtype=float)
        sums = [rank_sums(v, np.argsort(v)[: (~np.isnan(v)).sum()], *groups) for v in columns]
        return _p_values(*np.hstack(sums)).reshape(len(columns), -1)


def _p_values(m: Array, n: Array, u: Array, cubes: Array) -> Array:
    total, gap = m + n, np.abs(u - m * n / 2)
    ties = cubes - total
    variance = m * n / 12 * (total + 1 - ties / np.maximum(total * (total - 1), 1))
    p = 2 * ndtr(-(gap - 0.5) / np.sqrt(np.maximum(variance, 1e-12)))
    small = (np.minimum(m, n) <= _EXACT_IF_ONE) | (np.maximum(m, n) <= _EXACT_IF_BOTH)
    for r in np.flatnonzero((ties == 0) & small & (m * n > 0)):
        p[r] = 2 * _exact_cdf(*sorted((int(m[r]), int(n[r]))))[round(m[r] * n[r] / 2 - gap[r])]
    return np.minimum(p, 1)


@lru_cache(maxsize=512)
def _exact_cdf(m: int, n: int) -> list[float]:
    """U's generating function is the Gaussian binomial coefficient. Integers keep it exact."""
    ways = [1] + [0] * (m * n)
    for i in range(1, m + 1):
        for u in range(m * n, n + i - 1, -1):
            ways[u] -= ways[u - n - i]
        for u in range(i, m * n + 1):
            ways[u] += ways[u - i]
    total = sum(ways)
    return [count / total for count in accumulate(ways)]
