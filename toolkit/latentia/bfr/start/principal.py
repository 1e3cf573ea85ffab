"""Start values: principal components of the whitened residuals, rotated to be sparse.

The noise variance is taken to be `batch_noise` (batches,) times `noise` (p,). Components count as
signal if their eigenvalues pass the largest that such noise would give, the noise edge.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from latentia.bfr.data.sums import BatchedData
from latentia.bfr.start.rotation import sparsify
from latentia.contracts import Array
from latentia.numerics.spectrum import clear_components

_MOST_PASSES = 12
_LEAST_NOISE = 1e-4
_LEAST_WIDTH = 256  # of a block of columns, for a quick product


@dataclass(frozen=True)
class Start:
    """Scores (n, q) of unit variance, loadings (q, p), and noise sums of squares (batches, p)."""

    scores: Array
    loadings: Array
    squares: Array


def principal_start(data: BatchedData, most: int, *, cut: bool = True) -> Start:
    """Up to `most` components, those above the noise edge rotated to be sparse.

    With `cut`, the others are left out.
    """
    df, p = data.counts.sum(), data.n_variables
    most = max(min(most, int(round(df, 6)) - 1, p - 1), 0)
    totals = data.squares
    # A latent column is kept even if the design explains all of it, so it needs a variance.
    variance = np.where(totals.any(axis=0), totals.sum(axis=0) / df, 1)
    noise, rank, squares = variance, -1, totals

    # 1. The rank depends on the noise variances and they depend on it, so alternate.
    for _ in range(_MOST_PASSES):
        batch_noise = _batch_levels(data, squares, noise)
        eigenvalues, vectors = _components(data, most, batch_noise, noise)
        previous_rank, previous_noise = rank, noise
        rank = min(clear_components(eigenvalues, df, p), most)
        leading = partial(_leading, data, eigenvalues, vectors, batch_noise, noise)
        scores, loadings, cross = leading(rank)
        squares = _noise_squares(
            data, scores, loadings, cross, batch_noise, noise, eigenvalues[:rank]
        )
        noise = np.maximum(squares.sum(axis=0) / df, _LEAST_NOISE * variance)
        if np.std(np.log(noise / previous_noise)) < 0.15 and (rank in (previous_rank, 0)):
            break

    if not cut:
        scores, loadings, _ = leading(min(most, len(eigenvalues)))

    # 2. Make the scores orthonormal. Cholesky's factor leaves the leading span unchanged.
    root = np.linalg.cholesky(scores.T @ scores / df)
    scores, loadings = np.linalg.solve(root, scores.T).T, root.T @ loadings

    # 3. Rotate the signal components, and give all scores unit variance.
    rotation = sparsify(loadings[:rank] / np.sqrt(variance), noise / variance, df)
    scores[:, :rank] = np.linalg.solve(rotation.T, scores[:, :rank].T).T
    loadings[:rank] = rotation @ loadings[:rank]
    size = np.sqrt((scores**2).sum(axis=0) / df)
    return Start(scores / size, loadings * size[:, None], squares)


def start_noise_sums(data: BatchedData, squares: Array) -> tuple[Array, Array]:
    """`BatchedData.noise_sums` for a start, whose `squares` include the filled cells."""
    if data.working is not None:
        share = data.working.counts / np.maximum(data.counts, 1)[:, None]
        zeros = np.zeros_like(squares)
        working = replace(data.working, expected_rss=squares * share, working_rss=zeros)
        data, squares = replace(data, working=working), zeros
    return data.noise_sums(squares)


def _batch_levels(data: BatchedData, squares: Array, noise: Array) -> Array:
    """Each batch's noise relative to the average."""
    pooled = data.pool((squares / noise).mean(axis=1)) / data.pool(data.counts)
    return np.maximum(pooled[data.noise_group], _LEAST_NOISE)


def _components(
    data: BatchedData, most: int, batch_noise: Array, noise: Array
) -> tuple[Array, Array]:
    """Squared singular values of the whitened data, and the leading vectors of its shorter side."""
    n, p = data.n_rows, data.n_variables
    if not most:
        return np.empty(0), np.empty((min(n, p), 0))
    if n <= p:
        gram, level = np.zeros((n, n)), np.repeat(batch_noise, data.design.sizes)
        for columns, x in data.rows.by_columns():
            # Whiten about n columns at a time, so that the copy is no larger than the Gram matrix.
            sd, width = np.sqrt(noise[columns]), max(n, _LEAST_WIDTH)
            for first in range(0, len(sd), width):
                block = x[:, first : first + width] / sd[first : first + width]
                gram += block @ block.T
    else:
        gram, level = data.rows.fold(partial(_gram, batch_noise))[0], noise
    gram /= np.sqrt(level)
    gram /= np.sqrt(level)[:, None]
    values, vectors = np.linalg.eigh(gram)
    values = values[::-1][values[::-1] > 1e-10 * values[-1]]
    return values, vectors[:, ::-1][:, : min(most, len(values))].copy()


def _gram(batch_noise: Array, batch: int, rows: slice, x: Array) -> dict[int, Array]:
    gram = x.T @ x
    gram /= batch_noise[batch]
    return {0: gram}


def _leading(
    data: BatchedData,
    eigenvalues: Array,
    vectors: Array,
    batch_noise: Array,
    noise: Array,
    count: int,
) -> tuple[Array, Array, Array]:
    """The first components' scores and loadings, and each batch's cross-product with the scores."""
    if data.n_rows <= data.n_variables:
        scores = vectors[:, :count] * np.sqrt(np.repeat(batch_noise, data.design.sizes))[:, None]
    else:
        weights = vectors[:, :count] / np.sqrt(noise[:, None] * eigenvalues[:count])
        scores = data.project([weights.T] * len(batch_noise))
    cross = data.rows.cross(scores)
    return scores, np.tensordot(1 / batch_noise, cross, 1), cross


def _noise_squares(
    data: BatchedData,
    scores: Array,
    loadings: Array,
    crosses: Array,
    batch_noise: Array,
    noise: Array,
    eigenvalues: Array,
) -> Array:
    """Residual sums of squares, raised for the noise that the components absorbed."""
    column_leverage = (loadings**2 / eigenvalues[:, None]).sum(axis=0) / noise
    result = []
    for batch, rows in enumerate(data.design.slices):
        gram, level, count = scores[rows].T @ scores[rows], batch_noise[batch], data.counts[batch]
        change = np.einsum("kj,kj->j", loadings, gram @ loadings - 2 * crosses[batch])
        squares = data.squares[batch] + change
        absorbed = count * column_leverage + np.trace(gram) / level * (1 - column_leverage)
        result.append(np.maximum(squares, 0) + absorbed * level * noise)
    return np.stack(result)
