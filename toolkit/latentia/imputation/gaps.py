"""Predictive draws for the gaps in a table, and their summaries."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, Likelihood
from latentia.encoding.filling import fill_gaps, with_cells
from latentia.encoding.rows import Rows, mean_parameters
from latentia.glfm.new_rows import Sample, infer, spaced
from latentia.glfm.result import FeatureFit

_DRAWS = 100
_CHUNK_CELLS = 200_000  # bounds the memory of a few hundred draws for each gap

Summary = Callable[[Array, Likelihood], Array]
"""From draws (m, gaps) to one row of fills for each table that is wanted."""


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
    fit: FeatureFit, new: pd.DataFrame | None, summary: Summary | int, rng: np.random.Generator
) -> list[pd.DataFrame]:
    """The fitted table, or a new one, filled by a summary or with this many separate draws."""
    table = fit.table if new is None else new
    rows = Rows(fit.schema.blocks, fit.schema.read(table))
    step = max(_CHUNK_CELLS // rows.observed.shape[1] // 8, 1) * 8
    fills = defaultdict(list)
    for start in range(0, len(table), step):
        part = rows.subset(slice(start, start + step))
        if part.observed.all():
            continue
        count = summary if isinstance(summary, int) else len(fit.chains) * len(fit.chains[0])
        samples = (
            _fitted(fit, start, len(part.observed), count)
            if new is None
            else infer(fit, part, rng, shared=False)
        )
        for name, draws in _draw_gaps(
            part, samples, rng, paired=not isinstance(summary, int)
        ).items():
            if isinstance(summary, int):
                fills[name].append(draws[np.arange(summary) * len(draws) // summary])
            else:
                fills[name].append(summary(draws, fit.schema.column(name).likelihood))
    joined = {name: np.hstack(parts) for name, parts in fills.items()}
    return [
        fill_gaps(table, fit.schema, {name: values[index] for name, values in joined.items()})
        for index in range(summary if isinstance(summary, int) else 1)
    ]


def reconstruct(
    fit: FeatureFit, new: pd.DataFrame | None, rng: np.random.Generator
) -> pd.DataFrame:
    """Every modelled cell as the value that its row's average latent mean stands for."""
    table = (fit.table if new is None else new).copy()
    rows = Rows(fit.schema.blocks, fit.schema.read(table))
    samples = _fitted(fit, 0, len(table), _DRAWS) if new is None else infer(fit, rows, rng)
    mean, parameters = np.zeros(rows.observed.shape), []
    for sample in samples:
        mean += sample.z.mean(axis=0) @ sample.weights
        parameters.append(sample.parameters)
    decoded = rows.decode(mean / len(parameters), mean_parameters(parameters))
    for block, values in zip(rows.blocks, decoded, strict=True):
        for column, cells in zip(block.columns, values.T, strict=True):
            everywhere = np.ones(len(table), dtype=bool)
            table[column.name] = with_cells(table[column.name], column.levels, everywhere, cells)
    return table


def _fitted(fit: FeatureFit, start: int, length: int, count: int) -> Iterable[Sample]:
    for chain, draw in spaced(fit, count):
        packed = fit.chains[chain].packed[draw, :, start // 8 :]
        yield Sample.of(fit, chain, draw, np.unpackbits(packed, axis=1, count=length).T[None])


def _draw_gaps(
    rows: Rows, samples: Iterable[Sample], rng: np.random.Generator, paired: bool
) -> dict[Any, Array]:
    """(draws, gaps) for each column that has gaps. Mirrored pairs of noise steady a summary."""
    gaps = [np.isnan(cells.values) for cells in rows.cells]
    needy = [np.flatnonzero(gap.any(axis=1)) for gap in gaps]
    found: list[list[Array]] = [[] for _ in gaps]
    for sample in samples:
        for b, block in enumerate(rows.blocks):
            if not len(needy[b]):
                continue
            mean = sample.z[:, needy[b]].astype(float) @ sample.weights[:, block.span]
            noise = rng.standard_normal(mean.shape) * sample.sd[block.span]
            latent = np.concatenate([mean + noise, mean - noise]) if paired else mean + noise
            values = block.likelihood.decode(
                latent.reshape(-1, mean.shape[2]), sample.parameters[b]
            )
            values = values.reshape(len(latent), len(needy[b]), -1)
            found[b].append(values.transpose(0, 2, 1)[:, gaps[b][needy[b]].T])
    result: dict[Any, Array] = {}
    for block, gap, draws in zip(rows.blocks, gaps, found, strict=True):
        if draws:
            parts = np.split(np.concatenate(draws), np.cumsum(gap.sum(axis=0))[:-1], axis=1)
            result |= {
                c.name: part for c, part in zip(block.columns, parts, strict=True) if part.size
            }
    return result
