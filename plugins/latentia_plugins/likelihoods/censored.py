"""Right-censored times: log x = shift + scale · y."""

import numpy as np

from latentia.contracts import Array, Cells, IntervalLikelihood, Parameters
from latentia_plugins.likelihoods.real import standardising


class Censored(IntervalLikelihood):
    """A time of 0 means some time before half of the shortest other one."""

    name = "censored"
    summary = "Times to an event, some of them only lower bounds"
    support = "times from 0 up"
    censoring = True
    centre = "median"

    def accepts(self, values: Array) -> Array:
        return values >= 0

    def learn(self, cells: Cells) -> Parameters:
        limit = np.where(cells.values > 0, cells.values, np.inf).min(axis=0) / 2
        return standardising(np.log(np.maximum(cells.values, limit))) | {"limit": limit}

    def interval(self, cells: Cells, parameters: Parameters) -> tuple[Array, Array]:
        times = np.where(cells.values == 0, parameters["limit"], cells.values)
        latent = (np.log(times) - parameters["shift"]) / parameters["scale"]
        return np.where(cells.values == 0, -np.inf, latent), np.where(
            cells.censored, np.inf, latent
        )

    def log_slope(self, cells: Cells, parameters: Parameters) -> Array:
        with np.errstate(divide="ignore"):
            return -np.log(cells.values * parameters["scale"])

    def decode(self, latent: Array, parameters: Parameters) -> Array:
        return np.exp(np.minimum(parameters["shift"] + parameters["scale"] * latent, 700))
