"""Condition a mixture of normals on each row's observed cells.

With r a row less a component's mean and 0 in its gaps m, P the precision matrix and u = P·r, the
gaps have the mean μ_m − P_mm⁻¹·u_m and the covariance P_mm⁻¹. The observed cells have the log
density ½·(log|P| − log|P_mm| − r·u + u_m·P_mm⁻¹·u_m). So a row costs d² plus the cube of its gaps.
"""

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import kernel, subroutine


@subroutine
def _nearest(distances: Array, found: Array) -> None:
    """The positions of the smallest, in order."""
    count = 0
    for k in range(len(distances)):
        if count < len(found) or distances[k] < distances[found[count - 1]]:
            count = min(count + 1, len(found))
            place = count - 1
            while place and distances[k] < distances[found[place - 1]]:
                found[place] = found[place - 1]
                place -= 1
            found[place] = k


@subroutine
def _cholesky(precision: Array, gaps: Array, m: int, lower: Array) -> float:
    """Of P_mm, with reciprocals on the diagonal. Returns half its log determinant."""
    half_log, product = 0.0, 1.0
    for a in range(m):
        for b in range(a + 1):
            total = precision[gaps[a], gaps[b]]
            for c in range(b):
                total -= lower[a, c] * lower[b, c]
            lower[a, b] = total * lower[b, b] if b < a else 1 / np.sqrt(max(total, 1e-9))
        product *= lower[a, a]
        if not 1e-100 < product < 1e100:
            half_log, product = half_log - np.log(product), 1.0
    return half_log - np.log(product)


@subroutine
def _solve(lower: Array, m: int, values: Array) -> float:
    """`values` become P_mm⁻¹·values. Returns their quadratic form."""
    form = 0.0
    for a in range(m):
        total = values[a]
        for c in range(a):
            total -= lower[a, c] * values[c]
        values[a] = total * lower[a, a]
        form += values[a] ** 2
    for a in range(m - 1, -1, -1):
        values[a] *= lower[a, a]
        for c in range(a):
            values[c] -= lower[a, c] * values[a]
    return form


@subroutine
def _quadratic(precision: Array, centred: Array, product: Array) -> float:
    form = 0.0
    for a in range(len(centred)):
        total = 0.0
        for b in range(len(centred)):
            total += precision[a, b] * centred[b]
        product[a] = total
        form += total * centred[a]
    return form


@kernel
def condition(
    x: Array,
    distances: Array,
    n_candidates: int,
    means: Array,
    precisions: Array,
    log_weights: Array,
    moments: Array,
) -> Array:
    """The rows with their gaps' means, over the components at the least `distances` (n, k).

    `log_weights` include ½·log|P|. Unless it is empty, `moments` (k, d + 1, d + 1) gains the
    expected outer product of (row, 1) in each row's likeliest component.
    """
    n, d = x.shape
    filled, gaps, lower = x.copy(), np.empty(d, np.intp), np.empty((d, d))
    candidates, logs = np.empty(n_candidates, np.intp), np.empty(n_candidates)
    shifts, centred, product, row = (
        np.empty((n_candidates, d)),
        np.empty(d),
        np.empty(d),
        np.ones(d + 1),
    )
    for i in range(n):
        m = 0
        for a in range(d):
            if np.isnan(x[i, a]):
                gaps[m], m = a, m + 1
        _nearest(distances[i], candidates)

        best = 0
        for c, k in enumerate(candidates):
            for a in range(d):
                centred[a] = x[i, a] - means[k, a]
            for a in range(m):
                centred[gaps[a]] = 0
            form = _quadratic(precisions[k], centred, product)
            half_log = _cholesky(precisions[k], gaps, m, lower)
            for a in range(m):
                shifts[c, a] = product[gaps[a]]
            logs[c] = log_weights[k] - half_log - (form - _solve(lower, m, shifts[c])) / 2
            best = c if logs[c] > logs[best] else best

        top, total = logs[best], 0.0
        for c in range(n_candidates):
            logs[c] = np.exp(logs[c] - top)
            total += logs[c]
        for a in range(m):
            mean = 0.0
            for c, k in enumerate(candidates):
                mean += logs[c] * (means[k, gaps[a]] - shifts[c, a])
            filled[i, gaps[a]] = mean / total

        if len(moments):
            k = candidates[best]
            for a in range(d):
                row[a] = x[i, a]
            for a in range(m):
                row[gaps[a]] = means[k, gaps[a]] - shifts[best, a]
            for a in range(d + 1):
                for b in range(d + 1):
                    moments[k, a, b] += row[a] * row[b]
            if best != n_candidates - 1:
                _cholesky(precisions[k], gaps, m, lower)
            for a in range(m):
                for b in range(m):
                    product[b] = a == b
                _solve(lower, m, product)
                for b in range(m):
                    moments[k, gaps[a], gaps[b]] += product[b]
    return filled
