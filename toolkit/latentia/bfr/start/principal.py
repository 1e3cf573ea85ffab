"""Start values: principal components of the whitened residuals, cut at the noise edge."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from latentia.bfr.data.sums import Studies
from latentia.bfr.start.rotation import sparsify
from latentia.contracts import Array
from latentia.numerics.spectrum import clear_components

_MOST_PASSES = 12
_LEAST_NOISE = 1e-4


@dataclass(frozen=True)
class Start:
    """Scores (n, q) of unit variance, loadings (q, p), and noise sums of squares (batches, p)."""

    scores: Array
    loadings: Array
    squares: Array


def principal_start(studies: Studies, most: int, *, cut: bool = True) -> Start:
    """Up to `most` components, those above the noise edge rotated to be sparse.

    With `cut`, the others are left out.
    """
    rows, p = studies.counts.sum(), studies.n_variables
    most = max(min(most, int(round(rows, 6)) - 1, p - 1), 0)
    totals = np.stack([batch.squares for batch in studies.batches])
    # The design may explain a latent column wholly, and then it is kept all the same.
    variance = np.where(totals.any(axis=0), totals.sum(axis=0) / rows, 1)
    noise, rank, squares = variance, -1, totals
    for _ in range(_MOST_PASSES):
        # The edge holds for noise of one size, and the noise depends on the cut: alternate.
        batch_noise = _batch_levels(studies, squares, noise)
        strength, vectors = _components(studies, most, batch_noise, noise)
        previous, rank = (rank, noise), min(clear_components(strength, rows, p), most)
        leading = partial(_leading, studies, strength, vectors, batch_noise, noise)
        scores, loadings, cross = leading(rank)
        squares = _noise_squares(
            studies, scores, loadings, cross, batch_noise, noise, strength[:rank]
        )
        noise = np.maximum(squares.sum(axis=0) / rows, _LEAST_NOISE * variance)
        if np.std(np.log(noise / previous[1])) < 0.15 and (rank == previous[0] or rank == 0):
            break

    if not cut:
        scores, loadings, _ = leading(min(most, len(strength)))
    # Cholesky keeps the leading components leading.
    root = np.linalg.cholesky(scores.T @ scores / rows)
    scores, loadings = np.linalg.solve(root, scores.T).T, root.T @ loadings
    turn = sparsify(loadings[:rank] / np.sqrt(variance), noise / variance, rows)
    scores[:, :rank] = np.linalg.solve(turn.T, scores[:, :rank].T).T
    loadings[:rank] = turn @ loadings[:rank]
    size = np.sqrt((scores**2).sum(axis=0) / rows)
    return Start(scores / size, loadings * size[:, None], squares)


def first_sums(studies: Studies, squares: Array) -> tuple[Array, Array]:
    """`Studies.noise_sums` for a start, which did not tell hidden cells from the others."""
    if studies.working is not None:
        share = studies.working.counts / np.maximum(studies.counts, 1)[:, None]
        none = np.zeros_like(squares)
        working = replace(studies.working, misfit=squares * share, working_misfit=none)
        studies, squares = replace(studies, working=working), none
    return studies.noise_sums(squares)


def _batch_levels(studies: Studies, squares: Array, noise: Array) -> Array:
    """Each batch's noise relative to the average."""
    pooled = studies.pool((squares / noise).mean(axis=1)) / studies.pool(studies.counts)
    return np.maximum(pooled[studies.noise_group], _LEAST_NOISE)


def _components(
    studies: Studies, most: int, batch_noise: Array, noise: Array
) -> tuple[Array, Array]:
    """Squared singular values of the whitened data, and the leading vectors of its shorter side."""
    n, p = studies.n_rows, studies.n_variables
    if not most:
        return np.empty(0), np.empty((min(n, p), 0))
    if n <= p:
        gram, level = np.zeros((n, n)), np.repeat(batch_noise, studies.sizes)
        for columns, x in studies.rows.by_columns():
            block = x / np.sqrt(noise[columns])
            gram += block @ block.T
    else:
        gram, level = studies.rows.fold(partial(_gram, batch_noise))[0], noise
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
    studies: Studies, strength: Array, vectors: Array, batch_noise: Array, noise: Array, count: int
) -> tuple[Array, Array, Array]:
    """The first components' scores and loadings, and each batch's cross-product with the scores."""
    if studies.n_rows <= studies.n_variables:
        scores = vectors[:, :count] * np.sqrt(np.repeat(batch_noise, studies.sizes))[:, None]
    else:
        weights = vectors[:, :count] / np.sqrt(noise[:, None] * strength[:count])
        scores = studies.project([weights.T] * len(batch_noise))
    cross = studies.cross(scores)
    return scores, np.tensordot(1 / batch_noise, cross, 1), cross


def _noise_squares(
    studies: Studies,
    scores: Array,
    loadings: Array,
    crosses: Array,
    batch_noise: Array,
    noise: Array,
    strength: Array,
) -> Array:
    """Residual sums of squares, raised for the noise that the components absorbed."""
    column_leverage = (loadings**2 / strength[:, None]).sum(axis=0) / noise
    result = []
    for batch, f, cross, level, count in zip(
        studies.batches, studies.split(scores), crosses, batch_noise, studies.counts, strict=True
    ):
        gram = f.T @ f
        squares = batch.squares + np.einsum("kj,kj->j", loadings, gram @ loadings - 2 * cross)
        absorbed = count * column_leverage + np.trace(gram) / level * (1 - column_leverage)
        result.append(np.maximum(squares, 0) + absorbed * level * noise)
    return np.stack(result)
