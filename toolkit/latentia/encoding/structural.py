"""Columns that are blank by design for a kind of row, such as cigarettes for non-smokers."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import hypergeom

from latentia.contracts import Array
from latentia.encoding.checks.columns import MOST_LEVELS

_FEW_VALUES = 12
_LEAST_ROWS = 5
_NEAR, _SHARP = 30, 0.3  # rows just inside an edge, and the share of them that may be blank


@dataclass(frozen=True)
class Blanks:
    """The column is blank wherever the key lies in one of some ranges."""

    column: int
    key: int
    ranges: Array
    """(r, 2): ends included. A label is a range of one code."""
    otherwise: float
    """A usual value of the key where the column is not blank."""

    def rows(self, values: Array) -> Array:
        key = values[:, self.key, None]
        return ((self.ranges[:, 0] <= key) & (key <= self.ranges[:, 1])).any(axis=1)


def find_blanks(values: Array, is_label: Array, columns: Array, chance: float) -> list[Blanks]:
    """For these columns, patterns that gaps at random would make with less than this `chance`."""
    gaps = np.isnan(values[:, columns])
    enough = gaps.sum(axis=0) >= _LEAST_ROWS
    columns, gaps, found = columns[enough], gaps[:, enough], []
    log_chance = np.log(chance / max(len(columns) * values.shape[1], 1))
    by_column = gaps.T.copy()
    for key in range(values.shape[1]) if len(columns) else ():
        seen = ~np.isnan(own := values[:, key])
        few = len(np.unique(own[seen][:1000])) <= (MOST_LEVELS if is_label[key] else _FEW_VALUES)
        patterns = _at_labels(own, by_column) if few else {}
        if not few and not is_label[key]:
            patterns = _at_ends(own, gaps)
        for j, (ranges, log_odds) in patterns.items():
            if len(ranges := ranges[log_odds < log_chance]):
                usual = np.sort(own[seen & ~gaps[:, j]])
                found.append(Blanks(int(columns[j]), key, ranges, usual[len(usual) // 2]))
    return found


def _at_labels(key: Array, gaps: Array) -> dict[int, tuple[Array, Array]]:
    """By column, the labels at which it is always blank. Their evidence is pooled."""
    seen, result = ~np.isnan(key), {}
    labels, codes, sizes = np.unique(key[seen], return_inverse=True, return_counts=True)
    order, starts = np.flatnonzero(seen)[np.argsort(codes, kind="stable")], sizes.cumsum() - sizes
    measured = np.add.reduceat(~gaps[:, order], starts, axis=1, dtype=int)
    blank = (measured == 0) & (sizes >= _LEAST_ROWS)
    for j in np.flatnonzero(blank.any(axis=1) & measured.any(axis=1)):
        # The next highest rate of gaps is the yardstick, so that a steep trend is no pattern.
        others = ~blank[j] & (sizes >= min(sizes[blank[j]].min() / 2, sizes[~blank[j]].max()))
        rates = (sizes - measured[j] + 1) / (sizes + 2)
        rate = (rates + 2 * np.sqrt(rates * (1 - rates) / sizes))[others].max()
        log_odds = sizes[blank[j]].sum() * np.log(rate)
        result[int(j)] = labels[blank[j], None].repeat(2, axis=1), np.full(blank[j].sum(), log_odds)
    return result


def _at_ends(key: Array, gaps: Array) -> dict[int, tuple[Array, Array]]:
    """By column, the ends of a number's range beyond which it is blank, if the edge is sharp."""
    rows, result = np.flatnonzero(~np.isnan(key)), dict[int, tuple[Array, Array]]()
    if len(rows) <= 2 * _LEAST_ROWS:
        return result
    for sign in (1, -1):
        lowest = rows[np.argpartition(sign * key[rows], 2 * _LEAST_ROWS)[: 2 * _LEAST_ROWS]]
        for j in np.flatnonzero(gaps[lowest].all(axis=0)):
            order = rows[np.argsort(sign * key[rows], kind="stable")]
            if (blank := gaps[order, j]).all():
                continue
            count = np.searchsorted(sign * key[order], sign * key[order[blank.argmin()]])
            near = blank[count : count + min(count, _NEAR)]
            if count and near.mean() < _SHARP:
                # Fisher's test against the rows just inside, discounted as the edge was chosen.
                log_odds = (
                    hypergeom.logpmf(count, count + len(near), count + near.sum(), count) * 0.6
                )
                ends = np.sort([-sign * np.inf, key[order[count - 1]]])
                result[int(j)] = ends[None], np.array([log_odds])
    return result
