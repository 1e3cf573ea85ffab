"""Compiled steps of the categorical likelihood. The code −1 is a missing cell."""

import math

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import kernel
from latentia.numerics.truncated_moments import moments_below

_FLOOR, _CAP = np.array([[0, np.inf], [-np.inf, np.inf]])  # looked up, as a branch would be a guess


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
    """The winner is at the top, and its rivals are below."""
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


@kernel
def utility_moments(
    codes: Array, widths: Array, mean: Array, nodes: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """Means, variances and log probabilities. A helper for each cell would cost a third more."""
    centre, variance, log_mass = mean.copy(), np.ones(mean.shape), np.zeros(codes.shape)
    count, ends = len(nodes), widths.cumsum()
    mass, at_nodes = np.empty(count), np.empty((widths.max(), 2, count))
    reach = math.sqrt(count + 1)  # more nodes cover more tail
    for i, j in np.ndindex(codes.shape):
        first, winner, top = ends[j] - widths[j], codes[i, j] - 1, 0.0
        for k in range(first, ends[j] if codes[i, j] == 0 else first):
            shift, variance[i, k], log_below = moments_below(-mean[i, k])
            centre[i, k] += shift
            log_mass[i, j] += log_below
        if winner < 0:
            continue

        # Quadrature over the winner's value t > 0, above its rivals.
        for k in range(first, ends[j]):
            top = max(top, mean[i, k])
        low = max((mean[i, first + winner] + top) / 2 - reach, 0.0)
        half, largest, total = (top + reach - low) / 2, -np.inf, 0.0
        for node in range(count):
            shift = low + half * (1 + nodes[node]) - mean[i, first + winner]
            at_nodes[winner, 0, node], at_nodes[winner, 1, node] = shift, shift * shift
            mass[node] = -shift * shift / 2
        for k in range(widths[j]):
            for node in range(count if k != winner else 0):
                t = low + half * (1 + nodes[node])
                shift, spread, log_below = moments_below(t - mean[i, first + k])
                at_nodes[k, 0, node], at_nodes[k, 1, node] = shift, spread + shift * shift
                mass[node] += log_below
        for node in range(count):
            largest = max(largest, mass[node])
        for node in range(count):
            mass[node] = weights[node] * math.exp(mass[node] - largest)
            total += mass[node]
        for k in range(widths[j]):
            shift, square = 0.0, 0.0
            for node in range(count):
                shift += mass[node] * at_nodes[k, 0, node]
                square += mass[node] * at_nodes[k, 1, node]
            centre[i, first + k] += shift / total
            variance[i, first + k] = max(square / total - (shift / total) ** 2, 0.0)
        log_mass[i, j] = largest + math.log(total * half / math.sqrt(2 * math.pi))
    return centre, variance, log_mass
