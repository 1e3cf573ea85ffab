"""Draws of a truncated normal by inversion, however far out or narrow the interval is.

Φ and its inverse come from Taylor series around tabled knots, good to about 10⁻¹². In short loops
without branches, which the compiler vectorises, that is quicker than rejection.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from latentia.numerics.jit import kernel
from latentia.numerics.truncated_moments import mills
from latentia.numerics.uniforms import seed_from, uniform

Array = NDArray[Any]

_REACH, _KNOTS_A_UNIT = 9.5, 256
_FAR = 5.0  # an interval beyond this has so little mass that the table's end would matter
_CELLS_A_PASS = 1024  # stay in the cache from one loop to the next
_KNOTS = np.arange(-_REACH, _REACH + 0.001, 1 / _KNOTS_A_UNIT)
_CDF = np.column_stack([ndtr(_KNOTS), np.exp(-(_KNOTS**2) / 2) / math.sqrt(2 * math.pi)])

# The leading bits of a probability's float index its knot: 64 knots for each power of two.
_LEAST_SHARE, _DROPPED_BITS = 2.0**-70, 46
_FIRST, _LAST = np.array([_LEAST_SHARE, 0.5]).view(np.int64) >> _DROPPED_BITS
_SHARES = ((2 * np.arange(_FIRST, _LAST + 1) + 1) << (_DROPPED_BITS - 1)).view(float)
_POINTS = ndtri(_SHARES)
_INVERSE = np.column_stack([_POINTS, np.exp(_POINTS**2 / 2) * math.sqrt(2 * math.pi)])


@kernel
def _cdf(x: float) -> float:
    x = min(x, _REACH) if x > -_REACH else -_REACH  # NaN, too, must find a knot
    knot = np.uint64((x + _REACH) * _KNOTS_A_UNIT + 0.5)
    at = knot * (1 / _KNOTS_A_UNIT) - _REACH
    h, square = x - at, at * at
    series = 1 + h * (-at / 2 + h * ((square - 1) * (1 / 6) + h * at * (3 - square) * (1 / 24)))
    return _CDF[knot, 0] + _CDF[knot, 1] * h * series


@kernel
def _inverse_cdf(p: float) -> float:
    share = max(min(p, 1 - p), _LEAST_SHARE)
    bits = np.float64(share).view(np.int64) >> _DROPPED_BITS
    knot, at = np.uint64(bits - _FIRST), np.int64((2 * bits + 1) << (_DROPPED_BITS - 1))
    x, h = _INVERSE[knot, 0], (share - at.view(np.float64)) * _INVERSE[knot, 1]
    square = x * x
    last = x * (7 / 24 + square / 4) + h * (7 / 120 + square * (23 / 60 + square * (1 / 5)))
    step = h * (1 + h * (x / 2 + h * (1 / 6 + square * (1 / 3) + h * last)))
    return math.copysign(x + step, p - 0.5)


@kernel
def _in_tail(near: float, far: float, share: float) -> float:
    """The point that leaves this share of the interval behind it, by Newton's method on logs."""
    if not near < far:  # a point, or NaN
        return near
    edge = mills(near)
    beyond = math.exp(-(far - near) * (far + near) / 2) * mills(far) / edge
    target, step = math.log1p(-share * (1 - beyond)), 0.0
    for _ in range(6):
        ratio = mills(near + step)
        step += (math.log(ratio / edge) - step * (near + step / 2) - target) * ratio
    return near + step


def draw_between(
    lower: Array, upper: Array, mean: Array, sd: Array, rng: np.random.Generator
) -> Array:
    """C arrays (n, d). `sd` may have one row, or one entry, that serves for all."""
    return quantiles_between(lower, upper, mean, sd, seed_from(rng))


def quantiles_between(lower: Array, upper: Array, mean: Array, sd: Array, seed: int) -> Array:
    """Cell i is the quantile `uniform(seed, i)`, counted from the end with the smaller tail."""
    found = _quantiles(lower.ravel(), upper.ravel(), mean.ravel(), sd.ravel(), seed)
    return found.reshape(mean.shape)


@kernel
def _quantiles(lower: Array, upper: Array, mean: Array, sd: Array, seed: int) -> Array:
    """The same for vectors. `sd` is recycled to the length of the others."""
    result, repeated = np.empty(len(mean)), np.empty(min(len(mean), len(sd) + _CELLS_A_PASS))
    place = 0
    for i in range(len(repeated)):
        repeated[i], place = sd[place], place + 1 if place + 1 < len(sd) else 0
    for first in range(0, len(mean), _CELLS_A_PASS):
        part, unit = slice(first, first + _CELLS_A_PASS), repeated[first % len(sd) :]
        _fill(result[part], lower[part], upper[part], mean[part], unit, seed, first)
    return result


@kernel
def _fill(
    x: Array, lower: Array, upper: Array, mean: Array, sd: Array, seed: int, first: int
) -> None:
    """Write quantiles into x. An interval on the right is mirrored, as Φ is precise on the left."""
    any_closed = any_far = False
    for i in range(len(x)):
        any_closed |= (lower[i] > -np.inf) & (upper[i] < np.inf) & (lower[i] != upper[i])
    for i in range(len(x)):
        shrink = 1 / sd[i]
        low, high = (lower[i] - mean[i]) * shrink, (upper[i] - mean[i]) * shrink
        below = _cdf(min(low, -high)) if any_closed else 0.0
        x[i] = below + uniform(seed, first + i) * (_cdf(min(high, -low)) - below)
        any_far |= (min(high, -low) < -_FAR) & (lower[i] != upper[i])
    for i in range(len(x)):
        mirror = -1.0 if mean[i] - lower[i] < upper[i] - mean[i] else 1.0
        x[i] = min(max(mean[i] + sd[i] * mirror * _inverse_cdf(x[i]), lower[i]), upper[i])
    for i in range(len(x) if any_far else 0):
        low, high = (lower[i] - mean[i]) / sd[i], (upper[i] - mean[i]) / sd[i]
        if min(high, -low) < -_FAR:
            step = _in_tail(max(low, -high), max(high, -low), 1 - uniform(seed, first + i))
            x[i] = min(max(mean[i] + sd[i] * math.copysign(step, low), lower[i]), upper[i])
