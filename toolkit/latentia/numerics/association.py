"""Which variables of a wide table are correlated with others beyond chance."""

from dataclasses import dataclass
from functools import cached_property
from math import comb
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import chdtri, ndtri

from latentia.numerics.chunks import chunks
from latentia.numerics.spectrum import clear_components

type Array = NDArray[Any]

_LEVEL = 0.01  # the chance that any of a table's independent variables is called correlated
_LARGEST_GROUP, _MOST_SEEDS = 8, 200
_NEIGHBOUR = 9.0  # χ², for three standard errors
_LUCKY = 1.0  # unrelated variables that join in a round, on average and at most
_ROUNDS = 3
_SHUFFLES = 39


@dataclass(frozen=True)
class Scores:
    """Columns with mean 0 and variance 1 over their observed cells, and 0 in their gaps."""

    values: Array
    observed: Array
    """1 or 0, as floats."""
    owner: Array
    """Each column's variable, in ascending order. A variable with labels has a column for each."""

    @classmethod
    def standardised(cls, values: Array, observed: Array, owner: Array) -> Self:
        count = np.maximum(observed.sum(axis=0), 1)
        centred = (values - (values * observed).sum(axis=0) / count) * observed
        sd = np.sqrt((centred**2).sum(axis=0) / count)
        return cls(centred / np.where(sd > 1e-9, sd, np.inf), observed.astype(float), owner)

    @classmethod
    def from_ranks(cls, values: Array, owner: Array) -> Self:
        """Normal scores, so that skew and outliers make no correlation. NaN is a gap."""
        observed, scores = ~np.isnan(values), np.zeros(values.shape)
        for j, seen in enumerate(observed.T):
            _, place, ties = np.unique(values[seen, j], return_inverse=True, return_counts=True)
            scores[seen, j] = ndtri((ties.cumsum() - ties / 2) / len(place))[place]
        return cls.standardised(scores, observed, owner)

    def take(self, columns: Array | slice) -> Scores:
        return Scores(self.values[:, columns], self.observed[:, columns], self.owner[columns])

    @cached_property
    def starts(self) -> Array:
        """Each variable's first column."""
        return np.flatnonzero(np.diff(self.owner, prepend=-1))

    @cached_property
    def tail(self) -> Array:
        """The skewness, or the root of the excess kurtosis if larger. Rare values raise both."""
        count, squares = np.maximum(self.observed.sum(axis=0), 1), self.values**2
        skew, kurtosis = ((squares * other).sum(axis=0) / count for other in (self.values, squares))
        return np.sqrt(np.maximum(skew**2, kurtosis - 3))


def chi_square(first: Scores, second: Scores) -> Array:
    """n·r² for each pair of columns, over the n rows that have both.

    Two rare values meet by chance far more often than the normal tail allows. So n·r² is replaced
    by the deviance of a Poisson count with the same skewness, to which it tends as that vanishes.
    """
    root_n = np.sqrt(np.maximum(first.observed.T @ second.observed, 1))
    z = np.abs(first.values.T @ second.values) / root_n
    excess = np.maximum(z * np.outer(first.tail, second.tail) / root_n, 1e-4)
    return 2 * (z / excess) ** 2 * ((1 + excess) * np.log1p(excess) - excess)


def correlated(scores: Scores) -> Array:
    """For each variable, whether it is in a pair or a small group that is too close for chance.

    A module's members can pass together where no pair of them would.
    """
    width = len(scores.owner)
    if len(scores.starts) < 2:
        return np.zeros(len(scores.starts), dtype=bool)
    nearest = np.zeros(width)
    for part in chunks(width, width):
        others = scores.owner[part, None] != scores.owner
        nearest[part] = (chi_square(scores.take(part), scores) * others).max(axis=1)
    passing = nearest > _limit(2, width)
    # Any column would pass in the company of such a pair, so groups are formed without them.
    if len(rest := np.flatnonzero(~passing)):
        seeds = np.argsort(-nearest[rest], kind="stable")[:_MOST_SEEDS]
        passing[rest[_in_groups(scores.take(rest), seeds, width)]] = True
    return np.logical_or.reduceat(passing, scores.starts)


def _limit(size: int, width: int) -> float:
    """For a group's χ², with the level divided among all groups of this size (Bonferroni)."""
    return float(chdtri(size - 1, _LEVEL / (_LARGEST_GROUP - 1) / comb(width, size)))


def _in_groups(scores: Scores, seeds: Array, width: int) -> Array:
    """For each column, whether it is in a group that passes.

    From each seed a group grows by the column that is closest to its average, and sums their χ².
    """
    group, first = [seeds], scores.take(seeds)
    total, observed, taken = first.values, first.observed > 0, first.owner[:, None] == scores.owner
    statistic, margins = np.zeros(len(seeds)), [np.zeros(len(seeds))]
    for size in range(2, min(_LARGEST_GROUP, len(scores.starts)) + 1):
        closeness = chi_square(Scores.standardised(total, observed, seeds), scores)
        closeness[taken] = -1
        group.append(closeness.argmax(axis=1))
        new = scores.take(group[-1])
        total = total + new.values * np.sign((total * new.values).sum(axis=0))
        observed |= new.observed > 0
        taken |= new.owner[:, None] == scores.owner
        statistic += closeness.max(axis=1)
        margins.append(statistic - _limit(size, width))
    margin, members, chosen = np.array(margins), np.array(group), np.zeros(len(scores.owner), bool)
    # A stray seed can lead to a true group, so of the groups that overlap only the best counts.
    for seed in np.argsort(-margin.max(axis=0), kind="stable")[: (margin > 0).any(axis=0).sum()]:
        columns = members[: np.argmax(margin[:, seed] > 0) + 1, seed]
        chosen[columns] |= not chosen[columns].any()
    return chosen


def with_followers(scores: Scores, members: Array) -> Array:
    """These variables, and those that follow a member averaged with its neighbours among them.

    That average is less noisy than one column, and there are far fewer averages than pairs.
    """
    for _ in range(_ROUNDS):
        if members.all() or not members.any():
            break
        inside = scores.take(members[scores.owner])
        nearest = np.zeros(len(scores.owner))
        for part in chunks(len(inside.owner), len(scores.owner)):
            own = inside.take(part)
            links = (inside.values.T @ own.values) * (chi_square(inside, own) > _NEIGHBOUR)
            seen = inside.observed @ np.abs(links) > 0
            averages = Scores.standardised(inside.values @ links, seen, own.owner)
            nearest = np.maximum(nearest, chi_square(scores, averages).max(axis=1))
        limit = chdtri(1, min(_LUCKY / len(nearest), 0.05) / len(inside.owner))
        members = members | np.logical_or.reduceat(nearest > limit, scores.starts)
    return members


def has_component(scores: Scores) -> bool:
    """Whether a principal component is beyond chance, as when many correlations are all weak."""
    # The columns of one variable are correlated with each other, so only its first is used.
    first = scores.take(scores.starts[scores.values.any(axis=0)[scores.starts]])
    n_rows, width = first.values.shape
    if min(n_rows - 1, width) < 2:
        return False
    values = first.values / np.linalg.norm(first.values, axis=0)
    strength = _spectrum(values)
    if not clear_components(strength[strength > 1e-10 * strength[0]], n_rows - 1, width):
        return False
    # Uneven gaps and rare values also pass that edge, so parallel analysis must confirm it.
    rng = np.random.default_rng(0)
    for _ in range(_SHUFFLES):
        for column, seen in zip(values.T, first.observed.T > 0, strict=True):
            column[seen] = rng.permutation(column[seen])
        if _spectrum(values)[0] >= strength[0]:
            return False
    return True


def _spectrum(values: Array) -> Array:
    tall = values.shape[0] > values.shape[1]
    return np.linalg.eigvalsh(values.T @ values if tall else values @ values.T)[::-1]
