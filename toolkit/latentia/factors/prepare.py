"""Remove the design by least squares and standardise, making the one working copy of the data."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentia.contracts import Array
from latentia.data.design import Design, within_batches
from latentia.factors.sums import Batch, Effects, Studies, chunks

_ROUNDING = 64 * np.finfo(float).eps


@dataclass(frozen=True)
class Prepared:
    """X = design · `least_squares` + residual · `scale`, with the rows grouped by batch."""

    studies: Studies
    varying: NDArray[np.bool_]
    """The columns that have any residual. Only they are in `studies`."""
    scale: Array
    least_squares: Effects
    """In X's units, for every column."""
    covariate_centre: Array
    covariate_scale: Array
    """The engine's covariates are (covariates − centre) / scale."""
    covariate_means: Array
    """Those covariates' means in each batch."""
    order: NDArray[np.intp]
    """X's row at each of the engine's."""


def prepare(
    x: Array,
    design: Design,
    *,
    standardise: bool,
    restricted: bool,
    shared_noise: bool,
    has_mean: bool = True,
    n_seen: Array | None = None,
    least_scale: Array | float = 0.0,
) -> Prepared:
    """`restricted` says that the design will be integrated out under a flat prior.

    Covariates may then be standardised, and a batch counts only for the rows it has left free.
    `n_seen` (batches, p) counts the cells that are not filled gaps. A column with a `least_scale`
    is never left out.
    """
    order = np.argsort(design.batch, kind="stable")
    batch, covariates = design.batch[order], design.covariates[order]
    sizes = np.bincount(batch)
    edges = np.cumsum(sizes)[:-1]
    centre, spread = np.zeros(covariates.shape[1]), np.ones(covariates.shape[1])
    if restricted:
        centre = covariates.mean(axis=0)
        spread = np.abs(covariates - centre).max(axis=0, initial=0)
    covariates = (covariates - centre) / spread
    centred, covariate_means = within_batches(covariates, batch)
    basis, triangle = np.linalg.qr(centred)

    work = np.empty(x.shape)
    for rows in chunks(*x.shape):
        work[rows] = x[order[rows]]
    work[:, np.isnan(work[0])] = 0  # wholly missing, and so left out like a constant
    # A power of two divides exactly, and keeps squares clear of overflow and underflow.
    unit = np.ldexp(1.0, np.frexp(np.maximum(work.max(axis=0), -work.min(axis=0)))[1] - 1)
    work /= unit
    means = np.zeros((len(sizes), x.shape[1]))
    for mean, block in zip(means, np.split(work, edges), strict=True):
        for _ in range(2 * has_mean):  # the second pass takes out the first one's rounding error
            shift = block.mean(axis=0)
            block -= shift
            mean += shift
    explained = basis.T @ work
    for rows in chunks(*x.shape) if len(explained) else ():
        work[rows] -= basis[rows] @ explained
    coef = np.linalg.solve(triangle, explained)

    squares = np.einsum("ij,ij->j", work, work)
    free = sizes - has_mean - np.bincount(batch, (basis**2).sum(axis=1))
    freedom = free.sum()
    if n_seen is not None:
        freedom = np.maximum(n_seen - (sizes - free)[:, None], 0).sum(axis=0)
    varying = (np.sqrt(squares / len(x)) > _ROUNDING) & (freedom > 0.99) | (least_scale > 0)
    scale = np.sqrt(squares / np.maximum(freedom, 1)) if standardise else 1 / unit
    scale = np.maximum(scale, least_scale / unit)
    if not varying.all():
        work = _keep_columns(work, varying)
    work /= scale[varying]

    blocks = zip(np.split(work, edges), np.split(covariates, edges), strict=True)
    studies = Studies(
        [Batch.of(block, columns) for block, columns in blocks],
        np.maximum(free, 0) if restricted else sizes.astype(float),
        _noise_groups(free, shared_noise),
    )
    least_squares = Effects(coef * unit, (means - covariate_means @ coef) * unit)
    return Prepared(
        studies,
        varying,
        (scale * unit)[varying],
        least_squares,
        centre,
        spread,
        covariate_means,
        order,
    )


def _keep_columns(work: Array, keep: NDArray[np.bool_]) -> Array:
    """Close up the kept columns within the same memory."""
    width = int(keep.sum())
    for rows in chunks(*work.shape):
        work[rows, :width] = work[rows, keep]
    return work[:, :width]


def _noise_groups(free: Array, shared: bool) -> NDArray[np.intp]:
    """A batch with no residual to speak of joins the largest one."""
    own = (free > 0.1) & (not shared)
    return np.unique(np.where(own, np.arange(len(free)), free.argmax()), return_inverse=True)[1]
