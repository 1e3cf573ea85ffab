"""The contract of a likelihood, which turns a latent normal into a column's values."""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple

import numpy as np

from latentia.contracts.plugin import Array, Plugin

Parameters = dict[str, Array]
"""Named arrays, each with one entry a column along its first axis."""


class Cells(NamedTuple):
    """A block of columns, (n, d). NaN is missing. Labels arrive as the codes 0, 1, 2, …"""

    values: Array
    censored: Array
    """Where the true value is known only to be at least this one."""


class LatentMoments(NamedTuple):
    """Of the latent values given the cells. A missing cell keeps its mean and variance."""

    mean: Array
    variance: Array
    log_mass: Array
    """(n, d): `log_probability`, give or take terms that involve neither mean nor sd."""


class Likelihood(Plugin, ABC):
    """x = decode(y), with y ~ N(mean, sd²), for a block of columns at once.

    `latent` and `mean` have shape (n, w), where w sums `widths`. `sd` has shape (w,) or, where
    batches differ in noise, (n, w).
    """

    labels: Literal["none", "ordered", "unordered"] = "none"
    """Whether the column holds labels, and whether their order means anything."""
    fixed_noise: bool = False
    """The latent scale is not identified, so sd is 1."""
    discrete: bool = False
    """The values are whole numbers."""
    censoring: bool = False
    """It reads `Cells.censored`."""
    sized: bool = False
    """Values grow with their sample's size, such as sequencing depth. See `at_size`."""
    centre: Literal["mean", "median", "mode"] = "mean"
    """Which summary of the predictive distribution fills a gap."""
    support: str = "finite numbers"
    """What `accepts` accepts, for messages."""

    def accepts(self, values: Array) -> Array:
        """Which of these finite values are possible."""
        return np.ones(values.shape, dtype=bool)

    @abstractmethod
    def learn(self, cells: Cells) -> Parameters:
        """Parameters that give the latent values a spread of about 1. Return at least one.

        Each column has two or more distinct values, all accepted, and may have NaN.
        """

    def widths(self, parameters: Parameters) -> Array:
        """Latent columns for each column."""
        return np.ones(len(next(iter(parameters.values()))), dtype=int)

    def at_size(self, parameters: Parameters, size: Array) -> Parameters:
        """For a `sized` likelihood, the parameters of rows whose sizes (n, 1) are not all 1.

        Any of them may now be (n, d). They are not updated.
        """
        raise NotImplementedError(f"The likelihood '{self.name}' takes no size factor.")

    @abstractmethod
    def encode(self, cells: Cells, parameters: Parameters) -> Any:
        """Whatever the methods that take `encoded` need. It must outlast an `update`."""

    @abstractmethod
    def draw_latent(
        self,
        encoded: Any,
        parameters: Parameters,
        latent: Array,
        mean: Array,
        sd: Array,
        rng: np.random.Generator,
    ) -> Array:
        """A Gibbs step. Whatever `latent` is, the result decodes to the data."""

    def update(
        self,
        encoded: Any,
        parameters: Parameters,
        latent: Array,
        mean: Array,
        sd: Array,
        rng: np.random.Generator,
    ) -> tuple[Parameters, Array]:
        """A step that keeps the joint posterior of the parameters and the latent values."""
        return parameters, latent

    def moments(
        self, encoded: Any, parameters: Parameters, mean: Array, sd: Array
    ) -> LatentMoments | None:
        """For BFR. With None, it differentiates `log_probability` numerically, which is slower."""
        return None

    def refit(self, encoded: Any, parameters: Parameters, mean: Array, sd: Array) -> Parameters:
        """Parameters with a higher likelihood: what BFR uses for `update` when not sampling."""
        return parameters

    @abstractmethod
    def log_probability(
        self, cells: Cells, parameters: Parameters, mean: Array, sd: Array
    ) -> Array:
        """(n, d): log probability, or log density in the values' units. 0 for a missing cell."""

    @abstractmethod
    def decode(self, latent: Array, parameters: Parameters) -> Array:
        """The (n, d) values."""


class IntervalLikelihood(Likelihood):
    """A likelihood under which each cell says only that one latent value lies in an interval."""

    @abstractmethod
    def interval(self, cells: Cells, parameters: Parameters) -> tuple[Array, Array]:
        """Lower and upper ends, equal for an exact value, and infinite where there is no bound.

        Missing cells may give anything.
        """

    def log_slope(self, cells: Cells, parameters: Parameters) -> Array:
        """(n, d): log |dy/dx|. Only exact values use it; other cells may give anything."""
        return np.zeros_like(cells.values)

    def encode(self, cells: Cells, parameters: Parameters) -> Any:
        missing = np.isnan(cells.values)
        lower, upper = self.interval(cells, parameters)
        ends = np.where(missing, -np.inf, lower), np.where(missing, np.inf, upper)
        return tuple(map(np.ascontiguousarray, ends))

    def ends(self, encoded: Any, parameters: Parameters) -> tuple[Array, Array]:
        """The intervals now. Override this and `encode` if an `update` moves them."""
        return encoded

    def draw_latent(
        self,
        encoded: Any,
        parameters: Parameters,
        latent: Array,
        mean: Array,
        sd: Array,
        rng: np.random.Generator,
    ) -> Array:
        from latentia.numerics.truncated_draws import draw_between

        return draw_between(*self.ends(encoded, parameters), *_for_kernel(mean, sd), rng)

    def moments(
        self, encoded: Any, parameters: Parameters, mean: Array, sd: Array
    ) -> LatentMoments | None:
        from latentia.numerics.truncated_moments import moments_between

        ends = self.ends(encoded, parameters)
        return LatentMoments(*moments_between(*ends, *_for_kernel(mean, sd)))

    def log_probability(
        self, cells: Cells, parameters: Parameters, mean: Array, sd: Array
    ) -> Array:
        from latentia.numerics.truncated_moments import moments_between

        lower, upper = IntervalLikelihood.encode(self, cells, parameters)
        result = moments_between(lower, upper, *_for_kernel(mean, sd))[2]
        if (exact := lower == upper).any():
            with np.errstate(all="ignore"):
                np.add(result, self.log_slope(cells, parameters), out=result, where=exact)
        return result


def _for_kernel(mean: Array, sd: Array) -> tuple[Array, Array]:
    return np.ascontiguousarray(mean), np.ascontiguousarray(sd[None] if sd.ndim == 1 else sd)


def numerical_moments(
    likelihood: Likelihood, cells: Cells, parameters: Parameters, mean: Array, sd: Array
) -> LatentMoments:
    """By Tweedie's formulas, from two derivatives of the log probability in the mean."""
    step, widths = 1e-3, np.asarray(likelihood.widths(parameters), dtype=int)
    column = np.repeat(np.arange(len(widths)), widths)
    place = np.arange(len(column)) - (np.cumsum(widths) - widths)[column]
    log_mass = likelihood.log_probability(cells, parameters, mean, sd)
    slope, curve = np.empty((2, *mean.shape))
    for moved in place == np.arange(widths.max())[:, None]:  # one latent value of every column
        up, down = (
            (likelihood.log_probability(cells, parameters, mean + shift, sd) - log_mass)[:, column]
            for shift in (step * sd * moved, -step * sd * moved)
        )
        slope[:, moved] = (up - down)[:, moved] / (2 * step)
        curve[:, moved] = (up + down)[:, moved] / step**2
    return LatentMoments(mean + sd * slope, sd**2 * np.maximum(1 + curve, 0), log_mass)
