"""Compiled steps of the categorical likelihood. The code −1 is a missing cell."""

import math
from typing import Any

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import inlined, kernel
from latentia.numerics.lanes import LANES, load, maximum, store, total, zeros
from latentia.numerics.truncated_moments import lanes_below, standard_moments

_FLOOR, _CAP = np.array([[0, np.inf], [-np.inf, np.inf]])  # a lookup avoids mispredicted branches


@kernel
def winners(codes: Array, widths: Array, latent: Array, mean: Array) -> tuple[Array, Array, Array]:
    """The ends and the mean of each cell's largest value: 0 for the first label, ∞ for a gap."""
    lower, upper, centre = np.empty(codes.shape), np.empty(codes.shape), np.empty(codes.shape)
    for i in range(codes.shape[0]):
        first = np.uintp(0)
        for j in range(codes.shape[1]):
            code, rival = codes[i, j], 0.0
            for k in range(widths[j]):
                rival = max(rival, latent[i, first + np.uintp(k)] * (k + 1 != code))
            lower[i, j] = rival * (code > 0) + _FLOOR[np.uintp(code < 0)]
            upper[i, j] = _FLOOR[np.uintp(code != 0)]
            centre[i, j] = mean[i, first + np.uintp(max(code - 1, 0))]
            first += np.uintp(widths[j])
    return lower, upper, centre


@kernel
def ends_below(codes: Array, widths: Array, top: Array) -> tuple[Array, Array]:
    """Each latent value's interval: the observed label's equals `top`, and the others are below."""
    shape = len(codes), widths.sum()
    lower, upper = np.empty(shape), np.empty(shape)
    column, label, first = np.empty(shape[1], np.uintp), np.empty(shape[1], np.int32), 0
    for j in range(len(widths)):
        for k in range(widths[j]):
            column[first + k], label[first + k] = j, k + 1
        first += widths[j]
    for i in range(shape[0]):
        for k in range(shape[1]):
            upper[i, k] = top[i, column[k]]
            lower[i, k] = min(upper[i, k], _CAP[np.uintp(codes[i, column[k]] == label[k])])
    return lower, upper


@inlined
def _exp(x: Any) -> Any:
    """exp of lanes that are at most 0, accurate to 10⁻¹¹. Values below −40 count as −40."""
    small, result = maximum(x, -40.0) * (1 / 128), zeros() + 1
    for term in range(10, 0, -1):
        result = 1 + result * (small * (1 / term))
    for _ in range(7):
        result = result * result
    return result


@kernel
def utility_moments(
    codes: Array, widths: Array, mean: Array, nodes: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """Means, variances and log probabilities. The nodes come in whole sets of lanes."""
    centre, variance, log_mass = mean.copy(), np.ones(mean.shape), np.zeros(codes.shape)
    count, ends, widest = len(nodes), np.empty(len(widths), np.int64), 0
    for j in range(len(widths)):  # numba is slow to compile cumsum and max
        ends[j], widest = widths[j] + (ends[j - 1] if j else 0), max(widest, widths[j])
    mass, at_nodes = np.empty(count), np.empty((widest, 2, count))
    reach = math.sqrt(count + 1)  # more nodes cover more tail
    for i, j in np.ndindex(codes.shape):
        first, winner, top = ends[j] - widths[j], codes[i, j] - 1, 0.0
        for k in range(first, ends[j] if codes[i, j] == 0 else first):
            shift, variance[i, k], log_below = standard_moments(-np.inf, -mean[i, k])
            centre[i, k] += shift
            log_mass[i, j] += log_below
        if winner < 0:
            continue

        # Quadrature over the winner's value t > 0, above its rivals.
        for k in range(first, ends[j]):
            top = max(top, mean[i, k])
        low = max((mean[i, first + winner] + top) / 2 - reach, 0.0)
        half, largest, whole = (top + reach - low) / 2, -np.inf, zeros()
        for node in range(0, count, LANES):
            t = low + half * (1 + load(nodes, node))
            own = t - mean[i, first + winner]
            store(at_nodes, (winner, 0, node), own)
            store(at_nodes, (winner, 1, node), own * own)
            logs = own * own * -0.5
            for rival in range(widths[j] - 1):
                k = rival + int(rival >= winner)
                gap = t - mean[i, first + k]
                log_rival, ratio = lanes_below(gap)
                store(at_nodes, (k, 0, node), 0.0 - ratio)
                store(at_nodes, (k, 1, node), 1 - ratio * gap)
                logs = logs + log_rival
            store(mass, node, logs)
        for node in range(count):
            largest = max(largest, mass[node])
        for node in range(0, count, LANES):
            store(mass, node, load(weights, node) * _exp(load(mass, node) - largest))
            whole = whole + load(mass, node)
        size = total(whole)
        for k in range(widths[j]):
            shifts = squares = zeros()
            for node in range(0, count, LANES):
                shifts = shifts + load(mass, node) * load(at_nodes, (k, 0, node))
                squares = squares + load(mass, node) * load(at_nodes, (k, 1, node))
            shift = total(shifts) / size
            centre[i, first + k] += shift
            variance[i, first + k] = max(total(squares) / size - shift * shift, 0.0)
        log_mass[i, j] = largest + math.log(size * half / math.sqrt(2 * math.pi))
    return centre, variance, log_mass
