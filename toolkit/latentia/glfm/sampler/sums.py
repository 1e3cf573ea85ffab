"""Sums over rows, which cost as much as the features that are held and not as all of them."""

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import kernel
from latentia.numerics.lanes import LANES, load, store


@kernel
def taken(z: Array, columns: Array, room: int) -> tuple[Array, Array]:
    """These columns of z, then empty ones up to `room`, and how many rows hold each.

    Only whole sets of lanes are counted.
    """
    result, counts = np.zeros((len(z), room), np.uint8), np.zeros(room)
    for n in range(len(z)):
        for k in range(len(columns)):
            result[n, k] = z[n, np.uintp(columns[k])]
    for n in range(len(z)):
        for k in range(0, room - LANES + 1, LANES):
            store(counts, k, load(counts, k) + load(result, (n, k)))
    return result, counts


@kernel
def sums_of(z: Array, latent: Array, weights: Array, chosen: Array, every_row: bool) -> tuple:
    """Z'Z, Z'R and R's squares, where R is what the columns not `chosen` leave of `latent`.

    Unless `every_row` is asked for, the squares cover only the rows that hold a chosen feature.
    """
    count, width = len(chosen), latent.shape[1]
    gram, cross, squares = np.zeros((count, count)), np.zeros((count, width)), np.zeros(width)
    held, rest = np.empty(z.shape[1] + 1, np.uintp), np.empty(width)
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
            rest[d] = latent[n, d]
        for k in range(z.shape[1] if count < z.shape[1] else 0):
            for d in range(width if z[n, k] and place[k] < 0 else 0):
                rest[d] -= weights[k, d]
        for d in range(width):
            squares[d] += rest[d] * rest[d]
        for i in range(n_held):
            k = held[i]
            for j in range(n_held):
                gram[k, held[j]] += 1
            for d in range(width):
                cross[k, d] += rest[d]
    return gram, cross, squares
