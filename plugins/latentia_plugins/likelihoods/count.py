"""Counts: the floor of a softplus."""

import numpy as np

from latentia.contracts import Array, Cells, IntervalLikelihood, Parameters
from latentia_plugins.likelihoods import softplus


class Count(IntervalLikelihood):
    name = "count"
    summary = "Whole numbers from 0 up"
    support = "whole numbers from 0 up"
    discrete = sized = True

    def accepts(self, values: Array) -> Array:
        return (values >= 0) & (values == np.floor(values))

    def learn(self, cells: Cells) -> Parameters:
        points = []
        for column in cells.values.T:
            values = np.sort(column[~np.isnan(column)])
            above = values[values > values[0]]
            points.append((above, np.searchsorted(values, above) / len(values)))
        return softplus.straightest(points)

    def at_size(self, parameters: Parameters, size: Array) -> Parameters:
        return parameters | {"bend": parameters["bend"] * size}

    def interval(self, cells: Cells, parameters: Parameters) -> tuple[Array, Array]:
        values = cells.values
        return softplus.inverse(values, parameters), softplus.inverse(values + 1, parameters)

    def log_slope(self, cells: Cells, parameters: Parameters) -> Array:
        """For counts so large that adding 1 changes nothing."""
        return softplus.log_slope(cells.values, parameters)

    def decode(self, latent: Array, parameters: Parameters) -> Array:
        return np.floor(softplus.forward(latent, parameters))
