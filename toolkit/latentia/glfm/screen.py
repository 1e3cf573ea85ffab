"""Choose the columns that have weights on the features.

Each column with weights costs every feature some evidence, so enough noise columns hide them all.
"""

from typing import Any

import numpy as np

from latentia.contracts import Array
from latentia.encoding.rows import Rows
from latentia.glfm.columns import named
from latentia.numerics.association import Scores, correlated, has_component, with_followers

_LEAST_CORRELATED = 3  # fewer columns cannot tell a feature from their own distributions
_LEAST_UNRELATED, _LEAST_UNRELATED_SHARE = 20, 0.5


def linked_columns(rows: Rows, arm: Array | None = None, outcome: Any = None) -> Array:
    """All columns, unless most are related to no other.

    The column named `outcome` is always linked, and so are those that differ by `arm`.
    """
    is_outcome = named(rows, outcome)
    everything = np.ones_like(is_outcome)
    if len(everything) < _LEAST_CORRELATED + _LEAST_UNRELATED:
        return everything
    scores = _scores(rows)
    linked = correlated(scores)
    if linked.sum() < _LEAST_CORRELATED or not _mostly_unrelated(linked):
        return everything
    linked |= is_outcome
    if arm is None:
        linked = with_followers(scores, linked)
    else:
        linked = with_followers(_scores(rows, arm), np.append(linked, True))[:-1]
    # A feature may move many columns, each too little to show. Then none can be spared.
    if not _mostly_unrelated(linked) or has_component(scores.take(~linked[scores.owner])):
        return everything
    return linked


def any_correlation(rows: Rows) -> bool:
    scores = _scores(rows)
    return bool(correlated(scores).any()) or has_component(scores)


def _mostly_unrelated(linked: Array) -> bool:
    return bool((~linked).sum() >= max(_LEAST_UNRELATED, _LEAST_UNRELATED_SHARE * len(linked)))


def _scores(rows: Rows, arm: Array | None = None) -> Scores:
    """With the arm as a last column. A censored time counts as it was recorded."""
    columns = [
        _indicators(values) if block.likelihood.labels == "unordered" else values[:, None]
        for block, cells in zip(rows.blocks, rows.cells, strict=True)
        for values in cells.values.T
    ]
    columns += [] if arm is None else [arm[:, None]]
    owner = np.repeat(np.arange(len(columns)), [column.shape[1] for column in columns])
    return Scores.from_ranks(np.hstack(columns), owner)


def _indicators(codes: Array) -> Array:
    """One for each label, commonest first. Two labels need only one."""
    gaps = np.isnan(codes)
    labels, counts = np.unique(codes[~gaps], return_counts=True)
    labels = labels[np.argsort(-counts, kind="stable")][: None if len(labels) > 2 else 1]
    return np.where(gaps[:, None], np.nan, codes[:, None] == labels)
