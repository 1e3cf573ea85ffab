"""The compiled Gibbs step of the categorical likelihood. The code −1 is a missing cell."""

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import kernel
from latentia.numerics.truncated import draw_standard


@kernel
def draw_utilities(
    codes: Array, widths: Array, latent: Array, mean: Array, rng: np.random.Generator
) -> None:
    """The winner above all the others, then the others below it, in place."""
    for i in range(codes.shape[0]):
        first = 0
        for j in range(codes.shape[1]):
            code, last = codes[i, j], first + widths[j]
            winner, top = first + code - 1, 0.0 if code >= 0 else np.inf
            if code > 0:
                for k in range(first, last):
                    if k != winner:
                        top = max(top, latent[i, k])
                top = mean[i, winner] + draw_standard(top - mean[i, winner], np.inf, rng)
                latent[i, winner] = top
            for k in range(first, last):
                if k != winner:
                    latent[i, k] = mean[i, k] + draw_standard(-np.inf, top - mean[i, k], rng)
            first = last
