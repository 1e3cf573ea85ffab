"""Remove the design by least squares and standardise. In memory, that is the one working copy."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from latentia.bfr.data.blocks import Blocks, ChunkedMatrix, InMemory, InStore
from latentia.bfr.data.design import SortedDesign
from latentia.bfr.data.sums import BatchedData, Effects
from latentia.contracts import Array
from latentia.encoding.design import Design

_ROUNDING = 64 * np.finfo(float).eps


@dataclass(frozen=True)
class Prepared:
    """X = design · `least_squares` + residual · `scale`, with the rows grouped by batch."""

    data: BatchedData
    varying: NDArray[np.bool_]
    """The columns that have any residual. Only they are in `data`."""
    scale: Array
    least_squares: Effects
    """In X's units, for every column."""
    covariate_centre: Array
    covariate_scale: Array
    """The engine's covariates are (covariates − centre) / scale."""
    flat: NDArray[np.bool_]
    """(batches, p): where a column has one value throughout a batch."""
    order: NDArray[np.intp]
    """For each sorted row, its index in X."""

    def standardised(self, effects: Effects) -> Effects:
        """Effects in X's units as the methods hold them: scaled departures from least squares."""
        return Effects(
            (effects.coef - self.least_squares.coef)[:, self.varying] / self.scale,
            (effects.means - self.least_squares.means)[:, self.varying] / self.scale,
        )


def prepare(
    x: Array | ChunkedMatrix,
    design: Design,
    *,
    standardise: bool,
    restricted: bool,
    shared_noise: bool,
    has_mean: bool = True,
    n_seen: Array | None = None,
    least_scale: Array | float = 0.0,
) -> Prepared:
    """`restricted` says that the effects will be integrated out under a flat prior, as in REML.

    Covariates may then be standardised, and a batch counts for its residual degrees of freedom.
    `n_seen` (batches, p) counts the observed cells, where gaps were filled. A column with a
    positive `least_scale` is never left out.
    """
    # 1. Sort the rows by batch.
    order = np.argsort(design.batch, kind="stable")
    batch, covariates = design.batch[order], design.covariates[order]
    sizes = np.bincount(batch)
    centre, spread = np.zeros(covariates.shape[1]), np.ones(covariates.shape[1])
    if restricted:
        centre = covariates.mean(axis=0)
        spread = np.abs(covariates - centre).max(axis=0, initial=0)
    sorted_design = SortedDesign((covariates - centre) / spread, sizes)
    work: Blocks = (
        InMemory.copy_of(x, order, sizes)
        if isinstance(x, np.ndarray)
        else InStore.of(x, order, design.batch)
    )

    # 2. Bring every column to a size near 1.
    ends = work.by_batch(lambda _, x: np.stack([x.max(axis=0), -x.min(axis=0)]), np.maximum)
    high, low = ends[:, 0], -ends[:, 1]
    size = np.maximum(high, -low).max(axis=0)
    if (empty := np.isnan(size)).any():  # wholly missing, and so left out like a constant
        work = work.changed(lambda b, _, columns, x: np.copyto(x, 0, where=empty[columns]))
    # A power of two divides exactly, and keeps squares clear of overflow and underflow.
    unit = np.ldexp(1.0, np.frexp(np.nan_to_num(size))[1] - 1)
    work = work.changed(partial(_divide, unit))

    # 3. Subtract the batch means, and then the regression on the covariates.
    basis, triangle = sorted_design.within_qr
    means = np.zeros((len(sizes), x.shape[1]))
    for _ in range(2 * has_mean):  # the second pass takes out the first one's rounding error
        shift = work.by_batch(lambda _, x: x.sum(axis=0)) / sizes[:, None]
        work = work.changed(partial(_subtract, shift))
        means += shift
    explained = np.empty((0, x.shape[1]))
    if basis.size:
        explained = work.fold(lambda _, rows, x: {0: basis[rows].T @ x})[0]
        work = work.changed(
            lambda _, rows, columns, x: np.subtract(x, basis[rows] @ explained[:, columns], out=x)
        )
    coef = np.linalg.solve(triangle, explained)

    # 4. Divide by the residual standard deviation, and drop the columns that have none.
    squares = work.fold(lambda b, _, x: {0: np.einsum("ij,ij->j", x, x)})[0]
    batch_df = sizes - has_mean - np.bincount(batch, (basis**2).sum(axis=1))
    column_df: Array | float = batch_df.sum()
    if n_seen is not None:
        column_df = np.maximum(n_seen - (sizes - batch_df)[:, None], 0).sum(axis=0)
    varying = (np.sqrt(squares / len(batch)) > _ROUNDING) & (column_df > 0.99) | (least_scale > 0)
    scale = np.sqrt(squares / np.maximum(column_df, 1)) if standardise else 1 / unit
    scale = np.maximum(scale, least_scale / unit)
    work = work.changed(partial(_divide, np.where(varying, scale, 1))).only(varying)

    counts = np.maximum(batch_df, 0) if restricted else sizes.astype(float)
    data = BatchedData.of(work, sorted_design, counts, _noise_groups(batch_df, shared_noise))
    least_squares = Effects(coef * unit, (means - sorted_design.covariate_means @ coef) * unit)
    scale = (scale * unit)[varying]
    return Prepared(data, varying, scale, least_squares, centre, spread, high == low, order)


def _divide(by: Array, batch: int, rows: slice, columns: slice, x: Array) -> None:
    x /= by[columns]


def _subtract(means: Array, batch: int, rows: slice, columns: slice, x: Array) -> None:
    x -= means[batch, columns]


def _noise_groups(batch_df: Array, shared: bool) -> NDArray[np.intp]:
    """A batch with almost no degrees of freedom shares the noise of the one with the most."""
    own = (batch_df > 0.1) & (not shared)
    return np.unique(
        np.where(own, np.arange(len(batch_df)), batch_df.argmax()), return_inverse=True
    )[1]
