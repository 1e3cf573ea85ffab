"""Compiled passes over z, whose cost grows with the features that a row holds."""

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import kernel
from latentia.numerics.lanes import LANES, load, store


@kernel
def select_columns(z: Array, columns: Array, size: int) -> Array:
    """These columns of z, followed by empty ones up to a total of `size`."""
    result = np.zeros((len(z), size), np.uint8)
    for n in range(len(z)):
        for k in range(len(columns)):
            result[n, k] = z[n, np.uintp(columns[k])]
    return result


@kernel
def count_holders(z: Array) -> Array:
    """The column sums of a z whose number of columns is a multiple of `LANES`."""
    counts = np.zeros(z.shape[1])
    for n in range(len(z)):
        for k in range(0, z.shape[1], LANES):
            store(counts, k, load(counts, k) + load(z, (n, k)))
    return counts


@kernel
def sufficient_statistics(
    z: Array, latent: Array, weights: Array, chosen: Array, every_row: bool
) -> tuple[Array, Array, Array]:
    """Z'Z, Z'R and the sums of R², for the `chosen` columns Z of z.

    R is `latent` minus what the other columns explain. Unless `every_row` is set, the sums of
    squares cover only the rows that hold a chosen feature.
    """
    count, width = len(chosen), latent.shape[1]
    gram, cross, squares = np.zeros((count, count)), np.zeros((count, width)), np.zeros(width)
    held, residual = np.empty(z.shape[1] + 1, np.uintp), np.empty(width)
    place = np.full(z.shape[1], -1)
    for i in range(count):
        place[chosen[i]] = i
    for n in range(len(z)):
        n_held = np.uintp(0)
        for i in range(count):
            held[n_held] = i
            n_held += np.uintp(z[n, np.uintp(chosen[i])])
        if not (n_held or every_row):
            continue
        for d in range(width):
            residual[d] = latent[n, d]
        for k in range(z.shape[1] if count < z.shape[1] else 0):
            for d in range(width if z[n, k] and place[k] < 0 else 0):
                residual[d] -= weights[k, d]
        for d in range(width):
            squares[d] += residual[d] * residual[d]
        for i in range(n_held):
            k = held[i]
            for j in range(n_held):
                gram[k, held[j]] += 1
            for d in range(width):
                cross[k, d] += residual[d]
    return gram, cross, squares
