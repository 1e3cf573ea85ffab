"""The data as the engine sees them: standardised residuals, reached only through sums over rows."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from latentia.bfr.data.blocks import Blocks, InMemory
from latentia.contracts import Array, Parameters
from latentia.io.stored import in_order


@dataclass(frozen=True)
class Batch:
    """Sums over one batch's rows x (n, p), and its design d (n, c + 1), which ends in ones."""

    design: Array
    design_gram: Array
    """d'd."""
    design_cross: Array
    """d'x."""
    squares: Array
    """Column sums of x²."""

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

    rows: Blocks
    batches: list[Batch]
    counts: Array
    """Rows that each batch counts for: fewer than it has if the design is integrated out."""
    noise_group: NDArray[np.intp]
    """For each batch, which set of noise variances it uses."""
    working: Working | None = None
    """None where every cell is a known number."""

    @classmethod
    def of(
        cls, rows: Blocks, covariates: Array, sizes: Array, counts: Array, noise_group: Array
    ) -> Studies:
        design = np.column_stack([covariates, np.ones(len(covariates))])
        sums = rows.fold(
            lambda batch, own, x: {
                batch: np.vstack([design[own].T @ x, np.einsum("ij,ij->j", x, x)])
            }
        )
        parts = enumerate(np.split(design, np.cumsum(sizes)[:-1]))
        batches = [Batch(d, d.T @ d, sums[index][:-1], sums[index][-1]) for index, d in parts]
        return cls(rows, batches, counts, noise_group)

    def with_rows(self, x: Array, working: Working | None) -> Studies:
        covariates = np.concatenate([batch.design[:, :-1] for batch in self.batches])
        rows = InMemory(x, self.sizes)
        fresh = Studies.of(rows, covariates, self.sizes, self.counts, self.noise_group)
        return replace(fresh, working=working)

    @property
    def x(self) -> Array:
        """All rows at once, which only hidden cells need."""
        assert isinstance(self.rows, InMemory)
        return self.rows.x

    @property
    def n_variables(self) -> int:
        return len(self.batches[0].squares)

    @property
    def sizes(self) -> Array:
        return np.array([len(batch.design) for batch in self.batches])

    @property
    def n_rows(self) -> int:
        return int(self.sizes.sum())

    def no_effects(self) -> Effects:
        terms, p = self.batches[0].design.shape[1] - 1, self.n_variables
        return Effects(np.zeros((terms, p)), np.zeros((len(self.batches), p)))

    def project(self, weights: list[Array]) -> Array:
        """x·w' (n, q), with each batch's own w (q, p)."""
        return in_order(self.rows.fold(lambda batch, rows, x: {rows.start: x @ weights[batch].T}))

    def cross(self, scores: Array) -> Array:
        """f'x for each batch, (batches, q, p)."""
        sums = self.rows.fold(lambda batch, rows, x: {batch: scores[rows].T @ x})
        return np.stack([sums.pop(batch) for batch in range(len(self.batches))])

    @property
    def density(self) -> float:
        """The information in an average cell, of those variables that its batch measured."""
        weight = np.ones(1) if self.working is None else self.working.weight
        return float(weight[weight > 0].mean())

    def split(self, rows: Array) -> list[Array]:
        """Views of an array in batch order, one a batch."""
        return np.split(rows, np.cumsum(self.sizes)[:-1])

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

    def moments(self, scores: Scores, effects: Effects) -> Moments:
        """The first of an iteration's two products with the data."""
        parts = list(zip(self.batches, self.split(scores.mean), strict=True))
        second = np.stack([f.T @ f for _, f in parts])
        design = np.stack([f.T @ batch.design for batch, f in parts])
        cross = self.cross(scores.mean)
        squares = np.empty((len(parts), self.n_variables))
        for index, batch in enumerate(self.batches):
            shift = effects.of_batch(index)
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
