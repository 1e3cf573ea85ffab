"""Real numbers: x = shift + scale · y."""

import numpy as np

from latentia.contracts import Array, Cells, IntervalLikelihood, Parameters


def standardising(values: Array) -> Parameters:
    unit = np.maximum(np.nanmax(np.abs(values), axis=0), np.finfo(float).tiny)  # against overflow
    scale = np.nanstd(values / unit, axis=0) * unit
    return {
        "shift": np.nanmean(values / unit, axis=0) * unit,
        "scale": np.where(scale > 0, scale, 1),
    }


class Real(IntervalLikelihood):
    name = "real"
    summary = "Any number"

    def learn(self, cells: Cells) -> Parameters:
        return standardising(cells.values)

    def interval(self, cells: Cells, parameters: Parameters) -> tuple[Array, Array]:
        latent = (cells.values - parameters["shift"]) / parameters["scale"]
        return latent, latent

    def log_slope(self, cells: Cells, parameters: Parameters) -> Array:
        return np.broadcast_to(-np.log(parameters["scale"]), cells.values.shape)

    def decode(self, latent: Array, parameters: Parameters) -> Array:
        return parameters["shift"] + parameters["scale"] * latent
