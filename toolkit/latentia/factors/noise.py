"""Noise precisions for each variable and noise group, from sums of squared residuals."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri, digamma, gammaln, polygamma

from latentia.contracts import Array

ETA = XI = 1.0
"""The published prior: τ ~ Gamma(η/2, ηξ/2)."""

_LEVEL_FLOOR = 1e-4  # added to each sum of squares: a duplicated variable would have no noise
_MOST_STRENGTH = 1e4


@dataclass(frozen=True)
class Noise:
    """Precisions (groups, p), and all the terms of the objective that involve only them."""

    precision: Array
    objective: float


def mode(squares: Array, counts: Array) -> Noise:
    """The published update."""
    return at_precision((counts[:, None] + ETA - 2) / (squares + ETA * XI), counts)


def at_precision(precision: Array, counts: Array) -> Noise:
    shape, rate = ETA / 2, ETA * XI / 2
    objective = (
        (counts / 2 + shape - 1) @ np.log(precision).sum(axis=1)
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
    def start(cls, squares: Array, counts: Array) -> "PooledNoise":
        variable_level = (squares.sum(axis=0) + _LEVEL_FLOOR) / counts.sum()
        group_level = np.maximum((squares / variable_level).mean(axis=1) / counts, _LEVEL_FLOOR)
        expected = group_level[:, None] * variable_level
        strength = _strength(squares / counts[:, None] / expected, counts)
        return cls(1 / expected, 0.0, variable_level, group_level, strength).update(squares, counts)

    def update(self, squares: Array, counts: Array) -> "PooledNoise":
        """Raise the objective in the levels, then take the ratios' posterior."""
        rows = counts[:, None]
        freedom = self.strength + rows

        def precision_given(expected: Array) -> Array:
            return freedom / (self.strength * expected + squares)

        misfit = squares * precision_given(self.group_level[:, None] * self.variable_level)
        variable_level = (self.variable_level * misfit.sum(axis=0) + _LEVEL_FLOOR) / counts.sum()
        group_level = self.group_level
        if len(counts) > 1:
            misfit = squares * precision_given(group_level[:, None] * variable_level)
            growth = misfit.mean(axis=1) / counts
            growth[counts.argmax()] = 1  # only the product of the two levels is identified
            group_level = np.maximum(group_level * growth, _LEVEL_FLOOR)

        expected = group_level[:, None] * variable_level
        precision = precision_given(expected)
        # The evidence for these squares, plus the part that the scores' update subtracts again.
        evidence = (
            gammaln(freedom / 2)
            - gammaln(self.strength / 2)
            - rows / 2 * np.log(self.strength * expected / 2)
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


def _strength(ratios: Array, counts: Array) -> Array:
    """Prior degrees of freedom, from how much more the log variances differ than chance allows.

    This is DerSimonian and Laird's estimate, shared by all variables except those that clearly
    disagree more. One number (1,) where all share it, else one a variable.
    """
    usable = counts >= 1
    groups, half = int(usable.sum()), counts[usable, None] / 2
    if groups < 2:
        return np.array([_MOST_STRENGTH])
    logs = np.log(np.maximum(ratios[usable], _LEVEL_FLOOR)) - digamma(half) + np.log(half)
    logs -= logs.mean(axis=1, keepdims=True) * (logs.shape[1] > 10)
    chance = polygamma(1, half)

    def spread(variance: Array) -> Array:
        weight = 1 / variance
        centre = (weight * logs).sum(axis=0) / weight.sum()
        return (weight * (logs - centre) ** 2).sum(axis=0)

    weight = 1 / chance
    excess = (spread(chance) - (groups - 1)) / (weight.sum() - (weight**2).sum() / weight.sum())
    shared = max(float(excess.mean()), 2 / _MOST_STRENGTH)
    outlying = spread(chance + shared) > chdtri(groups - 1, 1e-3)
    excess = np.where(outlying, np.maximum(excess, shared), shared) if outlying.any() else shared
    return np.atleast_1d((1 + np.sqrt(1 + 2 * excess)) / excess)  # inverts trigamma(ν/2)
