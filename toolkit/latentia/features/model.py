"""The data and the state of a feature model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from latentia.contracts import Array, Cells, Parameters, Plugin, Prior
from latentia.data.mixed import Block

NOISE_SHAPE, NOISE_RATE = 1.0, 1.0
"""σ² is inverse gamma. Equal values leave log σ² no pull at 1, a column's whole spread. A pull
toward less noise, summed over many columns, would pay for features that are not there."""
SPREAD_SHAPE, SPREAD_RATE = 2.0, 1.0
"""s², the variance of Gaussian weights over σ², is inverse gamma."""
BIAS_VARIANCE = 10.0
ALPHA_SHAPE, ALPHA_RATE = 1.0, 1.0


class Rows:
    """Some rows of a table, ready for the likelihoods."""

    def __init__(self, blocks: list[Block], cells: list[Cells]) -> None:
        self.blocks, self.cells = blocks, cells
        pairs = list(zip(blocks, cells, strict=True))
        self.encoded = [block.likelihood.encode(part, block.parameters) for block, part in pairs]
        seen = [np.repeat(~np.isnan(part.values), block.widths, axis=1) for block, part in pairs]
        self.observed = np.ascontiguousarray(np.hstack(seen))
        self.free_noise = np.concatenate(
            [np.full(block.widths.sum(), not block.likelihood.fixed_noise) for block in blocks]
        )

    def subset(self, rows: Any) -> "Rows":
        return Rows(self.blocks, [Cells(c.values[rows], c.censored[rows]) for c in self.cells])

    def draw_latent(
        self,
        latent: Array,
        parameters: list[Parameters],
        z: Array,
        weights: Array,
        sd: Array,
        rng: np.random.Generator,
        update: bool = False,
    ) -> list[Parameters]:
        """Redraw `latent` in place. With `update`, the likelihoods' parameters move too."""
        result, z = [], z.astype(float)
        for block, encoded, own in zip(self.blocks, self.encoded, parameters, strict=True):
            span, likelihood = block.span, block.likelihood
            mean = z @ weights[:, span]
            fresh = likelihood.draw_latent(encoded, own, latent[:, span], mean, sd[span], rng)
            if update:
                own, fresh = likelihood.update(encoded, own, fresh, mean, sd[span], rng)
            latent[:, span] = fresh
            result.append(own)
        return result

    def log_likelihood(self, parameters: list[Parameters], mean: Array, sd: Array) -> Array:
        """Of each row's observed cells."""
        return sum(  # type: ignore[return-value]
            block.likelihood.log_probability(cells, own, mean[:, block.span], sd[block.span]).sum(1)
            for block, cells, own in zip(self.blocks, self.cells, parameters, strict=True)
        )


@dataclass(frozen=True)
class Model:
    rows: Rows
    prior: Prior
    eligible: Array
    """The buffet's customers: the rows that may hold features which are not frozen."""
    frozen: Array
    """Fixed weights (f, w) of the bias and the first features. f is 0 if nothing is fixed."""

    @classmethod
    def plain(cls, rows: Rows, prior: Prior) -> "Model":
        n_rows, width = rows.observed.shape
        return cls(rows, prior, np.ones(n_rows, dtype=bool), np.empty((0, width)))

    @property
    def plugins(self) -> list[Plugin]:
        return [self.prior, *(block.likelihood for block in self.rows.blocks)]

    @property
    def lead(self) -> int:
        """The columns of z, bias included, that are never born, merged or dropped."""
        return max(len(self.frozen), 1)


@dataclass
class State:
    z: Array
    """(n, 1 + k) of 0 and 1. The first column is the bias."""
    weights: Array
    """(1 + k, w)"""
    sd: Array
    latent: Array
    parameters: list[Parameters]
    alpha: float = 1.0
    spread: float = 1.0
    log_odds: Array = field(default_factory=lambda: np.zeros(1))
    """Of the slab, for each column of z. Only a prior that is not Gaussian uses it."""
