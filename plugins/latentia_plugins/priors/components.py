"""The four densities from which spikes and slabs are made.

Each is |m|^power times a normal or Laplace kernel with scale λ. Power 2 gives the non-local
"moment" (MoM) form, which vanishes at zero.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import expit, gammaincinv

from latentia.contracts import Array
from latentia.numerics import halfline


class Tilted(NamedTuple):
    """A component multiplied by exp(b·m − a·m²/2)."""

    log_evidence: Array
    mean: Array
    variance: Array
    absolute_moment: Array
    """E|m|^degree, the statistic that the scale is estimated from."""


@dataclass(frozen=True)
class Component(ABC):
    """The density ∝ |m|^power · exp(−|m|^degree / (degree · λ))."""

    power: int = 0
    degree: ClassVar[int]

    @abstractmethod
    def tilt(self, a: Array, b: Array, scale: float) -> Tilted:
        """Evidence and posterior moments."""

    @abstractmethod
    def draw(self, a: Array, b: Array, scale: float, rng: np.random.Generator) -> Array:
        """From the posterior."""

    @cached_property
    def _shape(self) -> float:
        """|m|^degree / (degree · λ) follows a gamma law of this shape."""
        return (self.power + 1) / self.degree

    def log_normaliser(self, scale: float) -> float:
        return self._unit_log_normaliser + self._shape * math.log(self.degree * scale)

    @cached_property
    def _unit_log_normaliser(self) -> float:
        return math.log(2 / self.degree) + math.lgamma(self._shape)

    def log_density(self, m: Array, scale: float, log_weight: float = 0.0) -> Array:
        """Times the component's weight in a mixture."""
        size = np.abs(m)
        result = size**self.degree * (-1 / (self.degree * scale))
        result += log_weight - self.log_normaliser(scale)
        if not self.power:
            return result
        with np.errstate(divide="ignore"):
            return result + self.power * np.log(size)

    def variance(self, scale: float) -> float:
        return self._unit_variance * (self.degree * scale) ** (2 / self.degree)

    @cached_property
    def _unit_variance(self) -> float:
        return math.gamma(self._shape + 2 / self.degree) / math.gamma(self._shape)

    def scale_for_variance(self, variance: float) -> float:
        return (variance / self.variance(1.0)) ** (self.degree / 2)

    def scale_for_mass(self, threshold: float, inside: float) -> float:
        """The scale that puts the share `inside` of the mass within ±threshold."""
        return threshold**self.degree / (self.degree * float(gammaincinv(self._shape, inside)))


class Normal(Component):
    """N(0, λ), or m²/λ times it."""

    degree = 2

    def tilt(self, a: Array, b: Array, scale: float) -> Tilted:
        variance = 1 / (a + 1 / scale)
        mean = b * variance
        square = mean * mean
        second = square + variance
        shrink = variance / scale
        if self.power == 0:
            return Tilted((b * mean + np.log(shrink)) / 2, mean, variance, second)
        log_evidence = (b * mean + np.log(shrink * (second / scale) ** 2)) / 2
        share = variance / second
        mean = mean * (1 + 2 * share)
        variance = variance * (1 + share * (4 * share - 2))
        return Tilted(log_evidence, mean, variance, mean * mean + variance)

    def draw(self, a: Array, b: Array, scale: float, rng: np.random.Generator) -> Array:
        unit = 1 / np.sqrt(a + 1 / scale)
        u, e = b * unit, rng.standard_normal(a.size)
        if self.power:
            # Under (u + e)² φ(e), e² is χ² on 1 or 3 degrees of freedom, at odds of u² to 1.
            wider, sign = rng.random((2, a.size))
            square = e * e + 2 * rng.standard_exponential(a.size) * (wider * (u * u + 1) < 1)
            e = np.sqrt(square)
            e = np.copysign(e, (u + e) ** 2 - 2 * sign * (u * u + square))
        return (u + e) * unit


class Laplace(Component):
    """exp(−|m|/λ) / (2λ), or m²/(2λ²) times it."""

    degree = 1

    def tilt(self, a: Array, b: Array, scale: float) -> Tilted:
        locations, unit = self._halves(a, b, scale)
        log_mass, size, variance = halfline.moments(locations, self.power)
        total = np.logaddexp(*log_mass)
        positive, negative = np.exp(log_mass - total)
        between = positive * negative * (size[0] + size[1]) ** 2
        return Tilted(
            total + (self.power + 1) * np.log(unit) - self.log_normaliser(scale),
            unit * (positive * size[0] - negative * size[1]),
            (positive * variance[0] + negative * variance[1] + between) / a,
            unit * (positive * size[0] + negative * size[1]),
        )

    def draw(self, a: Array, b: Array, scale: float, rng: np.random.Generator) -> Array:
        locations, unit = self._halves(a, b, scale)
        log_mass = halfline.moments(locations, self.power)[0]
        positive = rng.random(a.size) < expit(log_mass[0] - log_mass[1])
        size = halfline.draw(np.where(positive, locations[0], locations[1]), self.power, rng)
        return np.where(positive, unit, -unit) * size

    def _halves(self, a: Array, b: Array, scale: float) -> tuple[Array, Array]:
        """The posterior as two half-line densities: their locations (2, n), and their unit."""
        unit = 1 / np.sqrt(a)
        return (np.stack([b, -b]) - 1 / scale) * unit, unit
