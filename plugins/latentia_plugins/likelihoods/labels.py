"""What the likelihoods of ordered and unordered labels share."""

import numpy as np

from latentia.contracts import Array, Cells


def label_codes(cells: Cells) -> Array:
    """The labels as their kernels take them: whole numbers, with −1 for a missing cell."""
    return np.ascontiguousarray(np.fmax(cells.values, -1), dtype=np.int32)
