"""Initial values for latent cells, since least squares and the start need a complete matrix."""

import numpy as np

from latentia.bfr.data.latent import LatentCells
from latentia.bfr.data.sums import BatchedData
from latentia.bfr.start.principal import principal_start
from latentia.contracts import Array
from latentia.encoding.design import Design
from latentia.encoding.gap_design import seen_grams
from latentia.encoding.rows import Rows, seen_cells

_LEAST_LATENT_SCALE = 0.1
_MOST_DONORS = 500
_BALANCING_STEPS = 8
_MOST_FACTORS = 100


def fill_latent_cells(x: Array, typed: Rows | None, design: Design) -> tuple[Array, Array, Array]:
    """The filled plain and latent columns (n, p), the observed cells, and each least scale."""
    seen, least_scale = seen_cells(x, typed), np.zeros(x.shape[1])
    if typed is not None:
        n_rows, width = typed.observed.shape
        latent = typed.moments(typed.parameters, np.zeros((n_rows, width)), np.ones(width)).mean
        x = np.hstack([x, latent])
        least_scale = np.append(least_scale, np.where(typed.free_noise, _LEAST_LATENT_SCALE, 1))
    return _fill_by_design(x, seen, design), seen, least_scale


def _fill_by_design(x: Array, seen: Array, design: Design) -> Array:
    """Gaps take the least-squares fit to each variable's other cells."""
    member = (np.arange(design.batch.max() + 1)[:, None] == design.batch).astype(float)
    first = x[seen.argmax(axis=0), np.arange(x.shape[1])]  # keeps a large offset out of the sums
    values, weight = np.where(seen, x - first, 0), seen.astype(float)
    counts = np.maximum(member @ weight, 1)
    means = member @ values / counts
    covariates, sums, system = seen_grams(design, weight)
    system += 1e-9 * np.eye(len(sums))
    right = covariates.T @ values - np.einsum("alj,lj->aj", sums, means)
    coef = np.linalg.solve(system, right.T[:, :, None])[:, :, 0].T
    means -= np.einsum("alj,aj->lj", sums / counts, coef)
    return np.where(seen, x, first + (means[design.batch] + covariates @ coef))


def whiten_for_start(data: BatchedData, cells: LatentCells) -> Array:
    """The filled data with white noise, which the count of principal components assumes."""
    seen, typed = cells.seen, cells.typed
    x, rows = _fill_unmeasured(data, cells.n_seen > 0), np.ones(len(seen))
    squares, weight = np.einsum("ij,ij->j", x, x), seen.astype(float)
    for _ in range(_BALANCING_STEPS):  # Sinkhorn's scaling: rows with more gaps hold less noise
        rows = 1 / np.maximum(weight @ (1 / (rows @ weight)), 1e-3 * x.shape[1] / len(x))
    x *= np.sqrt(rows)[:, None]
    widths = np.concatenate([b.widths for b in typed.blocks]) if typed else np.ones(1)
    if widths.max() > 1:
        _decorrelate(data, x, np.append(np.ones(x.shape[1] - widths.sum(), dtype=int), widths))
    return x * np.sqrt(squares / np.maximum(np.einsum("ij,ij->j", x, x), 1e-300))


def _decorrelate(data: BatchedData, x: Array, widths: Array) -> None:
    """Whiten each categorical variable's latent columns, in place.

    Its labels exclude each other, and that correlation would look like a factor. The whitening
    uses the residuals after the factors found in the first latent column of every variable.
    """
    starts = widths.cumsum() - widths
    scores = principal_start(data.with_rows(x[:, starts], None), _MOST_FACTORS).scores
    basis = np.linalg.qr(scores).Q
    for start, width in zip(starts[widths > 1], widths[widths > 1], strict=True):
        latent = x[:, start : start + width]
        _, values, right = np.linalg.svd(latent - basis @ (basis.T @ latent), full_matrices=False)
        latent[:] = latent @ right.T / np.maximum(values, 0.1 * values[0] + 1e-300) @ right


def _fill_unmeasured(data: BatchedData, measured: Array) -> Array:
    """Variables that a batch lacks take their ridge regression on those it has.

    Left at zero, they would make the start split each factor into one for every batch.
    """
    x, batch = data.x, data.design.batch
    result = x.copy()
    for index in np.flatnonzero(~measured.all(axis=1)):
        has, donors = measured[index], np.flatnonzero(batch != index)
        donors = donors[:: -(-len(donors) // _MOST_DONORS)]
        inputs, share = x[donors][:, has], measured[batch[donors]][:, ~has].mean(axis=0)
        kernel = inputs @ inputs.T + len(donors) * np.eye(len(donors)) / 2
        dual = np.linalg.solve(kernel, inputs @ x[batch == index][:, has].T)
        result[np.ix_(batch == index, ~has)] = dual.T @ x[donors][:, ~has] / np.maximum(share, 0.2)
    return result
