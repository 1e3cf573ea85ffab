"""Columns that a key gives away: a patient's sex on every visit, or the town of a postcode."""

from dataclasses import dataclass

import numpy as np

from latentia.contracts import Array
from latentia.imputation.variables import MANY_LABELS, Variable

GROUP = -1
"""The key that is the rows' group."""
_LEAST_LABELS, _MOST_KEYS, _LEAST_PAIRS = 8, 8, 10
_MOST_TARGETS = 200
_CERTAIN, _USEFUL = 0.95, 0.3  # agreement beyond chance


@dataclass(frozen=True)
class Lookup:
    key: int
    target: int
    values: Array
    """By the key's code, or NaN. Empty for the group, whose codes hold only in their own table."""
    certain: bool


def find_lookups(values: Array, variables: list[Variable], group: Array | None) -> list[Lookup]:
    """The best first. A column of many labels has no better model, so a weaker key serves it."""
    sizes = np.array([len(each.seen) * each.is_nominal for each in variables])
    keys = {GROUP: group} if group is not None else {}
    largest = np.argsort(-sizes, kind="stable")[:_MOST_KEYS].tolist()
    keys |= {k: values[:, k] for k in largest if sizes[k] >= _LEAST_LABELS}
    targets = range(len(sizes)) if len(sizes) <= _MOST_TARGETS else np.flatnonzero(sizes).tolist()
    found = []
    for key, codes in keys.items():
        for target in (j for j in targets if j != key):
            agreement = _agreement(codes, values[:, target])
            if agreement >= (_USEFUL if sizes[target] > MANY_LABELS else _CERTAIN):
                table = (
                    np.empty(0) if key == GROUP else commonest(codes, values[:, target], sizes[key])
                )
                found.append((-agreement, Lookup(key, target, table, agreement >= _CERTAIN)))
    return [lookup for _, lookup in sorted(found, key=lambda pair: pair[0])]


def looked_up(lookups: list[Lookup], values: Array, group: Array | None) -> Array:
    """With each gap filled whose key is known."""
    result = values.copy()
    for lookup in lookups:
        column, table = result[:, lookup.target], lookup.values
        codes = group if lookup.key == GROUP else values[:, lookup.key]
        if codes is not None and (gaps := np.isnan(column) & ~np.isnan(codes)).any():
            if lookup.key == GROUP:
                table = commonest(codes, values[:, lookup.target], int(np.nanmax(codes)) + 1)
            column[gaps] = table[codes[gaps].astype(int)]
    return result


def make_consistent(lookups: list[Lookup], filled: Array, gaps: Array, group: Array | None) -> None:
    """Where a model had to fill both a key and its target, or all rows of a group."""
    settled = set()
    for lookup in (each for each in lookups if each.certain):
        column, own = filled[:, lookup.target], gaps[:, lookup.target]
        if lookup.key == GROUP and group is not None and own.any():
            table = commonest(group[own], column[own], int(group.max()) + 1)
            column[own] = table[group[own].astype(int)]
        elif lookup.key != GROUP and lookup.target not in settled:
            found = lookup.values[filled[own, lookup.key].astype(int)]
            column[own] = np.where(np.isnan(found), column[own], found)
        settled |= {lookup.key, lookup.target}


def commonest(codes: Array, values: Array, n_codes: int) -> Array:
    """For each code, its commonest value, or NaN."""
    keys, own, counts = _pairs(codes, values)
    order, result = np.argsort(counts, kind="stable"), np.full(n_codes, np.nan)
    result[keys[order]] = own[order]  # the last one written stays
    return result


def _pairs(codes: Array, values: Array) -> tuple[Array, Array, Array]:
    """The different pairs of code and value, and their counts."""
    known = ~np.isnan(codes) & ~np.isnan(values)
    distinct, place = np.unique(values[known], return_inverse=True)
    pairs, counts = np.unique(codes[known].astype(int) * len(distinct) + place, return_counts=True)
    keys, place = np.divmod(pairs, max(len(distinct), 1))
    return keys, distinct[place], counts


def _agreement(codes: Array, values: Array) -> float:
    """Cohen's κ, among the pairs of rows that share a code."""
    keys, own, counts = _pairs(codes, values)
    sizes = np.bincount(keys, counts)
    if (n_pairs := sizes @ (sizes - 1)) < 2 * _LEAST_PAIRS:
        return 0.0
    shares = np.bincount(np.unique(own, return_inverse=True)[1], counts) / counts.sum()
    chance = shares @ shares
    return float((counts @ (counts - 1) / n_pairs - chance) / max(1 - chance, 1e-9))
