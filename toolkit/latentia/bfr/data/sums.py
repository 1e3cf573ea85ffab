"""The data as the methods see them: standardised residuals, read only through sums over rows.

There are n rows sorted by batch, p variables, q factors and c covariates. In the formulas, x is a
row of data, f its scores, and d its row of `SortedDesign.matrix`.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from latentia.bfr.data.blocks import Blocks, InMemory
from latentia.bfr.data.design import SortedDesign
from latentia.contracts import Array, Parameters
from latentia.io.stored import in_order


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
    """The normal posterior of the scores: means (n, q) and covariances (batches, q, q)."""

    mean: Array
    covariance: Array


@dataclass(frozen=True)
class Moments:
    """Expected sufficient statistics: sums over each batch's rows."""

    second: Array
    """Σ E[f f'], (batches, q, q)."""
    design: Array
    """Σ E[f] d', (batches, q, c + 1)."""
    cross: Array
    """Σ E[f] (x − d·effects)', (batches, q, p)."""
    squares: Array
    """Σ (x − d·effects)², (batches, p)."""

    def residual_squares(self, loadings: Array, variance: Array) -> Array:
        """Σ E[(x − d·effects − f·loadings)²], (batches, p), from the loadings' moments (q, p)."""
        result = self.squares + np.einsum("lkk->lk", self.second) @ variance
        for row, second, cross in zip(result, self.second, self.cross, strict=True):
            row += np.einsum("kj,kj->j", loadings, second @ loadings)
            row -= 2 * np.einsum("kj,kj->j", loadings, cross)
        return np.maximum(result, 0.0)


@dataclass(frozen=True)
class WorkingResponse:
    """What goes with x when it holds working values for latent cells. See `latent.py`.

    Arrays are (batches, p). RSS is a residual sum of squares.
    """

    weight: Array
    """The information in an average cell, relative to an observed normal one."""
    counts: Array
    """The degrees of freedom for the noise variance."""
    expected_rss: Array
    """Of the observed cells, at the fit from which the working values were made."""
    working_rss: Array
    """The weighted RSS of the working values at that same fit."""
    fixed_precision: Array
    """(p,): NaN where the noise is learned."""
    parameters: list[Parameters]
    """Of the likelihoods."""


@dataclass(frozen=True)
class BatchedData:
    """The rows of all batches, with the sums that do not depend on any parameter."""

    rows: Blocks
    design: SortedDesign
    design_cross: Array
    """Σ d x', (batches, c + 1, p)."""
    squares: Array
    """Σ x², (batches, p)."""
    counts: Array
    """Each batch's degrees of freedom: fewer than its rows if the effects are integrated out."""
    noise_group: NDArray[np.intp]
    """For each batch, which set of noise variances it uses."""
    working: WorkingResponse | None = None
    """None where every cell is an observed number."""

    @classmethod
    def of(
        cls, rows: Blocks, design: SortedDesign, counts: Array, noise_group: Array
    ) -> BatchedData:
        matrix = design.matrix
        sums = rows.by_batch(
            lambda own, x: np.vstack([matrix[own].T @ x, np.einsum("ij,ij->j", x, x)])
        )
        return cls(rows, design, sums[:, :-1], sums[:, -1], counts, noise_group)

    def with_rows(self, x: Array, working: WorkingResponse | None) -> BatchedData:
        rows = InMemory(x, self.design.sizes)
        fresh = BatchedData.of(rows, self.design, self.counts, self.noise_group)
        return replace(fresh, working=working)

    @property
    def x(self) -> Array:
        """All rows at once, (n, p). Only fits with latent cells need it."""
        assert isinstance(self.rows, InMemory)
        return self.rows.x

    @property
    def n_rows(self) -> int:
        return len(self.design.covariates)

    @property
    def n_variables(self) -> int:
        return self.squares.shape[1]

    @property
    def n_batches(self) -> int:
        return len(self.squares)

    @property
    def mean_weight(self) -> float:
        """The mean working weight, over the variables that each batch measured."""
        weight = np.ones(1) if self.working is None else self.working.weight
        return float(weight[weight > 0].mean())

    @property
    def likelihood_parameters(self) -> list[Parameters]:
        return self.working.parameters if self.working else []

    def zero_effects(self) -> Effects:
        shape = self.design.covariates.shape[1], self.n_variables
        return Effects(np.zeros(shape), np.zeros(self.squares.shape))

    def project(self, weights: list[Array]) -> Array:
        """x·w' for every row, (n, q), with each batch's own weights w (q, p)."""
        return in_order(self.rows.fold(lambda batch, rows, x: {rows.start: x @ weights[batch].T}))

    def squares_around(self, batch: int, effects: Array) -> Array:
        """Σ (x − d·effects)² in one batch, (p,), given `Effects.of_batch`."""
        change = self.design.grams[batch] @ effects - 2 * self.design_cross[batch]
        return self.squares[batch] + np.einsum("cj,cj->j", effects, change)

    def moments(self, scores: Scores, effects: Effects) -> Moments:
        """This is the first of an iteration's two products with the data."""
        mean, matrix, slices = scores.mean, self.design.matrix, self.design.slices
        second = np.stack([mean[rows].T @ mean[rows] for rows in slices])
        second += self.counts[:, None, None] * scores.covariance
        design = np.stack([mean[rows].T @ matrix[rows] for rows in slices])
        cross, squares = self.rows.cross(mean), np.empty(self.squares.shape)
        for batch in range(self.n_batches):
            own = effects.of_batch(batch)
            cross[batch] -= design[batch] @ own
            squares[batch] = self.squares_around(batch, own)
        return Moments(second, design, cross, squares)

    def fitted(self, scores: Array, loadings: Array, effects: Effects) -> Array:
        """The (n, p) mean. Only fits with latent cells need it."""
        mean = np.empty((self.n_rows, self.n_variables))
        terms = np.hstack([scores, self.design.matrix])
        for batch, rows in enumerate(self.design.slices):
            weights = np.concatenate([loadings, effects.of_batch(batch)])
            np.matmul(terms[rows], weights, out=mean[rows])
        return mean

    def pool(self, values: Array) -> Array:
        """Sum an array over the batches of each noise group."""
        return (np.arange(self.noise_group.max() + 1)[:, None] == self.noise_group) @ values

    def noise_sums(self, squares: Array) -> tuple[Array, Array]:
        """From x's RSS (batches, p), the RSS and degrees of freedom of each learned variance."""
        if (working := self.working) is None:
            return self.pool(squares), self.pool(self.counts)[:, None]
        # The change in the working RSS only estimates that in the true one, so a fall is limited.
        change = working.weight * squares - working.working_rss
        squares = np.maximum(working.expected_rss + change, working.expected_rss / 4)
        free = np.isnan(working.fixed_precision)
        return self.pool(squares[:, free]), self.pool(working.counts[:, free])

    def precision(self, learned: Array) -> Array:
        """The noise precisions (batches, p), given those that are learned for each group."""
        if self.working is None:
            return learned[self.noise_group]
        precision = np.tile(self.working.fixed_precision, (self.n_batches, 1))
        precision[:, np.isnan(self.working.fixed_precision)] = learned[self.noise_group]
        return precision

    def weighted_precision(self, learned: Array) -> Array:
        """The noise precisions times the working weights, (batches, p)."""
        precision = self.precision(learned)
        return precision if self.working is None else precision * self.working.weight
