"""Moments of a truncated normal, however far out or narrow the interval is.

Arrays are (n, d). `sd` may have one row that serves for all.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_ndtr

from latentia.numerics.jit import inlined, kernel
from latentia.numerics.lanes import look_up, maximum, minimum

Array = NDArray[Any]

_ROOT_2, _ROOT_2_PI = math.sqrt(2), math.sqrt(2 * math.pi)
_NARROW, _WIDE = 1e-6, 0.1
_REACH, _KNOTS_A_UNIT = 8, 256
_LEFT_END = -40  # for lanes, which cannot fall back on `mills`
_KNOTS = np.arange(_LEFT_END * _KNOTS_A_UNIT, _REACH * _KNOTS_A_UNIT + 1) / _KNOTS_A_UNIT
_LOG_MASS = log_ndtr(_KNOTS)
_RATIO = np.exp(-(_KNOTS**2) / 2 - _LOG_MASS) / _ROOT_2_PI
"""log Φ and φ/Φ. Their Taylor series from the nearest knot are five times quicker than erfc."""
_WHOLE = 1.5 * 2.0**52  # adding and subtracting this rounds to a whole number


@kernel
def mills(x: float) -> float:
    """Mills' ratio, the upper tail over the density, for x ≥ 0."""
    if x < 25:
        return math.erfc(x / _ROOT_2) * math.exp(x * x / 2) * _ROOT_2_PI / 2
    return 1 / (x + 1 / (x + 2 / (x + 3 / (x + 4 / (x + 5 / x)))))


@inlined
def _series(x: Any, knot: Any, log_mass: Any, ratio: Any) -> tuple[Any, Any]:
    at = knot * (1 / _KNOTS_A_UNIT) + _LEFT_END
    h, first = x - at, 0.0 - ratio * (ratio + at)
    second = 0.0 - first * (2 * ratio + at) - ratio
    return (
        log_mass + h * (ratio + h * (first * 0.5 + h * second * (1 / 6))),
        ratio + h * (first + h * second * 0.5),
    )


@inlined
def _below(x: float) -> tuple[float, float]:
    """log Φ and φ/Φ, within the tables' reach."""
    knot = np.uint64((x - _LEFT_END) * _KNOTS_A_UNIT + 0.5)
    return _series(x, knot, _LOG_MASS[knot], _RATIO[knot])


@inlined
def lanes_below(x: Any) -> tuple[Any, Any]:
    """The same for lanes. Far to the left it is only extrapolated."""
    x = minimum(x, _REACH)
    knot = maximum((x - _LEFT_END) * _KNOTS_A_UNIT, 0.0) + _WHOLE - _WHOLE
    return _series(x, knot, look_up(_LOG_MASS, knot), look_up(_RATIO, knot))


@kernel
def standard_moments(low: float, high: float) -> tuple[float, float, float]:
    """Mean, variance and log probability."""
    near, far, sign = (high, low, 1.0) if high < -low else (-low, -high, -1.0)
    if not (abs(near) < _REACH and near - far >= _WIDE) or -np.inf < far <= -_REACH:
        return _between(low, high)
    log_mass, ratio = _below(near)
    if far == -np.inf:
        return -sign * ratio, 1 - ratio * (ratio + near), log_mass
    log_beyond, far_ratio = _below(far)
    beyond = math.exp(log_beyond - log_mass)
    ratio, far_ratio = ratio / (1 - beyond), far_ratio * beyond / (1 - beyond)
    mean = far_ratio - ratio
    variance = 1 + far * far_ratio - near * ratio - mean * mean
    return sign * mean, variance, log_mass + math.log(1 - beyond)


@kernel
def _between(low: float, high: float) -> tuple[float, float, float]:
    sign = 1.0
    if -low > high:
        low, high, sign = -high, -low, -1.0
    if low == -np.inf:
        return 0.0, 1.0, 0.0
    width, middle = high - low, (low + high) / 2
    if width * max(middle, 1.0) < 0.05:  # differences would cancel
        variance = width * width / 12
        log_mass = math.log(width / _ROOT_2_PI) - (middle * middle * (1 - variance) + variance) / 2
        return sign * middle * (1 - variance), variance, log_mass
    # Everything is relative to the density at `low`, which may itself underflow.
    drop = math.exp(-width * middle)
    if low > 0:
        mass = mills(low) - (drop * mills(high) if drop else 0.0)
        edge, log_mass = 1 / mass, math.log(mass / _ROOT_2_PI) - low * low / 2
    else:
        mass = 1 - (math.erfc(-low / _ROOT_2) + math.erfc(high / _ROOT_2)) / 2
        edge, log_mass = math.exp(-low * low / 2) / (_ROOT_2_PI * mass), math.log(mass)
    mean = edge * (1 - drop)
    variance = 1 + edge * (low - (high * drop if drop else 0.0)) - mean * mean
    return sign * mean, min(max(variance, 0.0), 1.0), log_mass


@kernel
def moments_between(lower: Array, upper: Array, mean: Array, sd: Array) -> Array:
    """Means, variances and log probabilities, stacked. A point has its log density."""
    result = np.empty((3, mean.shape[0], mean.shape[1]))
    for i in range(mean.shape[0]):
        unit = sd[min(i, len(sd) - 1)]
        for j in range(mean.shape[1]):
            low, high = (lower[i, j] - mean[i, j]) / unit[j], (upper[i, j] - mean[i, j]) / unit[j]
            if low == high or high - low < _NARROW:  # a density, times a width if there is one
                shift, variance, width = (low + high) / 2, 0.0, upper[i, j] - lower[i, j]
                size = width if width > 0 else 1.0
                log_mass = math.log(size / (unit[j] * _ROOT_2_PI)) - shift * shift / 2
            else:
                shift, variance, log_mass = standard_moments(low, high)
            result[0, i, j] = mean[i, j] + unit[j] * shift
            result[1, i, j] = unit[j] * unit[j] * variance
            result[2, i, j] = log_mass
    return result
