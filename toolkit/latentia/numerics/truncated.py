"""Exact draws from a truncated normal, quick however far out or narrow the interval is."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.numerics.jit import inlined, kernel

Array = NDArray[Any]


@inlined
def draw_standard(low: float, high: float, rng: np.random.Generator) -> float:
    """By rejection from a normal, uniform or exponential, of which at least a third pass."""
    sign = 1.0
    if -low > high:
        low, high, sign = -high, -low, -1.0
    if not low < high:  # a point, or NaN
        return sign * low
    nearest = max(low, 0.0)
    if (high - nearest) * (high + nearest) < 2.5:
        while True:
            x = low + (high - low) * rng.random()
            u, drop = rng.random(), (x - nearest) * (x + nearest) / 2
            if u <= 1 - drop or u <= math.exp(-drop):
                return sign * x
    if low < 0.5:
        while True:
            x = rng.standard_normal()
            if low >= 0:
                x = abs(x)
            if low <= x <= high:
                return sign * x
    rate = low + 2 / (low + math.sqrt(low * low + 4))
    while True:
        step = rng.standard_exponential() / rate
        gap = step + (low - rate)
        if low + step <= high and 2 * rng.standard_exponential() >= gap * gap:
            return sign * (low + step)


@kernel
def draw_between(
    lower: Array, upper: Array, mean: Array, sd: Array, rng: np.random.Generator
) -> Array:
    """One draw a cell of (n, d) arrays, with a deviation for each column."""
    result = np.empty(mean.shape)
    for i in range(mean.shape[0]):
        for j in range(mean.shape[1]):
            low, high, centre = lower[i, j], upper[i, j], mean[i, j]
            if low == high:
                result[i, j] = low
            else:
                x = draw_standard((low - centre) / sd[j], (high - centre) / sd[j], rng)
                result[i, j] = min(max(centre + sd[j] * x, low), high)
    return result
