"""Latent cells: those that are missing, or observed only through a likelihood.

The sampler draws them. The other methods fit a working value in their place, as Fisher scoring
does: the fitted mean, plus the expected residual over a weight. The weight is the average
information in a variable's cells within a batch, so the scores keep one covariance for each batch.
Where the weight is small a full step could diverge, so the step is damped.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from latentia.bfr.data.prepare import Prepared
from latentia.bfr.data.sums import BatchedData, WorkingResponse
from latentia.contracts import Array, Plugin
from latentia.encoding.rows import Rows

# A cell's information is at most 1, so dividing by more than ½ overshoots less than twofold.
_SAFE_WEIGHT = 0.55
_LEAST_WEIGHT = 0.02


@dataclass(frozen=True)
class LatentCells:
    """Rows are sorted by batch. Plain columns come first, then the likelihoods' latent ones."""

    plain: Array
    """The plain columns, standardised. Only their observed cells are read."""
    seen: Array
    """(n, p): which cells were observed."""
    n_seen: Array
    """(batches, p)"""
    typed: Rows | None
    origin: Array
    unit: Array
    """A likelihood's latent value is origin + unit · the standardised value."""

    @classmethod
    def of(cls, prepared: Prepared, seen: Array, typed: Rows | None) -> LatentCells:
        """`seen` and `typed` are in the user's row order."""
        data, design, fitted = prepared.data, prepared.data.design, prepared.least_squares
        width = 0 if typed is None else typed.observed.shape[1]
        n_plain = data.n_variables - width
        seen = seen[prepared.order][:, prepared.varying]
        n_seen = np.stack([rows.sum(axis=0) for rows in design.split(seen)])
        origin = np.concatenate(
            [
                rows @ fitted.of_batch(batch)[:, fitted.means.shape[1] - width :]
                for batch, rows in enumerate(design.split(design.matrix))
            ]
        )
        typed = typed and typed.subset(prepared.order)
        return cls(data.x[:, :n_plain], seen, n_seen, typed, origin, prepared.scale[n_plain:])

    @property
    def plugins(self) -> list[Plugin]:
        return self.typed.plugins if self.typed else []

    @cached_property
    def _gaps(self) -> tuple[Array, ...]:
        """The rows and columns of the missing plain cells."""
        return np.nonzero(~self.seen[:, : self.plain.shape[1]])

    def initial_response(self, data: BatchedData) -> WorkingResponse:
        """Before any fit, an observed cell has weight 1 and a missing one has weight 0."""
        sizes, zeros = data.design.sizes[:, None], np.zeros(self.n_seen.shape)
        counts = np.maximum(self.n_seen - (sizes - data.counts[:, None]), 0)
        fixed, parameters = np.full(data.n_variables, np.nan), []
        if self.typed is not None:
            fixed[self.plain.shape[1] :] = np.where(self.typed.free_noise, np.nan, self.unit**2)
            parameters = self.typed.parameters
        weight = self._weight(data, self.n_seen)
        return WorkingResponse(weight, counts, zeros, zeros, fixed, parameters)

    def expect(self, data: BatchedData, mean: Array, learned: Array) -> tuple[BatchedData, float]:
        """New working values at the fitted `mean` (n, p) and the `learned` noise precisions.

        Also the log likelihood of the observed cells, less that of the old working values.
        """
        assert data.working is not None
        working, n_plain, precision = data.working, self.plain.shape[1], data.precision(learned)
        parameters, correction = working.parameters, 0.0

        # 1. Each observed cell's expected residual, and each batch's sum of their variances.
        residual, variance = np.empty(mean.shape), np.zeros(precision.shape)
        np.subtract(self.plain, mean[:, :n_plain], out=residual[:, :n_plain])
        if self.typed is not None:
            centre, sd = self._latent_normal(data, mean, precision)
            parameters = self.typed.refit(parameters, centre, sd)
            latent = self.typed.moments(parameters, centre, sd)
            residual[:, n_plain:] = (latent.mean - centre) / self.unit
            by_batch = data.design.split(latent.variance * self.seen[:, n_plain:])
            variance[:, n_plain:] = [rows.sum(axis=0) / self.unit**2 for rows in by_batch]
            # The noise's term of the objective already has ½ log τ for each cell.
            normaliser = np.vdot(self.n_seen[:, n_plain:], np.log(precision[:, n_plain:])) / 2
            correction = latent.log_mass.sum() - normaliser
        residual *= self.seen

        # 2. The weights. An observed cell's information is 1 − τ · its latent variance.
        weight = self._weight(data, self.n_seen - variance * precision)
        # The first step is not damped, since x holds start values and no working values yet.
        divisor = np.maximum(weight, _SAFE_WEIGHT if working.expected_rss.any() else _LEAST_WEIGHT)
        damping = (1 - weight / divisor) * (weight > 0)

        # 3. Working value = mean + residual / divisor + damping · the old working residual.
        squares, working_squares = np.empty((2, *precision.shape))
        old_precision = precision * working.weight
        for batch, rows in enumerate(data.design.slices):
            old, new = data.x[rows] - mean[rows], residual[rows]
            squares[batch] = np.einsum("ij,ij->j", new, new)
            correction += np.einsum("ij,ij->j", old, old) @ old_precision[batch] / 2
            old *= damping[batch]
            new /= divisor[batch]
            new += old
            working_squares[batch] = np.einsum("ij,ij->j", new, new)
            new += mean[rows]
        correction -= np.vdot(precision[:, :n_plain], squares[:, :n_plain]) / 2
        working = replace(
            working,
            weight=weight,
            expected_rss=squares + variance,
            working_rss=weight * working_squares,
            parameters=parameters,
        )
        return data.with_rows(residual, working), float(correction)

    def draw(
        self, data: BatchedData, mean: Array, learned: Array, rng: np.random.Generator
    ) -> BatchedData:
        """A Gibbs step. A variable that a batch lacks gets weight 0 there, which mixes better."""
        assert data.working is not None
        working, n_plain, precision = data.working, self.plain.shape[1], data.precision(learned)
        x, parameters = np.empty(mean.shape), working.parameters
        rows, columns = self._gaps
        gap_sd = (precision**-0.5)[data.design.batch[rows], columns]
        x[:, :n_plain] = self.plain
        x[rows, columns] = mean[rows, columns] + gap_sd * rng.standard_normal(len(rows))
        if self.typed is not None:
            latent = self.origin + self.unit * data.x[:, n_plain:]
            centre, sd = self._latent_normal(data, mean, precision)
            parameters = self.typed.draw_latent(latent, parameters, centre, sd, rng, update=True)
            x[:, n_plain:] = (latent - self.origin) / self.unit
        weight, zeros = (self.n_seen > 0) * 1.0, np.zeros(precision.shape)
        counts = weight * data.design.sizes[:, None]
        return data.with_rows(
            x, WorkingResponse(weight, counts, zeros, zeros, working.fixed_precision, parameters)
        )

    def _latent_normal(
        self, data: BatchedData, mean: Array, precision: Array
    ) -> tuple[Array, Array]:
        """The mean and standard deviation of the latent columns, in the likelihoods' units."""
        n_plain = self.plain.shape[1]
        sd = np.repeat(self.unit / np.sqrt(precision[:, n_plain:]), data.design.sizes, axis=0)
        return self.origin + self.unit * mean[:, n_plain:], sd

    def _weight(self, data: BatchedData, information: Array) -> Array:
        """From each batch's total `information` on each variable, (batches, p)."""
        average = information / data.design.sizes[:, None]
        return np.clip(average, _LEAST_WEIGHT, 1) * (self.n_seen > 0)
