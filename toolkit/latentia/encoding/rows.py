"""Rows of a mixed table as both engines reach them: through their likelihoods, all at once."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from latentia.contracts import (
    Array,
    Cells,
    IntervalLikelihood,
    LatentMoments,
    Likelihood,
    Parameters,
    Plugin,
)
from latentia.contracts.likelihood import numerical_moments
from latentia.encoding.schema import Block
from latentia.numerics.chunks import chunks


class _Part(NamedTuple):
    likelihood: Likelihood
    span: slice
    cells: Cells
    parameters: Parameters


class Rows:
    """`mean` and `sd` cover the latent columns of all blocks. `parameters` has a set a block."""

    def __init__(self, blocks: list[Block], cells: list[Cells], size: Array | None = None) -> None:
        """`size` (n, 1) is each row's size factor."""
        self.blocks, self.cells, self.size = blocks, cells, size

    @cached_property
    def encoded(self) -> list[Any]:
        return [
            block.likelihood.encode(part, self._sized(block, block.parameters))
            for block, part in zip(self.blocks, self.cells, strict=True)
        ]

    @cached_property
    def observed(self) -> Array:
        pairs = zip(self.blocks, self.cells, strict=True)
        seen = [np.repeat(~np.isnan(part.values), block.widths, axis=1) for block, part in pairs]
        return np.ascontiguousarray(np.hstack(seen))

    @cached_property
    def free_noise(self) -> Array:
        return np.concatenate(
            [np.full(block.widths.sum(), not block.likelihood.fixed_noise) for block in self.blocks]
        )

    @property
    def parameters(self) -> list[Parameters]:
        return [block.parameters for block in self.blocks]

    @property
    def plugins(self) -> list[Plugin]:
        return [block.likelihood for block in self.blocks]

    def subset(self, rows: Any) -> Rows:
        cells = [Cells(c.values[rows], c.censored[rows]) for c in self.cells]
        return Rows(self.blocks, cells, None if self.size is None else self.size[rows])

    def uncensored(self) -> Rows:
        cells = [Cells(c.values, np.zeros_like(c.censored)) for c in self.cells]
        return Rows(self.blocks, cells, self.size)

    def _sized(self, block: Block, parameters: Parameters) -> Parameters:
        if self.size is None or not block.likelihood.sized:
            return parameters
        return block.likelihood.at_size(parameters, self.size)

    def _parts(self, parameters: list[Parameters]) -> Iterator[_Part]:
        for block, cells, own in zip(self.blocks, self.cells, parameters, strict=True):
            yield _Part(block.likelihood, block.span, cells, self._sized(block, own))

    @cached_property
    def _exact(self) -> list[bool]:
        parts = zip(self._parts(self.parameters), self.encoded, strict=True)
        return [
            isinstance(likelihood, IntervalLikelihood)
            and bool(np.equal(*likelihood.ends(encoded, own))[~np.isnan(cells.values)].all())
            for (likelihood, _, cells, own), encoded in parts
        ]

    @cached_property
    def _moving(self) -> list[bool]:
        """Whether each block has an `update` of its own."""
        updates = [getattr(b.likelihood.update, "__func__", None) for b in self.blocks]
        pairs = zip(updates, self.blocks, strict=True)
        return [update is not Likelihood.update and not b.likelihood.sized for update, b in pairs]

    @cached_property
    def _pieces(self) -> list[tuple[slice, Rows]]:
        """Empty if all rows fit in one."""
        parts = list(chunks(*self.observed.shape))
        return [(rows, self.subset(rows)) for rows in parts] if len(parts) > 1 else []

    def draw_latent(
        self,
        latent: Array,
        parameters: list[Parameters],
        mean: Array | tuple[Array, Array],
        sd: Array,
        rng: np.random.Generator,
        update: bool = False,
        gaps_drawn: bool = False,
    ) -> list[Parameters]:
        """Redraw `latent` in place. With `update`, the likelihoods' parameters move too.

        A `mean` given as two factors is formed a block at a time, which spares a copy. With
        `gaps_drawn`, a block whose other cells are all exact has nothing left to draw.
        """
        result, every = list(parameters), range(len(self.blocks))
        moving = [index for index in every if update and self._moving[index]]
        still = [i for i in every if i not in moving and not (gaps_drawn and self._exact[i])]
        # An update needs all rows at once. The other blocks go in pieces that stay in the cache.
        work = [(rows, piece, still) for rows, piece in self._pieces or [(slice(None), self)]]
        for rows, piece, chosen in [*work, (slice(None), self, moving)]:
            if not chosen:
                continue
            left = mean[0][rows].astype(float) if isinstance(mean, tuple) else mean[rows]
            for index in chosen:
                block, encoded = self.blocks[index], piece.encoded[index]
                own, span = piece._sized(block, parameters[index]), block.span
                centre = left @ mean[1][:, span] if isinstance(mean, tuple) else left[:, span]
                deviation = sd[span] if sd.ndim == 1 else sd[rows, span]
                given, fresh = (np.ascontiguousarray(centre), deviation, rng), latent[rows, span]
                if not (gaps_drawn and self._exact[index]):
                    fresh = block.likelihood.draw_latent(encoded, own, fresh, *given)
                if chosen is moving:
                    result[index], fresh = block.likelihood.update(encoded, own, fresh, *given)
                latent[rows, span] = fresh
        return result

    def refit(self, parameters: list[Parameters], mean: Array, sd: Array) -> list[Parameters]:
        result = list(parameters)
        for index, (likelihood, span, _, own) in enumerate(self._parts(parameters)):
            if not likelihood.sized:
                result[index] = likelihood.refit(
                    self.encoded[index], own, mean[:, span], sd[..., span]
                )
        return result

    def moments(self, parameters: list[Parameters], mean: Array, sd: Array) -> LatentMoments:
        """With `log_mass` summed over each row."""
        result = LatentMoments(np.empty(mean.shape), np.empty(mean.shape), np.zeros(len(mean)))
        for index, (likelihood, span, cells, own) in enumerate(self._parts(parameters)):
            given = own, mean[:, span], sd[..., span]
            found = likelihood.moments(self.encoded[index], *given) or numerical_moments(
                likelihood, cells, *given
            )
            result.mean[:, span], result.variance[:, span] = found[:2]
            result.log_mass[:] += np.einsum("nd->n", found.log_mass)
        return result

    def log_likelihood(self, parameters: list[Parameters], mean: Array, sd: Array) -> Array:
        """Of each row's observed cells."""
        return sum(  # type: ignore[return-value]
            likelihood.log_probability(cells, own, mean[:, span], sd[..., span]).sum(axis=1)
            for likelihood, span, cells, own in self._parts(parameters)
        )

    def decode(self, latent: Array, parameters: list[Parameters]) -> list[Array]:
        """Each block's numbers or codes."""
        parts = self._parts(parameters)
        return [part.likelihood.decode(latent[:, part.span], part.parameters) for part in parts]


def seen_cells(x: Array, typed: Rows | None) -> Array:
    """Of plain columns, then latent ones."""
    return ~np.isnan(x) if typed is None else np.hstack([~np.isnan(x), typed.observed])


def mean_parameters(draws: list[list[Parameters]]) -> list[Parameters]:
    """Each block's, over a sampler's draws. One that never moved keeps its exact value and type."""

    def mean(values: list[Array]) -> Array:
        return values[0] if np.array_equal(values[0], values[-1]) else np.mean(values, axis=0)

    blocks = zip(*draws, strict=True)
    return [{name: mean([own[name] for own in block]) for name in block[0]} for block in blocks]
