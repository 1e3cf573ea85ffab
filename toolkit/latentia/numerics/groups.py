"""Rows in groups, such as batches or strata."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def within_batches(values: Array, batch: NDArray[np.intp]) -> tuple[Array, Array]:
    """Columns centred in each batch, and the batches' means. No batch is empty."""
    sizes = np.bincount(batch)
    in_order = values[np.argsort(batch, kind="stable")]
    means = np.add.reduceat(in_order, sizes.cumsum() - sizes) / sizes[:, None]
    return values - means[batch], means


def indicators(codes: Array, n_levels: int, first: int = 0) -> Array:
    """A column of 0 and 1 for each level from `first` on. With `first=1`, 0 is the reference."""
    return (codes[:, None] == np.arange(first, n_levels)).astype(float)
