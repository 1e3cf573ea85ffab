"""Posterior draws of a factor regression, and their quantiles."""

from dataclasses import dataclass

import numpy as np

from latentia.bfr.predict.model import FactorModel
from latentia.contracts import Array
from latentia.encoding.design import Design
from latentia.numerics.chunks import chunks

QUANTITIES = ("mean", "loadings", "scores", "coef", "batch_effects", "noise_variance")


@dataclass(frozen=True)
class FactorDraws:
    """(chains, draws, …), then shaped as in `FactorModel`. All are standardised.

    `coef` and `means` are departures from the model's, so that single precision is enough.
    """

    loadings: Array
    scores: Array
    coef: Array
    means: Array
    noise_variance: Array
    traces: dict[str, Array]

    def in_units(self, model: FactorModel, quantity: str) -> Array:
        """Any quantity but the mean, which would be too large."""
        match quantity:
            case "loadings":
                return self.loadings * model.scale
            case "coef":
                return model.coef + self.coef * model.scale
            case "batch_effects":
                departure = self.means - (model.covariate_centre @ self.coef)[:, :, None]
                return model.batch_effects[: self.means.shape[2]] + departure * model.scale
            case "noise_variance":
                return self.noise_variance * model.scale**2
        return self.scores.astype(float)

    def mean_quantiles(self, model: FactorModel, design: Design, levels: list[float]) -> Array:
        """(levels, n, p), of the fitted samples' means."""
        n, p = self.scores.shape[2], len(model.scale)
        covariates = (design.covariates - model.covariate_centre).astype(np.float32)
        result = np.empty((len(levels), n, p))
        for rows in chunks(n, self.means.shape[0] * self.means.shape[1] * p // 8):
            draws = self.scores[:, :, rows] @ self.loadings + covariates[rows] @ self.coef
            draws += self.means[:, :, design.batch[rows]]
            result[:, rows] = quantiles(draws, levels)
        return model.offset(design) + result * model.scale


def quantiles(draws: Array, levels: list[float]) -> Array:
    """Over chains and draws. Weibull's positions make the coverage right for few draws."""
    by_cell = np.moveaxis(np.concatenate(draws), 0, -1).copy()
    by_cell.sort()  # vectorised, which makes it quicker than the selection inside `quantile`
    return np.quantile(by_cell, levels, axis=-1, method="weibull", overwrite_input=True)
