"""The compiled pass of the Mann–Whitney test over one column, for all resamples at once."""

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import kernel


@kernel
def rank_sums(values: Array, order: Array, first: Array, second: Array) -> Array:
    """Both groups' sizes, U, and Σ t³ over the runs of t equal values. `order` omits the gaps."""
    count = first.shape[1]
    result, run = np.zeros((4, count)), np.zeros((2, count))
    for place, row in enumerate(order):
        if place + 1 < len(order) and values[order[place + 1]] == values[row]:
            for r in range(count):
                run[0, r] += first[row, r]
                run[1, r] += second[row, r]
            continue
        for r in range(count):
            one, other = run[0, r] + first[row, r], run[1, r] + second[row, r]
            result[2, r] += one * (result[1, r] + other / 2)
            result[3, r] += (one + other) * (one + other) * (one + other)
            result[0, r] += one
            result[1, r] += other
            run[0, r] = run[1, r] = 0.0
    return result
