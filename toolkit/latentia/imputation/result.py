"""A fitted imputation, with its table and names."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.contracts.errors import counted, listing
from latentia.encoding.checks.structural import named_blanks, refuse_unexplained_blanks
from latentia.encoding.incomplete import TableCoding
from latentia.encoding.schema import ended_by_time, read_roles
from latentia.encoding.structural import Blanks
from latentia.imputation.chained import draws
from latentia.imputation.model import Cases, GapModel, HeldOut
from latentia.imputation.variables import Variable, nelson_aalen

UNPREDICTED = 0.95
"""Of the error of the mean or mode."""
_KEPT = 300  # held-out cells of a column, for its plot


@dataclass(frozen=True)
class Imputation:
    table: pd.DataFrame
    labelled: bool
    coding: TableCoding
    blanks: list[Blanks]
    model: GapModel
    errors: pd.DataFrame
    held_out: Array
    """(cells, 3): a column's position, a value that was hidden, and its fill."""
    seed: int

    @classmethod
    def fit(
        cls,
        table: pd.DataFrame,
        labelled: bool,
        seed: int,
        *,
        types: Any = None,
        events: Any = None,
        bounds: Any = None,
        group: Any = None,
        structural: list[Any] | None = None,
    ) -> Self:
        coding = TableCoding.learn(table, types, events, group)
        values, groups = coding.read(table)
        if structural is None:
            refuse_unexplained_blanks(values, coding.columns)
        named = coding.positions(structural or [], "structural")
        blanks = named_blanks(values, coding.columns, named)
        events = read_roles(table, None, events)[1]
        limits, ended = coding.bounds(bounds, values), ended_by_time(table, events)
        variables = []
        for j, (column, own) in enumerate(zip(coding.columns, values.T, strict=True)):
            hazard = nelson_aalen(own, ended[column.name]) if column.name in ended else None
            variables.append(Variable.of(own, column.likelihood, limits.get(j), hazard))
        cases, survival = _cases(values, groups, blanks), _survival(coding, values, events, ended)
        model, held_out = GapModel.fit(cases, variables, survival, _stream(seed, 0))
        gaps = np.isnan(values) & ~_by_design(values, blanks)
        errors = _errors(held_out, variables, gaps.sum(axis=0)).set_axis(coding.names)
        kept = [np.column_stack([j + 0 * h.truth, *h[:2]])[:_KEPT] for j, h in enumerate(held_out)]
        errors = errors.rename_axis("column")
        return cls(table.copy(), labelled, coding, blanks, model, errors, np.vstack(kept), seed)

    def cases(self, table: pd.DataFrame) -> Cases:
        return _cases(*self.coding.read(table), self.blanks)

    @cached_property
    def fitted_cases(self) -> Cases:
        return self.cases(self.table)

    @cached_property
    def fitted_fills(self) -> Array:
        return self.filled_values(self.fitted_cases)

    def filled_values(self, cases: Cases) -> Array:
        return self._with_blanks(cases.values, self.model.fill(cases))

    def drawn_values(self, new: Cases | None, count: int, seed: int) -> Iterator[Array]:
        """New rows take after the fitted ones."""
        fitted = self.fitted_cases
        cases, first = (fitted, 0) if new is None else (fitted.followed_by(new), len(self.table))
        for each in draws(self.model, cases, len(self.table), count, _stream(seed, 1)):
            yield self._with_blanks(cases.values[first:], each[first:])

    def _with_blanks(self, values: Array, filled: Array) -> Array:
        for each in self.blanks:  # whoever has cigarettes is a smoker
            answered = ~np.isnan(values[:, each.column]) & np.isnan(values[:, each.key])
            filled[answered & each.rows(filled), each.key] = each.otherwise
        return np.where(_by_design(filled, self.blanks) & np.isnan(values), np.nan, filled)

    @property
    def unpredicted(self) -> pd.Index:
        """The columns with gaps that the others say next to nothing about."""
        errors = self.errors
        return errors.index[(errors["gaps"] > 0) & (errors["relative_error"] > UNPREDICTED)]

    def finding(self) -> str:
        errors = self.errors[self.errors["gaps"] > 0]
        rows = counted(len(self.table), "row")
        if errors.empty:
            return f"No column that can be filled has a gap in these {rows}."
        lines = [
            f"Filled {counted(errors['gaps'].sum(), 'gap')} in {counted(len(errors), 'column')} "
            f"of {rows}."
        ]
        if pd.notna(typical := errors["relative_error"].median()):
            lines.append(
                f"On held-out cells, the typical error is {typical:.0%} of the mean's or mode's."
            )
        if len(self.unpredicted):
            lines.append(f"The other columns say little about {listing(self.unpredicted, 8)}.")
        if names := dict.fromkeys(self.coding.names[each.column] for each in self.blanks):
            lines.append(f"Kept blank where they do not apply: {listing(names, 8)}.")
        return "\n".join(lines)


def _stream(seed: int, purpose: int) -> np.random.Generator:
    """Not the seed's own, with which a user may have hidden the very cells that we would."""
    return np.random.default_rng(seed).spawn(2)[purpose]


def _survival(coding: TableCoding, values: Array, events: Any, ended: dict[Any, Array]) -> Array:
    """The first time whose event column has just the two values."""
    for time, own in ended.items():
        source = events[time][0]
        if time in coding.names and source in coding.names:
            first, second = coding.names.get_indexer([time, source])
            if np.nanmax(values[:, second]) == 1 and (own == 1).any():
                return np.array([first, second, values[own == 1, second][0]], dtype=int)
    return np.empty(0, dtype=int)


def _cases(values: Array, group: Array | None, blanks: list[Blanks]) -> Cases:
    """That a column is blank is a sign of the kind of row."""
    return Cases(values, group, np.isnan(values[:, sorted({each.column for each in blanks})]) * 1.0)


def _by_design(values: Array, blanks: list[Blanks]) -> Array:
    result = np.zeros(values.shape, dtype=bool)
    for each in blanks:
        result[:, each.column] |= each.rows(values)
    return result


def _errors(held_out: list[HeldOut], variables: list[Variable], gaps: Array) -> pd.DataFrame:
    rows = []
    for (truth, filled, baseline), variable in zip(held_out, variables, strict=True):
        misses, count = np.array([filled - truth, baseline - truth]), len(truth) or np.nan
        match variable.likelihood.labels:
            case "unordered":
                measure, errors = "error rate", (misses != 0).sum(axis=1) / count
            case "ordered":
                measure, errors = "mean levels off", np.abs(misses).sum(axis=1) / count
            case _:
                squares = ((misses / variable.scale[0]) ** 2).sum(axis=1)
                measure, errors = "RMSE", variable.scale[0] * np.sqrt(squares / count)
        relative = errors[0] / errors[1] if errors[1] else np.nan
        rows.append([variable.likelihood.name, len(truth), measure, *errors, relative])
    names = ["type", "held_out", "measure", "error", "baseline_error", "relative_error"]
    table = pd.DataFrame(rows, columns=names)
    table.insert(1, "gaps", gaps)
    return table
