"""Compiled steps of the ordinal likelihood. The code −1 is a missing cell."""

import math

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import kernel
from latentia.numerics.truncated_moments import standard_moments

_TRIES = 3


@kernel
def ends_of(codes: Array, cuts: Array) -> tuple[Array, Array]:
    lower, upper = np.empty(codes.shape), np.empty(codes.shape)
    for i in range(codes.shape[0]):
        for j in range(codes.shape[1]):
            code = codes[i, j]
            lower[i, j] = cuts[j, code] if code >= 0 else -np.inf
            upper[i, j] = cuts[j, code + 1] if code >= 0 else np.inf
    return lower, upper


@kernel
def cut_derivatives(codes: Array, cuts: Array, mean: Array) -> tuple[Array, Array]:
    """For each column, the log likelihood's gradient in the cuts, and minus its Hessian."""
    slope, curve = np.zeros(cuts.shape), np.zeros((len(cuts), cuts.shape[1], cuts.shape[1]))
    for i in range(codes.shape[0]):
        for j in range(codes.shape[1]):
            code = codes[i, j]
            if code < 0:
                continue
            low, high = cuts[j, code] - mean[i, j], cuts[j, code + 1] - mean[i, j]
            log_scale = standard_moments(low, high)[2] + math.log(2 * math.pi) / 2
            down, up = math.exp(-low * low / 2 - log_scale), math.exp(-high * high / 2 - log_scale)
            slope[j, code] -= down
            slope[j, code + 1] += up
            curve[j, code, code] += down * (down - low) if down else 0.0
            curve[j, code + 1, code + 1] += up * (up + high) if up else 0.0
            curve[j, code, code + 1] -= up * down
            curve[j, code + 1, code] -= up * down
    return slope, curve


@kernel
def _log_density(sums: Array, low: float, high: float) -> float:
    """Of one level's latent values y = low + width · u, with the Jacobian and the gap's prior."""
    n, u, uu, m, um = sums[0], sums[1], sums[2], sums[3], sums[4]
    width = high - low if high < np.inf else 1.0
    misfit = n * low * low + width * (width * uu + 2 * low * u) - 2 * (low * m + width * um)
    return n * math.log(width) - width - misfit / 2


@kernel
def move_cuts(
    codes: Array, cuts: Array, latent: Array, mean: Array, rng: np.random.Generator
) -> None:
    """Metropolis steps on the cuts, in place, in which the latent values stretch with their level.

    As in Cowles' step, no latent value is in a cut's way, so steps are of order 1/√n, not 1/n.
    A few sums for each level are all that a step needs.
    """
    sums = np.zeros((cuts.shape[0], cuts.shape[1], 5))
    for i in range(codes.shape[0]):
        for j in range(codes.shape[1]):
            code = codes[i, j]
            if code > 0:
                low, high = cuts[j, code], cuts[j, code + 1]
                u = latent[i, j] = (latent[i, j] - low) / (high - low if high < np.inf else 1.0)
                sums[j, code, 0] += 1
                sums[j, code, 1] += u
                sums[j, code, 2] += u * u
                sums[j, code, 3] += mean[i, j]
                sums[j, code, 4] += u * mean[i, j]
    for j in range(cuts.shape[0]):
        for cut in range(2, cuts.shape[1] - 1):
            if cuts[j, cut] == np.inf:
                break
            below = sums[j, cut - 1]
            above = sums[j, cut]
            low = cuts[j, cut - 1]
            high = cuts[j, cut + 1]
            for _ in range(_TRIES):
                old = cuts[j, cut]
                new = old + rng.standard_normal() * 1.5 / math.sqrt(2 + below[0] + above[0])
                if low < new < high:
                    gain = _log_density(below, low, new) + _log_density(above, new, high)
                    gain -= _log_density(below, low, old) + _log_density(above, old, high)
                    if gain > -rng.standard_exponential():
                        cuts[j, cut] = new
    for i in range(codes.shape[0]):
        for j in range(codes.shape[1]):
            code = codes[i, j]
            if code > 0:
                low, high = cuts[j, code], cuts[j, code + 1]
                latent[i, j] = low + latent[i, j] * (high - low if high < np.inf else 1.0)
