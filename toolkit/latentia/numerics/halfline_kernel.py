"""The compiled loop of `halfline.draw`, kept apart so that only samplers import numba."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from latentia.numerics.jit import kernel


@kernel
def draw_each(locations: NDArray[Any], power: int, rng: np.random.Generator) -> NDArray[Any]:
    """Proposals are gamma left of zero, and normal around the mode right of it."""
    result, shape = np.empty(len(locations)), power + 1
    for i, u in enumerate(locations):
        rate = (math.sqrt(u * u + 4 * shape) - u) / 2
        mode = (math.sqrt(u * u + 4 * power) + u) / 2
        while True:
            if u < 0:
                t = 0.0
                for _ in range(shape):
                    t += rng.standard_exponential() / rate
                log_accept = -((t - shape / rate) ** 2) / 2
            else:
                t = mode + rng.standard_normal()
                log_accept = power * (math.log(abs(t) / mode) - t / mode + 1) if power else 0.0
            if t > 0 and -rng.standard_exponential() <= log_accept:
                break
        result[i] = t
    return result
