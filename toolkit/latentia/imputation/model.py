"""Fill each gap with a best guess, and measure how good such guesses are."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from latentia.contracts import Array
from latentia.imputation.ensemble import Ensemble
from latentia.imputation.lookups import Lookup, find_lookups, looked_up, make_consistent
from latentia.imputation.variables import Variable
from latentia.numerics.chunks import chunks

_MOST_ROWS = 20_000  # that the ensemble learns from
_HELD_OUT = 0.1
_FAR = 50.0  # deviations. A new row may be far outside the table.


@dataclass(frozen=True)
class Cases:
    """Rows of a table."""

    values: Array
    """(n, columns): numbers or codes, with NaN for a gap."""
    group: Array | None
    """Codes from 0."""
    signs: Array
    """(n, s), from 0 to 1: further predictors that have no gaps."""

    def subset(self, rows: Array) -> Cases:
        group = None if self.group is None else np.unique(self.group[rows], return_inverse=True)[1]
        return Cases(self.values[rows], group, self.signs[rows])

    def followed_by(self, new: Cases) -> Cases:
        """Whose groups are others."""
        group = None
        if self.group is not None and new.group is not None:
            group = np.append(self.group, new.group + self.group.max() + 1)
        return Cases(
            np.vstack([self.values, new.values]), group, np.vstack([self.signs, new.signs])
        )

    def with_values(self, values: Array) -> Cases:
        return Cases(values, self.group, self.signs)


@dataclass(frozen=True)
class Features:
    """The columns' features side by side, then their means in the rest of the group, then signs."""

    variables: list[Variable]
    borrowed: Array
    """The features that have such a mean."""
    survival: Array
    """A time's column, its event's column, and the code of the event. Empty if there is none."""

    @cached_property
    def starts(self) -> Array:
        return np.cumsum([0, *(len(each.centre) for each in self.variables)])

    @cached_property
    def groupings(self) -> Array:
        """The features of the labels, from the columns with the fewest."""
        labels = [j for j, each in enumerate(self.variables) if each.likelihood.labels != "none"]
        labels.sort(key=lambda j: len(self.variables[j].centre))
        return np.array([k for j in labels for k in range(*self.starts[j : j + 2])], dtype=int)

    def span(self, column: int) -> slice:
        return slice(self.starts[column], self.starts[column + 1])

    def of(self, cases: Cases) -> Array:
        own = [each.features(v) for each, v in zip(self.variables, cases.values.T, strict=True)]
        x = np.hstack(own).clip(-_FAR, _FAR)
        others = [_in_other_rows(x[:, k], cases.group) for k in self.borrowed]
        return np.column_stack([x, *others, 2 * cases.signs - 1])

    def best_guesses(self, values: Array, x: Array) -> Array:
        """`values`, with their gaps taken from the filled features `x`."""
        result, gaps = values.copy(), np.isnan(values)
        for j in np.flatnonzero(gaps.any(axis=0)).tolist():
            result[gaps[:, j], j] = self.variables[j].best_guess(x[gaps[:, j], self.span(j)])
        return result


def _in_other_rows(x: Array, group: Array | None) -> Array:
    if group is None:
        return np.full(len(x), np.nan)
    known, seen = np.nan_to_num(x), ~np.isnan(x)
    count = np.bincount(group, seen)[group] - seen
    return (np.bincount(group, known)[group] - known) / np.where(count > 0, count, np.nan)


class HeldOut(NamedTuple):
    """One column's cells that were hidden, to see how well they are filled."""

    truth: Array
    filled: Array
    baseline: float
    """The mean or the commonest label."""


@dataclass(frozen=True)
class GapModel:
    features: Features
    lookups: list[Lookup]
    ensemble: Ensemble

    @classmethod
    def fit(
        cls, cases: Cases, variables: list[Variable], survival: Array, rng: np.random.Generator
    ) -> tuple[Self, list[HeldOut]]:
        lookups = find_lookups(cases.values, variables, cases.group)
        cases = _at_most(cases, rng)
        widths = [len(each.centre) for each in variables]
        owner = np.repeat(range(len(variables)), widths)
        place = np.arange(len(owner)) - owner.searchsorted(owner)
        is_target = place < np.repeat([each.n_targets for each in variables], widths)
        constant = [each.target for each in lookups if each.certain and not each.values.size]
        borrowing = is_target & ~np.isin(owner, constant) & (cases.group is not None)
        features = Features(variables, np.flatnonzero(borrowing), survival)

        hide = ~np.isnan(cases.values) & (rng.random(cases.values.shape) < _HELD_OUT)
        fewer = np.where(hide, np.nan, cases.values)
        without = find_lookups(fewer, variables, cases.group) if lookups else []
        hidden = cases.with_values(looked_up(without, fewer, cases.group))
        x = features.of(cases.with_values(looked_up(lookups, cases.values, cases.group)))
        extra = x.shape[1] - len(owner)
        owner, is_target = np.pad(owner, (0, extra), "maximum"), np.pad(is_target, (0, extra))
        ensemble, filled = Ensemble.fit(x, features.of(hidden), owner, is_target, rng)

        guesses = features.best_guesses(hidden.values, filled)
        held_out = [
            HeldOut(cases.values[own, j], guesses[own, j], _baseline(variables[j]))
            for j, own in enumerate(hide.T)
        ]
        return cls(features, lookups, ensemble), held_out

    def fill(self, cases: Cases) -> Array:
        values = looked_up(self.lookups, cases.values, cases.group)
        gaps, x = np.isnan(values), self.features.of(cases.with_values(values))
        incomplete = np.flatnonzero(gaps.any(axis=1))
        for part in chunks(len(incomplete), min(x.shape[1], 100)):
            rows = incomplete[part]
            values[rows] = self.features.best_guesses(values[rows], self.ensemble.fill(x[rows]))
        make_consistent(self.lookups, values, gaps, cases.group)
        return values


def _at_most(cases: Cases, rng: np.random.Generator) -> Cases:
    """A sample of whole groups, which has rows for a column that is rarely measured too."""
    if (n := len(cases.values)) <= _MOST_ROWS:
        return cases
    unit = np.arange(n) if cases.group is None else cases.group
    luck = rng.random(unit.max() + 1)[unit] if unit.max() > _MOST_ROWS / 100 else rng.random(n)
    kept = luck < _MOST_ROWS / n
    for seen in (~np.isnan(cases.values)).T:
        kept |= seen & (luck < _MOST_ROWS / 10 / seen.sum())
    return cases.subset(np.flatnonzero(kept))


def _baseline(variable: Variable) -> float:
    if variable.likelihood.labels == "none":
        return float(variable.centre[0])
    return float(variable.best_guess(np.zeros((1, len(variable.centre))))[0])
