"""Compiled steps of the categorical likelihood. The code −1 is a missing cell."""

import math

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import kernel
from latentia.numerics.truncated_moments import moments_below


@kernel
def winners(codes: Array, widths: Array, latent: Array, mean: Array) -> tuple[Array, Array, Array]:
    """The ends and the mean of each cell's largest value: 0 for the first label, ∞ for a gap."""
    lower, upper, centre = np.empty(codes.shape), np.empty(codes.shape), np.empty(codes.shape)
    for i in range(codes.shape[0]):
        first = 0
        for j in range(codes.shape[1]):
            code, rival = codes[i, j], 0.0
            for k in range(widths[j]):
                rival = max(rival, latent[i, first + k] * (k + 1 != code))
            lower[i, j] = rival * (code > 0) + (np.inf if code < 0 else 0.0)
            upper[i, j] = np.inf if code else 0.0
            centre[i, j] = mean[i, first + max(code - 1, 0)]
            first += widths[j]
    return lower, upper, centre


@kernel
def ends_below(codes: Array, widths: Array, top: Array) -> tuple[Array, Array]:
    """The winner is at the top, and its rivals are below."""
    shape = len(codes), widths.sum()
    lower, upper = np.empty(shape), np.empty(shape)
    for i in range(codes.shape[0]):
        first = 0
        for j in range(codes.shape[1]):
            for k in range(widths[j]):
                upper[i, first + k] = top[i, j]
                lower[i, first + k] = top[i, j] if k + 1 == codes[i, j] else -np.inf
            first += widths[j]
    return lower, upper


@kernel
def utility_moments(
    codes: Array, widths: Array, mean: Array, nodes: Array, weights: Array
) -> tuple[Array, Array, Array]:
    """Means, variances and log probabilities."""
    centre, variance, log_mass = mean.copy(), np.ones(mean.shape), np.zeros(codes.shape)
    at_nodes = np.empty((len(nodes), 2, widths.max()))
    for i in range(codes.shape[0]):
        first = 0
        for j in range(codes.shape[1]):
            code, last = codes[i, j], first + widths[j]
            if code == 0:
                for k in range(first, last):
                    shift, variance[i, k], log_below = moments_below(-mean[i, k])
                    centre[i, k] += shift
                    log_mass[i, j] += log_below
            elif code > 0:
                own, spread = centre[i, first:last], variance[i, first:last]
                log_mass[i, j] = _given_winner(code - 1, own, spread, nodes, weights, at_nodes)
            first = last
    return centre, variance, log_mass


@kernel
def _given_winner(
    winner: int, mean: Array, variance: Array, nodes: Array, weights: Array, at_nodes: Array
) -> float:
    """Quadrature over the winner's value t > 0, above its rivals. Moments change in place."""
    top, reach = max(mean.max(), 0.0), math.sqrt(len(nodes) + 1)  # more nodes cover more tail
    low = max((mean[winner] + top) / 2 - reach, 0.0)
    half, mass = (top + reach - low) / 2, np.empty(len(nodes))
    for node in range(len(nodes)):
        t = low + half * (1 + nodes[node])
        mass[node] = 0
        for k in range(len(mean)):
            shift, spread, log_mass = t - mean[k], 0.0, -((t - mean[k]) ** 2) / 2
            if k != winner:
                shift, spread, log_mass = moments_below(shift)
            at_nodes[node, 0, k], at_nodes[node, 1, k] = shift, spread + shift * shift
            mass[node] += log_mass
    largest, total = mass.max(), 0.0
    for node in range(len(nodes)):
        mass[node] = weights[node] * math.exp(mass[node] - largest)
        total += mass[node]
    for k in range(len(mean)):
        shift, square = 0.0, 0.0
        for node in range(len(nodes)):
            shift += mass[node] * at_nodes[node, 0, k] / total
            square += mass[node] * at_nodes[node, 1, k] / total
        mean[k] += shift
        variance[k] = max(square - shift * shift, 0.0)
    return largest + math.log(total * half / math.sqrt(2 * math.pi))
