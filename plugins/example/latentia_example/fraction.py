"""Fractions that may be exactly 0 or 1, such as the share of cells that stain."""

import numpy as np

from latentia.contracts import Array, Cells, IntervalLikelihood, Parameters


class Fraction(IntervalLikelihood):
    """x = sin²(angle), where the angle is normal. One past either end gives exactly 0 or 1."""

    name = "fraction"
    summary = "Numbers from 0 to 1, both included"
    support = "numbers from 0 to 1"

    def accepts(self, values: Array) -> Array:
        return (values >= 0) & (values <= 1)

    def learn(self, cells: Cells) -> Parameters:
        angles = _angle(cells.values)
        return {"centre": np.nanmean(angles, axis=0), "spread": np.nanstd(angles, axis=0)}

    def interval(self, cells: Cells, parameters: Parameters) -> tuple[Array, Array]:
        x = cells.values
        latent = (_angle(x) - parameters["centre"]) / parameters["spread"]
        return np.where(x == 0, -np.inf, latent), np.where(x == 1, np.inf, latent)

    def log_slope(self, cells: Cells, parameters: Parameters) -> Array:
        x = cells.values
        return -np.log(2 * np.sqrt(x * (1 - x)) * parameters["spread"])

    def decode(self, latent: Array, parameters: Parameters) -> Array:
        angles = parameters["centre"] + parameters["spread"] * latent
        return np.sin(np.clip(angles, 0, np.pi / 2)) ** 2


def _angle(x: Array) -> Array:
    return np.arcsin(np.sqrt(x))
