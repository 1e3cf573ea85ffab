"""Noise precisions for each variable and noise group, from sums of squared residuals.

`squares` is (groups, p). So is `counts`, or (groups, 1) where every variable has all its cells.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri, digamma, gammaln, polygamma

from latentia.contracts import Array

ETA = XI = 1.0
"""The published prior: τ ~ Gamma(η/2, ηξ/2)."""

_LEVEL_FLOOR = 1e-4  # added to each sum of squares: a duplicated variable would have no noise
_MOST_STRENGTH = 1e4
LEVEL_PRIOR = 0.01, _LEVEL_FLOOR / 2
"""In a sampler, the shape and rate of the gamma prior on one over a variable's level."""


@dataclass(frozen=True)
class Noise:
    """Precisions (groups, p), and all the terms of the objective that involve only them."""

    precision: Array
    objective: float


def mode(squares: Array, counts: Array) -> Noise:
    """The published update."""
    return at_precision(np.maximum(counts + ETA - 2, 0.5) / (squares + ETA * XI), counts)


def at_precision(precision: Array, counts: Array) -> Noise:
    shape, rate = ETA / 2, ETA * XI / 2
    objective = (
        ((counts / 2 + shape - 1) * np.log(precision)).sum()
        - rate * precision.sum()
        + precision.size * (shape * np.log(rate) - gammaln(shape))
    )
    return Noise(precision, float(objective))


@dataclass(frozen=True)
class PooledNoise(Noise):
    """Variance = variable's level × group's level × a ratio that is scaled inverse χ²(strength).

    A small batch borrows from the others as far as batches are seen to agree.
    """

    variable_level: Array
    group_level: Array
    strength: Array

    @classmethod
    def start(cls, squares: Array, counts: Array) -> PooledNoise:
        variable_level = (squares.sum(axis=0) + _LEVEL_FLOOR) / np.maximum(counts.sum(axis=0), 1)
        group_level = np.maximum(_per_cell(squares / variable_level, counts), _LEVEL_FLOOR)
        expected = group_level[:, None] * variable_level
        strength = _strength(squares / np.maximum(counts, 1) / expected, counts)
        return cls(1 / expected, 0.0, variable_level, group_level, strength).update(squares, counts)

    def update(self, squares: Array, counts: Array) -> PooledNoise:
        """Raise the objective in the levels, then take the ratios' posterior."""
        freedom = self.strength + counts

        def precision_given(expected: Array) -> Array:
            return freedom / (self.strength * expected + squares)

        misfit = squares * precision_given(self.group_level[:, None] * self.variable_level)
        variable_level = (self.variable_level * misfit.sum(axis=0) + _LEVEL_FLOOR) / counts.sum(
            axis=0
        )
        group_level = self.group_level
        if len(counts) > 1:
            misfit = squares * precision_given(group_level[:, None] * variable_level)
            growth = _per_cell(misfit, counts)
            growth[counts.sum(axis=1).argmax()] = (
                1  # only the product of the two levels is identified
            )
            group_level = np.maximum(group_level * growth, _LEVEL_FLOOR)

        expected = group_level[:, None] * variable_level
        precision = precision_given(expected)
        # The evidence for these squares, plus the part that the scores' update subtracts again.
        evidence = (
            gammaln(freedom / 2)
            - gammaln(self.strength / 2)
            - counts / 2 * np.log(self.strength * expected / 2)
            - freedom / 2 * np.log1p(squares / (self.strength * expected))
        )
        level_prior = -_LEVEL_FLOOR / variable_level / 2
        return replace(
            self,
            precision=precision,
            objective=float(evidence.sum() + np.vdot(precision, squares) / 2 + level_prior.sum()),
            variable_level=variable_level,
            group_level=group_level,
        )

    def draw(self, squares: Array, counts: Array, rng: np.random.Generator) -> PooledNoise:
        """A Gibbs step on the variables' levels, then the ratios. The rest stays as it is."""
        shape, rate = LEVEL_PRIOR
        misfit = (squares * self.precision).sum(axis=0) * self.variable_level
        level = (rate + misfit / 2) / rng.standard_gamma(
            shape + counts.sum(axis=0) / 2, len(misfit)
        )
        rates = (self.strength * self.group_level[:, None] * level + squares) / 2
        precision = rng.standard_gamma((self.strength + counts) / 2, squares.shape) / rates
        objective = float((counts * np.log(precision)).sum() / 2)
        return replace(self, precision=precision, objective=objective, variable_level=level)


def _per_cell(values: Array, counts: Array) -> Array:
    """Each group's sum over its count: 1 for a group without cells."""
    total = np.broadcast_to(counts, values.shape).sum(axis=1)
    return np.divide(values.sum(axis=1), total, out=np.ones(len(total)), where=total > 0)


def _strength(ratios: Array, counts: Array) -> Array:
    """Prior degrees of freedom, from how much more the log variances differ than chance allows.

    This is DerSimonian and Laird's estimate, shared by all variables except those that clearly
    disagree more. One number (1,) where all share it, else one a variable.
    """
    usable, half = np.broadcast_to(counts >= 1, ratios.shape), np.maximum(counts, 1) / 2
    freedom = usable.sum(axis=0) - 1
    if not (compared := freedom > 0).any():
        return np.array([_MOST_STRENGTH])
    logs = (np.log(np.maximum(ratios, _LEVEL_FLOOR)) - digamma(half) + np.log(half)) * usable
    logs -= _per_cell(logs, usable)[:, None] * (logs.shape[1] > 10)
    chance = np.where(usable, polygamma(1, half), np.inf)

    def spread(variance: Array) -> Array:
        weight = 1 / variance
        centre = (weight * logs).sum(axis=0) / weight.sum(axis=0)
        return (weight * (logs - centre) ** 2).sum(axis=0)

    total = (1 / chance).sum(axis=0)
    excess = (spread(chance) - freedom) / (total - (chance**-2).sum(axis=0) / total)
    shared = max(float(excess[compared].mean()), 2 / _MOST_STRENGTH)
    critical = chdtri(np.arange(len(ratios)), 1e-3)[freedom]
    outlying = compared & (spread(chance + shared) > critical)
    own = np.where(outlying, np.maximum(excess, shared), shared) if outlying.any() else shared
    return np.atleast_1d((1 + np.sqrt(1 + 2 * own)) / own)  # inverts trigamma(ν/2)
