"""Models from the most global to the most local, weighted for each column on held-out cells."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import nnls

from latentia.contracts import Array
from latentia.imputation.low_rank import LowRank
from latentia.imputation.mixture import Mixture

type Member = Mixture | LowRank

_MOST_FOR_MIXTURES, _MOST_FOR_A_COVARIANCE = 150, 400  # features
_ROWS_A_COMPONENT, _MOST_COMPONENTS = (120, 16), 500
_MEMBERS, _FEWER_MEMBERS, _MANY_FEATURES = 14, 8, 30
_LOCAL_SHARE = 1 / 6  # of the pooled covariance, toward which a component's is shrunk
_ROUNDS = 3
_RANKS, _ROWS_A_FEATURE = (4, 12, 40), 25
_SHARED = 30  # the weight, in cells, of all columns' errors in one column's choice
_NEGLIGIBLE = 0.03


class _Level(NamedTuple):
    """Members of one kind, after a fit without the held-out cells."""

    filled: Array
    """Their average."""
    refits: list[Callable[[Array], Member]]


@dataclass(frozen=True)
class Ensemble:
    levels: list[list[Member]]
    weights: Array
    """(levels, features). What they leave of 1 goes to the mean, which is 0."""

    @classmethod
    def fit(
        cls, x: Array, hidden: Array, owner: Array, is_target: Array, rng: np.random.Generator
    ) -> tuple[Self, Array]:
        """Also `hidden`, which is `x` with more gaps, as filled without a look at those cells.

        `owner` is each feature's column. Those that are no target only help to predict.
        """
        levels = list(_levels(hidden, rng))
        fills = np.array([level.filled for level in levels])
        weights = _stacked(fills, x, np.isnan(hidden) & ~np.isnan(x) & is_target, owner)
        used = np.flatnonzero(weights[:, is_target].mean(axis=1) > 0)
        members = [[refit(x) for refit in levels[k].refits] for k in used]
        return cls(members, weights[used]), np.einsum("lnd,ld->nd", fills, weights)

    def fill(self, x: Array) -> Array:
        total = np.zeros(x.shape)
        for members, weights in zip(self.levels, self.weights, strict=True):
            total += weights / len(members) * sum(member.fill(x) for member in members)
        return np.where(np.isnan(x), total, x)


def _levels(x: Array, rng: np.random.Generator) -> Iterator[_Level]:
    n, d = x.shape
    if d > min(n / _ROWS_A_FEATURE, _MOST_FOR_A_COVARIANCE):
        ranks = {min(rank, n // 3, d // 4) for rank in _RANKS} - {0}
        yield from (_low_rank(x, rank, rng) for rank in sorted(ranks))
    if d > _MOST_FOR_A_COVARIANCE and n >= 3:
        return
    yield _one_normal(x, 2 * d)[0]
    level, pooled = _one_normal(x, 1 + d / 20)
    yield level
    counts = {min(n // rows, _MOST_COMPONENTS) for rows in _ROWS_A_COMPONENT}
    for count in sorted(counts - {0, 1}) if d <= _MOST_FOR_MIXTURES else ():
        yield _mixtures(x, level.filled, pooled, count, rng)


def _one_normal(x: Array, weight: float) -> tuple[_Level, Array]:
    """Shrunk toward independence. Also its covariance."""
    start = np.nan_to_num(x, nan=0, posinf=0, neginf=0)
    target = np.diag((start**2).sum(axis=0) / np.maximum((x == x).sum(axis=0), 1))
    covariance = (start.T @ start + weight * target) / (len(x) + weight)
    model = Mixture.around(np.zeros((1, x.shape[1])), covariance)
    for _ in range(2 * _ROUNDS):
        model = _round(model, target, weight, x)
    level = _Level(model.fill(x), [partial(_round, model, target, weight)])
    return level, np.linalg.inv(model.precisions[0])


def _mixtures(
    x: Array, filled: Array, pooled: Array, count: int, rng: np.random.Generator
) -> _Level:
    """Each starts from random rows, and stops early. They differ, so their average is smooth."""
    target, weight = pooled * _LOCAL_SHARE, x.shape[1] / 2
    n_members = _MEMBERS if x.shape[1] <= _MANY_FEATURES else _FEWER_MEMBERS
    total, refits = np.zeros(x.shape), list[Callable[[Array], Member]]()
    for _ in range(n_members):
        start = Mixture.around(filled[rng.choice(len(x), count, replace=False)], target)
        own, moments = Mixture.from_moments(start.expected(x, 1)[1], target, weight).expected(x)
        total += own / n_members
        refits.append(
            partial(_round, Mixture.from_moments(moments, target, weight), target, weight)
        )
    return _Level(total, refits)


def _round(model: Mixture, target: Array, weight: float, x: Array) -> Mixture:
    return Mixture.from_moments(model.expected(x)[1], target, weight)


def _low_rank(x: Array, rank: int, rng: np.random.Generator) -> _Level:
    filled = np.nan_to_num(x)
    for _ in range(_ROUNDS):
        filled = LowRank.fitted(x, filled, rank, rng).fill(x)

    def refit(whole: Array) -> LowRank:
        return LowRank.fitted(whole, np.where(np.isnan(whole), filled, whole), rank, rng)

    return _Level(filled, [refit])


def _stacked(fills: Array, x: Array, held_out: Array, owner: Array) -> Array:
    """For each column, the average of the levels and the mean that has the least squared error.

    Few cells of one column are held out, so its errors are shrunk toward those of all columns.
    """
    columns, rows = np.nonzero(held_out.T)
    errors = np.vstack([fills[:, rows, columns], np.zeros(len(rows))]) - x[rows, columns]
    parts = np.split(errors, np.searchsorted(owner[columns], np.arange(1, owner.max() + 1)), axis=1)
    products = np.array([part @ part.T for part in parts])
    products /= np.einsum("jkk->jk", products).min(axis=1)[:, None, None] + 1e-9
    counts = np.bincount(owner, held_out.sum(axis=0)) / np.bincount(owner)
    # A column that is nearly determined has huge ratios, and must not decide for the others.
    typical = np.einsum("jkk->j", products)[:, None, None] + 1e-9
    shared = (products / typical).mean(axis=0)
    shared = shared / (shared.diagonal().min() + 1e-9) + 1e-6 * np.eye(len(errors))
    weights = np.array(
        [_on_simplex(n * own + _SHARED * shared) for n, own in zip(counts, products, strict=True)]
    )
    kept = np.append(weights[counts > 0].sum(axis=0)[:-1] > _NEGLIGIBLE * (counts > 0).sum(), True)
    kept |= (weights > 0.5).any(axis=0)
    weights = weights * kept + 1e-9 * kept
    return (weights / weights.sum(axis=1, keepdims=True))[owner, :-1].T


def _on_simplex(products: Array) -> Array:
    """The weights w ≥ 0 that sum to 1 and minimise w·products·w."""
    root = np.linalg.cholesky(products / products.trace() + 1e-12 * np.eye(len(products))).T
    weights = nnls(np.vstack([root, np.ones(len(root))]), np.append(np.zeros(len(root)), 1))[0]
    return weights / weights.sum()
