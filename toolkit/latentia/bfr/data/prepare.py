"""Remove the design by least squares and standardise. In memory, that is the one working copy."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from latentia.bfr.data.blocks import Blocks, InMemory, InStore
from latentia.bfr.data.sums import Effects, Studies
from latentia.contracts import Array
from latentia.encoding.design import Design, within_batches
from latentia.io.stored import Stored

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
    flat: NDArray[np.bool_]
    """(batches, p): where a column has one value throughout a batch."""
    order: NDArray[np.intp]
    """X's row at each of the engine's."""


def prepare(
    x: Array | Stored,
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
    centre, spread = np.zeros(covariates.shape[1]), np.ones(covariates.shape[1])
    if restricted:
        centre = covariates.mean(axis=0)
        spread = np.abs(covariates - centre).max(axis=0, initial=0)
    covariates = (covariates - centre) / spread
    centred, covariate_means = within_batches(covariates, batch)
    basis, triangle = np.linalg.qr(centred)

    work: Blocks = (
        InStore.of(x, order, design.batch)
        if isinstance(x, Stored)
        else InMemory.copy_of(x, order, sizes)
    )
    ends = work.fold(lambda b, _, x: {b: np.stack([x.max(axis=0), -x.min(axis=0)])}, np.maximum)
    high, low = _by_batch(ends).transpose(1, 0, 2) * np.array([1, -1])[:, None, None]
    size = np.maximum(high, -low).max(axis=0)
    if (empty := np.isnan(size)).any():  # wholly missing, and so left out like a constant
        work = work.changed(lambda b, _, columns, x: np.copyto(x, 0, where=empty[columns]))
    # A power of two divides exactly, and keeps squares clear of overflow and underflow.
    unit = np.ldexp(1.0, np.frexp(np.nan_to_num(size))[1] - 1)
    work = work.changed(partial(_divide, unit))
    means = np.zeros((len(sizes), x.shape[1]))
    for _ in range(2 * has_mean):  # the second pass takes out the first one's rounding error
        shift = _by_batch(work.fold(lambda b, _, x: {b: x.sum(axis=0)})) / sizes[:, None]
        work = work.changed(partial(_subtract, shift))
        means += shift
    explained = np.empty((0, x.shape[1]))
    if basis.size:
        explained = work.fold(lambda _, rows, x: {0: basis[rows].T @ x})[0]
        work = work.changed(
            lambda _, rows, columns, x: np.subtract(x, basis[rows] @ explained[:, columns], out=x)
        )
    coef = np.linalg.solve(triangle, explained)

    squares = work.fold(lambda b, _, x: {0: np.einsum("ij,ij->j", x, x)})[0]
    free = sizes - has_mean - np.bincount(batch, (basis**2).sum(axis=1))
    freedom = free.sum()
    if n_seen is not None:
        freedom = np.maximum(n_seen - (sizes - free)[:, None], 0).sum(axis=0)
    varying = (np.sqrt(squares / len(batch)) > _ROUNDING) & (freedom > 0.99) | (least_scale > 0)
    scale = np.sqrt(squares / np.maximum(freedom, 1)) if standardise else 1 / unit
    scale = np.maximum(scale, least_scale / unit)
    work = work.changed(partial(_divide, np.where(varying, scale, 1))).only(varying)

    counts = np.maximum(free, 0) if restricted else sizes.astype(float)
    studies = Studies.of(work, covariates, sizes, counts, _noise_groups(free, shared_noise))
    least_squares = Effects(coef * unit, (means - covariate_means @ coef) * unit)
    return Prepared(
        studies,
        varying,
        (scale * unit)[varying],
        least_squares,
        centre,
        spread,
        covariate_means,
        high == low,
        order,
    )


def _by_batch(sums: dict[int, Array]) -> Array:
    return np.stack([sums[batch] for batch in range(len(sums))])


def _divide(by: Array, batch: int, rows: slice, columns: slice, x: Array) -> None:
    x /= by[columns]


def _subtract(means: Array, batch: int, rows: slice, columns: slice, x: Array) -> None:
    x -= means[batch, columns]


def _noise_groups(free: Array, shared: bool) -> NDArray[np.intp]:
    """A batch with no residual to speak of joins the largest one."""
    own = (free > 0.1) & (not shared)
    return np.unique(np.where(own, np.arange(len(free)), free.argmax()), return_inverse=True)[1]
