"""The feature model's own predictions: of the cells that are missing, and of all cells."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from latentia.contracts import Array, Likelihood
from latentia.encoding.rows import Rows, mean_parameters
from latentia.glfm.posterior import Posterior, Sample
from latentia.glfm.predict.new_rows import infer

_DRAWS = 100
_CHUNK_CELLS = 200_000  # bounds the memory of a few hundred draws for each gap

Summary = Callable[[Array, Likelihood], Array]
"""Reduces draws (m, gaps) to fills (1, gaps)."""
Place = tuple[int, int]
"""A column's block, and its position in that block."""


def centre(draws: Array, likelihood: Likelihood) -> Array:
    if likelihood.centre == "median":
        return quantile(0.5)(draws, likelihood)
    if likelihood.centre == "mode":
        labels = np.unique(draws)
        return labels[np.argmax([(draws == label).sum(axis=0) for label in labels], axis=0)][None]
    mean = draws.mean(axis=0, keepdims=True)
    return mean.round() if likelihood.discrete else mean


def quantile(level: float) -> Summary:
    def summary(draws: Array, likelihood: Likelihood) -> Array:
        if likelihood.centre == "mode":  # labels without an order have no quantiles
            return centre(draws, likelihood)
        return np.quantile(draws, [level], axis=0, method="inverted_cdf")

    return summary


def impute(
    posterior: Posterior, rows: Rows, summary: Summary, rng: np.random.Generator, *, new: bool
) -> dict[Place, Array]:
    """Numbers or codes for each column that has gaps.

    Unless they are `new`, the rows are the fitted ones, whose features the posterior already holds.
    """
    n_rows, width = rows.observed.shape
    step = max(_CHUNK_CELLS // width // 8, 1) * 8  # z is packed eight rows to a byte
    fills = defaultdict(list)
    for start in range(0, n_rows, step):
        part = rows.subset(slice(start, start + step))
        if part.observed.all():
            continue
        samples = (
            infer(posterior, part, rng, common_numbers=False)
            if new
            else _fitted(posterior, start, len(part.observed), posterior.n_draws)
        )
        for place, draws in _draw_gaps(part, samples, rng).items():
            fills[place].append(summary(draws, rows.blocks[place[0]].likelihood)[0])
    return {place: np.hstack(parts) for place, parts in fills.items()}


def reconstruct(
    posterior: Posterior, rows: Rows, rng: np.random.Generator, *, new: bool
) -> list[Array]:
    """Each block's numbers or codes, decoded from the posterior mean of the latent values."""
    samples = (
        infer(posterior, rows, rng) if new else _fitted(posterior, 0, posterior.n_rows, _DRAWS)
    )
    mean, parameters = np.zeros(rows.observed.shape), []
    for sample in samples:
        mean += sample.z.mean(axis=0) @ sample.weights
        parameters.append(sample.parameters)
    return rows.decode(mean / len(parameters), mean_parameters(parameters))


def _fitted(posterior: Posterior, start: int, length: int, count: int) -> Iterable[Sample]:
    """`count` stored draws, for `length` fitted rows from the row `start` on."""
    for chain, draw in posterior.thinned(count):
        packed = posterior.chains[chain].packed[draw, :, start // 8 :]
        yield posterior.sample(chain, draw, np.unpackbits(packed, axis=1, count=length).T[None])


def _draw_gaps(
    rows: Rows, samples: Iterable[Sample], rng: np.random.Generator
) -> dict[Place, Array]:
    """(draws, gaps) for each column that has gaps. Antithetic noise lowers a summary's variance."""
    gaps = [np.isnan(cells.values) for cells in rows.cells]
    incomplete = {b: np.flatnonzero(gap.any(axis=1)) for b, gap in enumerate(gaps) if gap.any()}
    found = defaultdict(list)
    for sample in samples:
        for b, chosen in incomplete.items():
            block = rows.blocks[b]
            mean = sample.z[:, chosen].astype(float) @ sample.weights[:, block.span]
            noise = rng.standard_normal(mean.shape) * sample.sd[block.span]
            latent = np.concatenate([mean + noise, mean - noise])
            values = block.likelihood.decode(
                latent.reshape(-1, mean.shape[2]), sample.parameters[b]
            )
            values = values.reshape(len(latent), len(chosen), -1)
            found[b].append(values.transpose(0, 2, 1)[:, gaps[b][chosen].T])
    result: dict[Place, Array] = {}
    for b, draws in found.items():
        columns = np.split(np.concatenate(draws), np.cumsum(gaps[b].sum(axis=0))[:-1], axis=1)
        result |= {(b, j): column for j, column in enumerate(columns) if column.size}
    return result
