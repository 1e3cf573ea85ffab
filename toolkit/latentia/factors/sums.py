"""The data as the engine sees them: standardised residuals, reached only through sums over rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from latentia.contracts import Array, Parameters

_CHUNK_CELLS = 1 << 19


def chunks(length: int, width: int) -> Iterator[slice]:
    """Slices over `length` lines of `width` cells, sized so that a temporary copy stays small."""
    step = max(_CHUNK_CELLS // max(width, 1), 1)
    return (slice(start, start + step) for start in range(0, length, step))


@dataclass(frozen=True)
class Batch:
    """One batch's rows x (n, p) and design d (n, c + 1), whose last column is ones."""

    x: Array
    design: Array
    design_gram: Array
    """d'd."""
    design_cross: Array
    """d'x."""
    squares: Array
    """Column sums of x²."""

    @classmethod
    def of(cls, x: Array, covariates: Array) -> "Batch":
        design = np.column_stack([covariates, np.ones(len(x))])
        return cls(x, design, design.T @ design, design.T @ x, np.einsum("ij,ij->j", x, x))

    def squares_around(self, effects: Array) -> Array:
        """Column sums of (x − d·effects)²."""
        change = self.design_gram @ effects - 2 * self.design_cross
        return self.squares + np.einsum("cj,cj->j", effects, change)


@dataclass(frozen=True)
class Effects:
    """Coefficients of the covariates (c, p) and means of the batches (batches, p)."""

    coef: Array
    means: Array

    def of_batch(self, index: int) -> Array:
        """The (c + 1, p) matrix that multiplies that batch's design."""
        return np.concatenate([self.coef, self.means[index : index + 1]])


@dataclass(frozen=True)
class Scores:
    """The normal posterior of the factors: means (n, q) in batch order, a covariance a batch."""

    mean: Array
    covariance: Array


@dataclass(frozen=True)
class Moments:
    """Sums over each batch's rows that involve the scores f. The first axis is the batch."""

    second: Array
    """Σ E[f f'], (q, q)."""
    design: Array
    """Σ E[f] d', (q, c + 1)."""
    cross: Array
    """Σ E[f] (x − d·effects)', (q, p)."""
    squares: Array
    """Σ (x − d·effects)², (p,)."""


@dataclass(frozen=True)
class Working:
    """How the batches' x stands in for cells that are missing, or seen through a likelihood.

    Arrays are (batches, p). `hidden.py` explains the method.
    """

    weight: Array
    """The share of a normal cell's information that an average cell holds."""
    counts: Array
    """Cells that inform the noise variance."""
    misfit: Array
    """Their expected sum of squared residuals, when x was made."""
    working_misfit: Array
    """The weighted sum of x's squared residuals then."""
    fixed_precision: Array
    """(p,): NaN where the noise is learned."""
    parameters: list[Parameters]
    """Of the likelihoods."""


@dataclass(frozen=True)
class Studies:
    """All batches, with what the updates need to know of them."""

    batches: list[Batch]
    counts: Array
    """Rows that each batch counts for: fewer than it has if the design is integrated out."""
    noise_group: NDArray[np.intp]
    """For each batch, which set of noise variances it uses."""
    working: Working | None = None
    """None where every cell is a known number."""

    @property
    def n_variables(self) -> int:
        return self.batches[0].x.shape[1]

    @property
    def n_rows(self) -> int:
        return sum(len(batch.x) for batch in self.batches)

    @property
    def density(self) -> float:
        """The information in an average cell, of those variables that its batch measured."""
        weight = np.ones(1) if self.working is None else self.working.weight
        return float(weight[weight > 0].mean())

    def split(self, rows: Array) -> list[Array]:
        """Views of an array in batch order, one a batch."""
        return np.split(rows, np.cumsum([len(batch.x) for batch in self.batches[:-1]], dtype=int))

    def pool(self, values: Array) -> Array:
        """Sum an array over the batches of each noise group."""
        return (np.arange(self.noise_group.max() + 1)[:, None] == self.noise_group) @ values

    def noise_sums(self, squares: Array) -> tuple[Array, Array]:
        """From x's residual squares: the squares and counts of each group's learned variances."""
        if (working := self.working) is None:
            return self.pool(squares), self.pool(self.counts)[:, None]
        # The change in x's squares only predicts that of the real ones, so it is not trusted far.
        change = working.weight * squares - working.working_misfit
        squares = np.maximum(working.misfit + change, working.misfit / 4)
        free = np.isnan(working.fixed_precision)
        return self.pool(squares[:, free]), self.pool(working.counts[:, free])

    def precision(self, learned: Array) -> Array:
        """The noise precisions (batches, p), given those that are learned for each group."""
        if self.working is None:
            return learned[self.noise_group]
        precision = np.tile(self.working.fixed_precision, (len(self.batches), 1))
        precision[:, np.isnan(self.working.fixed_precision)] = learned[self.noise_group]
        return precision

    def information(self, learned: Array) -> Array:
        """The precisions with which x is fitted."""
        precision = self.precision(learned)
        return precision if self.working is None else precision * self.working.weight

    def fitted(self, scores: Array, loadings: Array, effects: Effects) -> Array:
        """The (n, p) mean. Complete data never need it."""
        mean = np.empty((self.n_rows, self.n_variables))
        parts = zip(self.batches, self.split(scores), self.split(mean), strict=True)
        for index, (batch, f, out) in enumerate(parts):
            weights = np.concatenate([loadings, effects.of_batch(index)])
            np.matmul(np.hstack([f, batch.design]), weights, out=out)
        return mean

    def with_rows(self, x: Array, working: Working) -> "Studies":
        parts = zip(self.split(x), self.batches, strict=True)
        batches = [Batch.of(rows, batch.design[:, :-1]) for rows, batch in parts]
        return replace(self, batches=batches, working=working)

    def moments(self, scores: Scores, effects: Effects) -> Moments:
        """The first of an iteration's two products with the data."""
        parts = list(zip(self.batches, self.split(scores.mean), strict=True))
        second = np.stack([f.T @ f for _, f in parts])
        design = np.stack([f.T @ batch.design for batch, f in parts])
        cross = np.empty((len(parts), scores.mean.shape[1], self.n_variables))
        squares = np.empty((len(parts), self.n_variables))
        for index, (batch, f) in enumerate(parts):
            shift = effects.of_batch(index)
            np.matmul(f.T, batch.x, out=cross[index])
            cross[index] -= design[index] @ shift
            squares[index] = batch.squares_around(shift)
        second += self.counts[:, None, None] * scores.covariance
        return Moments(second, design, cross, squares)


def residual_squares(moments: Moments, loadings: Array, variance: Array) -> Array:
    """Expected sums of squared residuals, (batches, p), without forming a residual."""
    result = moments.squares + np.einsum("lkk->lk", moments.second) @ variance
    for row, second, cross in zip(result, moments.second, moments.cross, strict=True):
        row += np.einsum("kj,kj->j", loadings, second @ loadings)
        row -= 2 * np.einsum("kj,kj->j", loadings, cross)
    return np.maximum(result, 0.0)
