"""Compiled steps of the ordinal likelihood. The code −1 is a missing cell."""

import math

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import kernel
from latentia.numerics.truncated_moments import standard_moments
from latentia.numerics.uniforms import uniform

_TRIES = 3


@kernel
def ends_of(codes: Array, cuts: Array) -> tuple[Array, Array]:
    lower, upper = np.empty(codes.shape), np.empty(codes.shape)
    for i in range(codes.shape[0]):
        for j in range(codes.shape[1]):
            code = codes[i, j]
            lower[i, j] = cuts[j, np.uintp(max(code, 0))]
            upper[i, j] = cuts[j, np.uintp(code + 1 + (code < 0) * (cuts.shape[1] - 1))]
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
    rss = n * low * low + width * (width * uu + 2 * low * u) - 2 * (low * m + width * um)
    return n * math.log(width) - width - rss / 2


@kernel
def _frames(cuts: Array) -> tuple[Array, Array]:
    """Each level's lower end and width. The first level is left as it is, and so are gaps."""
    low, width = np.zeros(cuts.shape), np.ones(cuts.shape)
    for j in range(cuts.shape[0]):
        for level in range(1, cuts.shape[1] - 1):
            low[j, level] = cuts[j, level]
            if cuts[j, level + 1] < np.inf:
                width[j, level] = cuts[j, level + 1] - cuts[j, level]
    return low, width


@kernel
def move_cuts(
    codes: Array, old_cuts: Array, latent: Array, mean: Array, seed: int
) -> tuple[Array, Array]:
    """Metropolis steps on the cuts, in which the latent values stretch with their level.

    As in Cowles' step, no latent value is in a cut's way, so steps are of order 1/√n, not 1/n.
    A few sums for each level are all that a step needs.
    """
    cuts, moved, used = old_cuts.copy(), np.empty(codes.shape), 0
    sums, (lows, widths) = np.zeros((cuts.shape[0], cuts.shape[1], 5)), _frames(cuts)
    for i in range(codes.shape[0]):
        for j in range(codes.shape[1]):
            level, m = np.uintp(max(codes[i, j], 0)), mean[i, j]
            u = moved[i, j] = (latent[i, j] - lows[j, level]) / widths[j, level]
            sums[j, level, 0] += 1
            sums[j, level, 1] += u
            sums[j, level, 2] += u * u
            sums[j, level, 3] += m
            sums[j, level, 4] += u * m
    for j in range(cuts.shape[0]):
        for cut in range(2, cuts.shape[1] - 1):
            if cuts[j, cut] == np.inf:
                break
            below, above = sums[j, cut - 1], sums[j, cut]
            low, high = cuts[j, cut - 1], cuts[j, cut + 1]
            for _ in range(_TRIES):
                old, used = cuts[j, cut], used + 2
                new = old + (uniform(seed, used - 1) - 0.5) * 5 / math.sqrt(2 + below[0] + above[0])
                if low < new < high:
                    gain = _log_density(below, low, new) + _log_density(above, new, high)
                    gain -= _log_density(below, low, old) + _log_density(above, old, high)
                    if gain > math.log(uniform(seed, used)):
                        cuts[j, cut] = new
    lows, widths = _frames(cuts)
    for i in range(codes.shape[0]):
        for j in range(codes.shape[1]):
            level = np.uintp(max(codes[i, j], 0))
            moved[i, j] = lows[j, level] + moved[i, j] * widths[j, level]
    return cuts, moved
