"""Which terms each fold may use, and how likely each is beforehand.

A fold screens the terms on its own patients. What it drops keeps its share of the prior, so the
terms that stay pay for the whole search.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from latentia.contracts import Array
from latentia.trials.benefit.likelihood import Local
from latentia.trials.benefit.terms import ABOVE, BELOW, LINE, SQUARE, Columns, alone

type Evidence = Callable[[Array], Array]
"""From the values of terms (n, t) to their log Bayes factors (folds, t), each by itself."""

_LINES, _SQUARES, _STEPS, _PRODUCTS = 0.5, 0.05, 0.25, 0.2  # shares of the prior
_KNOTS = np.arange(1, 10) / 10
_MOST_TERMS, _WITH_STEPS, _IN_PRODUCTS, _MOST_PRODUCTS = 150, 10, 5, 30
_LEAST_SHARE = 0.04  # of the patients, on either side of a step


@dataclass(frozen=True)
class Candidates:
    terms: Array
    log_prior: Array
    """(folds, t): −inf where a fold has dropped the term."""

    def __add__(self, other: Candidates) -> Candidates:
        terms = np.concatenate([self.terms, other.terms])
        return Candidates(terms, np.hstack([self.log_prior, other.log_prior]))

    def strongest(self, evidence: Array, count: int) -> Candidates:
        kept = _top(self.log_prior + evidence, count)
        used = kept.any(axis=0)
        return Candidates(self.terms[used], np.where(kept, self.log_prior, -np.inf)[:, used])


def single_columns(
    columns: Columns, log_shares: Array, evidence: Evidence
) -> tuple[Candidates, Array]:
    """Lines, squares and steps. Also each column's promise, by which the folds chose among them.

    `log_shares` (folds, c) is the prior of the columns.
    """
    width = columns.mean.shape[1]
    lines, squares = (
        np.column_stack([np.arange(width), np.full(width, shape), np.zeros(width)])
        for shape in (LINE, SQUARE)
    )
    log_prior = np.hstack([log_shares + np.log(_LINES), log_shares + np.log(_SQUARES)])
    found = evidence(columns.parts(smooth := np.vstack([lines, squares])))
    promise = np.logaddexp(*np.hsplit(log_prior + found, 2))
    candidates = Candidates(alone(smooth), log_prior).strongest(found, _MOST_TERMS)

    stepped = _top(promise, _WITH_STEPS)
    for column in np.flatnonzero(stepped.any(axis=0)):
        steps = _steps(columns, column)
        share = log_shares[:, [column] * len(steps)] + np.log(_STEPS / max(len(steps), 1))
        candidates += Candidates(alone(steps), np.where(stepped[:, [column]], share, -np.inf))
    return candidates, promise


def products(
    columns: Columns, log_shares: Array, promise: Array, local: Local, contrast: Array
) -> Candidates:
    """Of steps in two promising columns: the patients who are past both.

    `contrast` multiplies every term. The best are picked by their score statistics.
    """
    chosen = _top(promise, _IN_PRODUCTS)
    steps = {c: _steps(columns, c) for c in np.flatnonzero(chosen.any(axis=0))}
    parts = {c: np.vstack([each, np.add(each, [0, BELOW - ABOVE, 0])]) for c, each in steps.items()}
    values = {c: columns.parts(each) for c, each in parts.items()}
    residual, weight = local.residual * contrast, local.weight * contrast**2
    found, gains = Candidates(np.empty((0, 2, 3)), log_shares[:, :0]), [log_shares[:, :0]]
    for a, b in combinations(parts, 2):
        folds = chosen[:, a] & chosen[:, b]
        if not (folds.any() and (count := len(parts[a]) * len(parts[b]))):
            continue
        share, score = (
            ((by[folds, None] * values[a].T) @ values[b]).reshape(-1, count)
            for by in (weight, residual)
        )
        total = np.maximum(weight[folds].sum(axis=1, keepdims=True), 1e-12)
        share = (share / total).clip(1e-6, 1 - 1e-6)
        gain = np.full((len(folds), count), -np.inf)
        gain[folds] = score**2 / (2 * total * share * (1 - share))
        gain[folds] = np.where(share > _LEAST_SHARE, gain[folds], -np.inf)
        first, second = np.divmod(np.arange(count), len(parts[b]))
        log_prior = log_shares[:, [a]] + log_shares[:, [b]] + np.log(2 * _PRODUCTS / count)
        terms = np.stack([parts[a][first], parts[b][second]], axis=1)
        found += Candidates(terms, log_prior.repeat(count, axis=1))
        gains.append(gain)
    return found.strongest(np.hstack(gains), _MOST_PRODUCTS)


def _steps(columns: Columns, column: int | np.integer) -> Array:
    """At about each tenth of the patients, halfway between two values that occur."""
    values = np.sort(columns.mean[:, column])
    rises = np.flatnonzero(np.diff(values) > 1e-9)
    rises = rises[np.abs((rises + 1) / len(values) - 0.5) < 0.5 - _LEAST_SHARE]
    if not len(rises):
        return np.empty((0, 3))
    rises = np.unique(rises[np.abs(rises[:, None] + 1 - _KNOTS * len(values)).argmin(axis=0)])
    knots = (values[rises] + values[rises + 1]) / 2
    return np.column_stack([np.full(len(knots), column), np.full(len(knots), ABOVE), knots])


def _top(scores: Array, count: int) -> Array:
    """Flags the highest in each row. Near ties stay together, so that order cannot matter."""
    bar = np.sort(scores, axis=1)[:, -count:][:, :1]
    return (scores >= bar - 1e-9) & (scores > -np.inf)
