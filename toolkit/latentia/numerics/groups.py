"""Rows in groups, such as batches or strata."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtrc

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


def one_row_a_cluster(cluster: Array | None, *codes: Array) -> Array | slice:
    """A row for each cluster and combination of these codes: the units that were randomised."""
    if cluster is None:
        return slice(None)
    return np.unique(np.column_stack([cluster, *codes]), axis=0, return_index=True)[1]


def allocation_p_value(treated: Array, groups: Array) -> float:
    """Pearson's test that the treated share is the same in all groups, which are codes from 0.

    `treated` may have had its expected value taken off.
    """
    sizes, centred = np.bincount(groups), treated - treated.mean()
    between = (np.bincount(groups, centred) ** 2 / np.maximum(sizes, 1)).sum()
    freedom = np.count_nonzero(sizes) - 1
    return float(chdtrc(freedom, between / centred.var())) if freedom else 1.0


def median_cut(values: Array) -> float:
    """The value above which about half of them lie, and at least one. NaN is left out."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    return float(distinct[np.abs(counts.cumsum()[:-1] - counts.sum() / 2).argmin()])
