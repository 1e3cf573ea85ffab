"""Two labels: the second where the latent value passes a cut."""

import numpy as np
from scipy.special import ndtri

from latentia.contracts import Array, Cells, IntervalLikelihood, Parameters


class Binary(IntervalLikelihood):
    name = "binary"
    summary = "Two labels"
    support = "two different values"
    labels = "unordered"
    fixed_noise = discrete = True
    centre = "mode"

    def accepts(self, values: Array) -> Array:
        return values < 2

    def learn(self, cells: Cells) -> Parameters:
        return {"cut": -ndtri(np.nanmean(cells.values, axis=0))}

    def interval(self, cells: Cells, parameters: Parameters) -> tuple[Array, Array]:
        second, cut = cells.values == 1, parameters["cut"]
        return np.where(second, cut, -np.inf), np.where(second, np.inf, cut)

    def decode(self, latent: Array, parameters: Parameters) -> Array:
        return (latent > parameters["cut"]).astype(float)
