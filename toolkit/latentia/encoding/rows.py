"""The rows of a table of mixed types, with each likelihood's methods applied to its block."""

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

Mean = Array | tuple[Array, Array]
"""A matrix, or its two factors, whose product is then formed a block at a time to save memory."""


class _Part(NamedTuple):
    likelihood: Likelihood
    span: slice
    cells: Cells
    parameters: Parameters


class Rows:
    """`mean` and `sd` cover the latent columns of all blocks. `parameters` has one item a block."""

    def __init__(self, blocks: list[Block], cells: list[Cells], size: Array | None = None) -> None:
        """`size` (n, 1) is each row's size factor."""
        self.blocks, self.cells, self.size = blocks, cells, size
        self._encodings: dict[int, Any] = {}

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
        result = Rows(self.blocks, cells, None if self.size is None else self.size[rows])
        result._learning = self._learning  # the sampler of new rows makes many small subsets
        return result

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

    def _encode(self, index: int) -> Any:
        block = self.blocks[index]
        return block.likelihood.encode(self.cells[index], self._sized(block, block.parameters))

    def _encoded(self, index: int) -> Any:
        if index not in self._encodings:
            self._encodings[index] = self._encode(index)
        return self._encodings[index]

    @cached_property
    def _learning(self) -> list[bool]:
        """Whether each block's parameters are learned in a fit, which takes all rows at once."""
        return [
            not block.likelihood.sized and _overrides(block.likelihood, "update", "refit")
            for block in self.blocks
        ]

    @cached_property
    def _split(self) -> list[tuple[slice, Rows]]:
        """A long table in pieces that stay in the processor's cache. Empty for a short table."""
        parts = list(chunks(len(self.cells[0].values), self.blocks[-1].span.stop))
        return [(rows, self.subset(rows)) for rows in parts] if len(parts) > 1 else []

    def _pieces(self, whole: bool = False) -> list[tuple[slice, Rows]]:
        """A learning block keeps its encoding in the whole table, and any other in the pieces."""
        return self._split if self._split and not whole else [(slice(None), self)]

    @cached_property
    def _exact(self) -> list[bool]:
        """Whether each block's observed cells determine their latent values."""
        return [
            all(piece._is_exact(index) for _, piece in self._pieces(whole=learning))
            for index, learning in enumerate(self._learning)
        ]

    def _is_exact(self, index: int) -> bool:
        block = self.blocks[index]
        if not isinstance(block.likelihood, IntervalLikelihood):
            return False
        ends = block.likelihood.ends(self._encoded(index), self._sized(block, block.parameters))
        return bool(np.equal(*ends)[~np.isnan(self.cells[index].values)].all())

    def draw_latent(
        self,
        latent: Array,
        parameters: list[Parameters],
        mean: Mean,
        sd: Array,
        rng: np.random.Generator,
        update: bool = False,
        gaps_drawn: bool = False,
    ) -> list[Parameters]:
        """Redraw `latent` in place. With `update`, also draw the likelihoods' parameters.

        With `gaps_drawn`, a block whose observed cells are all exact has nothing left to draw.
        """
        result, every = list(parameters), range(len(self.blocks))
        drawn = [index for index in every if not (gaps_drawn and self._exact[index])]
        updated = [index for index in every if update and self._learning[index]]
        by_piece = [index for index in drawn if index not in updated]
        for rows, piece in self._pieces():
            for index, block, centre, scale in self._normals(by_piece, rows, mean, sd):
                # The whole table holds a learning block's encoding, so a piece does not keep it.
                temporary = self._learning[index] and piece is not self
                encoded = piece._encode(index) if temporary else piece._encoded(index)
                own, values = piece._sized(block, parameters[index]), latent[rows, block.span]
                values[:] = block.likelihood.draw_latent(encoded, own, values, centre, scale, rng)
        for index, block, centre, scale in self._normals(updated, slice(None), mean, sd):
            given, values = (self._encoded(index), parameters[index]), latent[:, block.span]
            if index in drawn:
                values = block.likelihood.draw_latent(*given, values, centre, scale, rng)
            result[index], values = block.likelihood.update(*given, values, centre, scale, rng)
            latent[:, block.span] = values
        return result

    def _normals(
        self, indices: list[int], rows: slice, mean: Mean, sd: Array
    ) -> Iterator[tuple[int, Block, Array, Array]]:
        """Each of these blocks, with the mean and sd of its latent values in these rows."""
        if not indices:
            return
        left = mean[0][rows].astype(float) if isinstance(mean, tuple) else mean[rows]
        for index in indices:
            span = self.blocks[index].span
            centre = left @ mean[1][:, span] if isinstance(mean, tuple) else left[:, span]
            yield index, self.blocks[index], np.ascontiguousarray(centre), _sd_of(sd, rows, span)

    def refit(self, parameters: list[Parameters], mean: Array, sd: Array) -> list[Parameters]:
        result = list(parameters)
        for index, (likelihood, span, _, own) in enumerate(self._parts(parameters)):
            if self._learning[index]:
                result[index] = likelihood.refit(
                    self._encoded(index), own, mean[:, span], sd[..., span]
                )
        return result

    def moments(self, parameters: list[Parameters], mean: Array, sd: Array) -> LatentMoments:
        """With `log_mass` summed over each row."""
        result = LatentMoments(np.empty(mean.shape), np.empty(mean.shape), np.zeros(len(mean)))
        for index, block in enumerate(self.blocks):
            likelihood, span = block.likelihood, block.span
            for rows, piece in self._pieces(whole=self._learning[index]):
                own = piece._sized(block, parameters[index])
                given = own, mean[rows, span], _sd_of(sd, rows, span)
                found = likelihood.moments(piece._encoded(index), *given) or numerical_moments(
                    likelihood, piece.cells[index], *given
                )
                result.mean[rows, span], result.variance[rows, span] = found[:2]
                result.log_mass[rows] += np.einsum("nd->n", found.log_mass)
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


def _overrides(likelihood: Likelihood, *methods: str) -> bool:
    return any(
        getattr(getattr(likelihood, name), "__func__", None) is not getattr(Likelihood, name)
        for name in methods
    )


def _sd_of(sd: Array, rows: slice, span: slice) -> Array:
    return sd[span] if sd.ndim == 1 else sd[rows, span]


def seen_cells(x: Array, typed: Rows | None) -> Array:
    """Which cells are observed: the plain columns, followed by the latent ones."""
    return ~np.isnan(x) if typed is None else np.hstack([~np.isnan(x), typed.observed])


def mean_parameters(draws: list[list[Parameters]]) -> list[Parameters]:
    """Each block's posterior mean. A parameter that never moved keeps its exact value and type."""

    def mean(values: list[Array]) -> Array:
        return values[0] if np.array_equal(values[0], values[-1]) else np.mean(values, axis=0)

    blocks = zip(*draws, strict=True)
    return [{name: mean([own[name] for own in block]) for name in block[0]} for block in blocks]
