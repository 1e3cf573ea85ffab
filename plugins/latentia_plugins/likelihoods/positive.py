"""Positive numbers, through a softplus. A heap at the lowest value is read as a detection limit."""

import numpy as np

from latentia.contracts import Array, Cells, IntervalLikelihood, Parameters
from latentia_plugins.likelihoods import softplus

_HEAP = 0.05


class Positive(IntervalLikelihood):
    name = "positive"
    summary = "Numbers from 0 up, which may be skewed"
    support = "numbers from 0 up"

    def accepts(self, values: Array) -> Array:
        return values >= 0

    def learn(self, cells: Cells) -> Parameters:
        points, floors = [], []
        for column in cells.values.T:
            values = np.sort(column[~np.isnan(column)])
            shares = (np.arange(len(values)) + 0.5) / len(values)
            heap = (values == values[0]).sum()
            if values[0] == 0 or heap > max(_HEAP * len(values), 2):
                floors.append((values[0], (values[0] + values[heap]) / 2))
                points.append((values[heap:], shares[heap:]))
            else:
                floors.append((0, values[0] / 1000))  # a later zero must still be possible
                points.append((values, shares))
        floor, limit = np.transpose(floors)
        return softplus.straightest(points) | {"floor": floor, "limit": limit}

    def interval(self, cells: Cells, parameters: Parameters) -> tuple[Array, Array]:
        upper = softplus.inverse(np.maximum(cells.values, parameters["limit"]), parameters)
        return np.where(cells.values < parameters["limit"], -np.inf, upper), upper

    def log_slope(self, cells: Cells, parameters: Parameters) -> Array:
        return softplus.log_slope(cells.values, parameters)

    def decode(self, latent: Array, parameters: Parameters) -> Array:
        values = softplus.forward(latent, parameters)
        return np.where(values <= parameters["limit"] * (1 + 1e-12), parameters["floor"], values)
