"""Draws of a truncated normal by inversion, however far out or narrow the interval is.

Φ and its inverse come from Taylor series around tabled knots, good to about 10⁻¹². In short loops
without branches, which the compiler vectorises, that is twice as quick as rejection.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from latentia.numerics.jit import kernel
from latentia.numerics.truncated_moments import mills

Array = NDArray[Any]

_REACH, _KNOTS_A_UNIT = 9.5, 256
_FAR = 5.0  # an interval beyond this has so little mass that the table's end would matter
_KNOTS = np.arange(-_REACH, _REACH + 0.001, 1 / _KNOTS_A_UNIT)
_CDF = np.column_stack([ndtr(_KNOTS), np.exp(-(_KNOTS**2) / 2) / math.sqrt(2 * math.pi)])

# A share's knot is named by the leading bits of its float: 64 knots for each power of two.
_LEAST_SHARE, _DROPPED_BITS = 2.0**-70, 46
_FIRST, _LAST = np.array([_LEAST_SHARE, 0.5]).view(np.int64) >> _DROPPED_BITS
_SHARES = ((2 * np.arange(_FIRST, _LAST + 1) + 1) << (_DROPPED_BITS - 1)).view(float)
_POINTS = ndtri(_SHARES)
_INVERSE = np.column_stack([_SHARES, _POINTS, np.exp(_POINTS**2 / 2) * math.sqrt(2 * math.pi)])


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
    knot = np.uint64((np.float64(share).view(np.int64) >> _DROPPED_BITS) - _FIRST)
    x, h = _INVERSE[knot, 1], (share - _INVERSE[knot, 0]) * _INVERSE[knot, 2]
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
    """Arrays are (n, d). `sd` may have one row that serves for all."""
    low, high = _standardised(lower, upper, mean, sd)
    return _drawn(lower, upper, mean, sd, low, high, rng.random(len(low) + 1))


@kernel
def _standardised(lower: Array, upper: Array, mean: Array, sd: Array) -> tuple[Array, Array]:
    """The ends of the intervals that are more than a point."""
    low, high, count = np.empty(mean.size), np.empty(mean.size), np.uint64(0)
    for i in range(mean.shape[0]):
        row = np.uint64(min(i, len(sd) - 1))
        for j in range(mean.shape[1]):
            shrink = 1 / sd[row, j]
            low[count] = (lower[i, j] - mean[i, j]) * shrink
            high[count] = (upper[i, j] - mean[i, j]) * shrink
            count += np.uint64(lower[i, j] != upper[i, j])
    return low[:count], high[:count]


@kernel
def _invert(low: Array, high: Array, uniform: Array) -> Array:
    """With one spare entry. An interval on the right is mirrored, as Φ is precise on the left."""
    x = np.zeros(len(uniform))
    for i in range(len(low)):
        below = _cdf(min(low[i], -high[i]))
        x[i] = below + (1 - uniform[i]) * (_cdf(min(high[i], -low[i])) - below)
    for i in range(len(low)):
        x[i] = _inverse_cdf(x[i]) * (-1.0 if -low[i] < high[i] else 1.0)
    for i in range(len(low)):
        if not low[i] < _FAR:
            x[i] = _in_tail(low[i], high[i], uniform[i])
        elif not high[i] > -_FAR:
            x[i] = -_in_tail(-high[i], -low[i], uniform[i])
    return x


@kernel
def _drawn(
    lower: Array, upper: Array, mean: Array, sd: Array, low: Array, high: Array, uniform: Array
) -> Array:
    x, result, count = _invert(low, high, uniform), np.empty(mean.shape), np.uint64(0)
    for i in range(mean.shape[0]):
        row = np.uint64(min(i, len(sd) - 1))
        for j in range(mean.shape[1]):
            value = mean[i, j] + sd[row, j] * x[count]
            result[i, j] = min(max(value, lower[i, j]), upper[i, j])
            count += np.uint64(lower[i, j] != upper[i, j])
    return result
