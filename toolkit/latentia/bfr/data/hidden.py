"""Cells that are missing, or seen only through a likelihood, as numbers that the loop can fit.

A sampler draws them. The other methods use a working value, as Fisher scoring does: the fitted
mean, plus the expected residual over a weight. The weight is the average information in a
variable's cells within a batch, so that the loop keeps one score covariance for each batch.
Where the weight is small a full step could diverge, so working values move only part of the way.
"""

from dataclasses import dataclass, replace

import numpy as np

from latentia.bfr.data.guesses import for_start
from latentia.bfr.data.prepare import Prepared
from latentia.bfr.data.sums import Studies, Working
from latentia.contracts import Array, Plugin
from latentia.encoding.rows import Rows

_SAFE_WEIGHT = 0.55  # no cell holds more than 1, so above ½ a step cannot overshoot twofold
_LEAST_WEIGHT = 0.02


@dataclass(frozen=True)
class Hidden:
    """Rows are in batch order. Plain columns come first, then the likelihoods' latent ones."""

    known: Array
    """The plain columns, in the engine's units."""
    seen: Array
    n_seen: Array
    """(batches, p)"""
    typed: Rows | None
    origin: Array
    unit: Array
    """A latent value is origin + unit · the engine's value."""

    @classmethod
    def of(cls, prepared: Prepared, seen: Array, typed: Rows | None) -> tuple[Hidden, Studies]:
        studies, width = prepared.studies, 0 if typed is None else typed.observed.shape[1]
        plain, unit = studies.n_variables - width, prepared.scale[studies.n_variables - width :]
        seen, fixed = seen[prepared.order][:, prepared.varying], np.full(plain + width, np.nan)
        fitted = prepared.least_squares
        origin = np.concatenate(
            [
                batch.design @ fitted.of_batch(index)[:, fitted.means.shape[1] - width :]
                for index, batch in enumerate(studies.batches)
            ]
        )
        if typed is not None:
            typed = typed.subset(prepared.order)
            fixed[plain:] = np.where(typed.free_noise, np.nan, unit**2)
        known = studies.x[:, :plain]
        n_seen = np.stack([rows.sum(axis=0) for rows in studies.split(seen)])
        sizes = studies.sizes[:, None]
        counts = np.maximum(n_seen - (sizes - studies.counts[:, None]), 0)
        none, parameters = np.zeros(n_seen.shape), typed.parameters if typed else []
        working = Working(_weight(n_seen, n_seen, sizes), counts, none, none, fixed, parameters)
        x = for_start(studies, seen, n_seen > 0, typed)
        return cls(known, seen, n_seen, typed, origin, unit), studies.with_rows(x, working)

    @property
    def plugins(self) -> list[Plugin]:
        return self.typed.plugins if self.typed else []

    def _latent_law(self, studies: Studies, mean: Array, precision: Array) -> tuple[Array, Array]:
        """The mean and deviation of the latent values, in the likelihoods' units."""
        plain, sizes = self.known.shape[1], studies.sizes
        sd = np.repeat(self.unit / np.sqrt(precision[:, plain:]), sizes, axis=0)
        return self.origin + self.unit * mean[:, plain:], sd

    def expect(self, studies: Studies, mean: Array, learned: Array) -> tuple[Studies, float]:
        """New working values around `mean`, and what the old ones' log likelihood was off by."""
        assert studies.working is not None
        working, plain, precision = studies.working, self.known.shape[1], studies.precision(learned)
        parameters, correction = working.parameters, 0.0
        residual, spread = np.empty(mean.shape), np.zeros(precision.shape)
        np.subtract(self.known, mean[:, :plain], out=residual[:, :plain])
        if self.typed is not None:
            centre, sd = self._latent_law(studies, mean, precision)
            parameters = self.typed.refit(parameters, centre, sd)
            latent = self.typed.moments(parameters, centre, sd)
            residual[:, plain:] = (latent.mean - centre) / self.unit
            variance = studies.split(latent.variance * self.seen[:, plain:])
            spread[:, plain:] = [rows.sum(axis=0) / self.unit**2 for rows in variance]
            # The noise's objective has the normaliser.
            normaliser = np.vdot(self.n_seen[:, plain:], np.log(precision[:, plain:])) / 2
            correction = latent.log_mass.sum() - normaliser
        residual *= self.seen
        sizes = studies.sizes[:, None]
        weight = _weight(self.n_seen - spread * precision, self.n_seen, sizes)
        squares, working_squares = np.empty((2, *precision.shape))
        # The start's values are no working values, so the first move is a whole one.
        divisor = np.maximum(weight, _SAFE_WEIGHT if working.misfit.any() else _LEAST_WEIGHT)
        lag = (1 - weight / divisor) * (weight > 0)
        parts = zip(*map(studies.split, (studies.x, mean, residual)), strict=True)
        for index, (x, centre, rows) in enumerate(parts):
            old, squares[index] = x - centre, np.einsum("ij,ij->j", rows, rows)
            correction += np.einsum("ij,ij->j", old, old) @ (precision * working.weight)[index] / 2
            rows /= divisor[index]
            rows += lag[index] * old
            working_squares[index] = np.einsum("ij,ij->j", rows, rows)
            rows += centre
        correction -= np.vdot(precision[:, :plain], squares[:, :plain]) / 2
        working = replace(
            working,
            weight=weight,
            misfit=squares + spread,
            working_misfit=weight * working_squares,
            parameters=parameters,
        )
        return studies.with_rows(residual, working), float(correction)

    def draw(
        self, studies: Studies, mean: Array, learned: Array, rng: np.random.Generator
    ) -> Studies:
        """A Gibbs step. A variable that a batch lacks is left out there, which mixes better."""
        assert studies.working is not None
        working, plain, precision = studies.working, self.known.shape[1], studies.precision(learned)
        sizes = studies.sizes
        x, parameters = studies.x.copy(), working.parameters
        rows, columns = np.nonzero(~self.seen[:, :plain])
        noise = precision[np.repeat(np.arange(len(sizes)), sizes)[rows], columns] ** -0.5
        x[:, :plain] = self.known
        x[rows, columns] = mean[rows, columns] + noise * rng.standard_normal(len(rows))
        if self.typed is not None:
            latent = self.origin + self.unit * x[:, plain:]
            centre, sd = self._latent_law(studies, mean, precision)
            parameters = self.typed.draw_latent(latent, parameters, centre, sd, rng, update=True)
            x[:, plain:] = (latent - self.origin) / self.unit
        weight, none = (self.n_seen > 0) * 1.0, np.zeros(precision.shape)
        counts = weight * sizes[:, None]
        return studies.with_rows(
            x, Working(weight, counts, none, none, working.fixed_precision, parameters)
        )


def _weight(information: Array, n_seen: Array, sizes: Array) -> Array:
    return np.clip(information / sizes, _LEAST_WEIGHT, 1) * (n_seen > 0)
