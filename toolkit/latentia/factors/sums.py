"""The data as the engine sees them: standardised residuals, reached only through sums over rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from latentia.contracts import Array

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
class Studies:
    """All batches, with what the updates need to know of them."""

    batches: list[Batch]
    counts: Array
    """Rows that each batch counts for: fewer than it has if the design is integrated out."""
    noise_group: NDArray[np.intp]
    """For each batch, which set of noise variances it uses."""

    @property
    def n_variables(self) -> int:
        return self.batches[0].x.shape[1]

    @property
    def n_rows(self) -> int:
        return sum(len(batch.x) for batch in self.batches)

    def split(self, rows: Array) -> list[Array]:
        """Views of an array in batch order, one a batch."""
        return np.split(rows, np.cumsum([len(batch.x) for batch in self.batches[:-1]], dtype=int))

    def pool(self, values: Array) -> Array:
        """Sum an array over the batches of each noise group."""
        return (np.arange(self.noise_group.max() + 1)[:, None] == self.noise_group) @ values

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
