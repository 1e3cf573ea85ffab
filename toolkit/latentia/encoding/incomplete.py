"""A table that is to be imputed: its columns as numbers and codes, and the fills put back."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
from latentia.encoding.column_types import Contents
from latentia.encoding.columns import Column, chosen_likelihood, learn_column
from latentia.encoding.filling import with_cells
from latentia.encoding.labels import codes_with_gaps
from latentia.encoding.schema import left_out_notes, read_roles, require_columns
from latentia.encoding.trial import with_flags
from latentia.io.cells import as_text, is_missing
from latentia.io.frames import names_in


@dataclass(frozen=True)
class TableCoding:
    columns: list[Column]
    """Those that are filled, and that help to fill the others."""
    group: Any
    """The column that groups the rows, or None."""
    left_out: dict[Any, str]
    constants: dict[Any, Any]
    """Of those, the ones whose gaps get their only value."""

    @classmethod
    def learn(cls, table: pd.DataFrame, types: Any, events: Any, group: Any) -> Self:
        choices, events = read_roles(table, types, events)
        if len(names_in(table, group, "group")) > 1:
            raise InputError("group must be the name of one column.")
        if len(table) == 1:
            raise InputError("The table has one sample, and a fit needs more.")
        choices = dict.fromkeys((source for source, _ in events.values()), "categorical") | choices
        columns, left_out = [], {}
        for name, cells in table.items():
            contents, choice = Contents(cells), choices.get(name)
            if group is None and choice is None and contents.names_patients_with_several_rows():
                group = name
            if group is not None and name == group:
                continue
            if choice is not None and chosen_likelihood(choice).censoring:
                choice = None  # what is filled in is the time as it would have been recorded
            if choice is None and name not in events and contents.holds_codes():
                choice = "categorical"
            if isinstance(column := learn_column(cells, choice, many_labels=True), str):
                left_out[name] = column
            else:
                columns.append(column)
        if not columns:
            raise InputError(" ".join(["No column can be modelled.", *left_out_notes(left_out)]))
        constant = with_flags(table[[k for k, reason in left_out.items() if reason == "constant"]])
        seen = {name: cells[~is_missing(cells)] for name, cells in constant.items()}
        # A column that is mostly blank, like one of Y or blank, may be a tick box.
        only = {
            k: v.iloc[0] for k, v in seen.items() if v.nunique() == 1 and 2 * len(v) > len(table)
        }
        return cls(columns, group, left_out, only)

    @cached_property
    def names(self) -> pd.Index:
        return pd.Index([column.name for column in self.columns], tupleize_cols=False)

    @property
    def ordered(self) -> Array:
        return np.array([column.likelihood.labels != "unordered" for column in self.columns])

    def positions(self, names: Any, option: str) -> Array:
        """Of columns that an option names, and that must be modelled."""
        if others := [name for name in names if name not in self.names]:
            raise InputError(f"{option} names {listing(others)}, which cannot be filled.")
        return self.names.get_indexer(list(names))

    def read(self, table: pd.DataFrame) -> tuple[Array, Array | None]:
        """The values (n, columns), and the groups' codes. A row without a group is alone."""
        require_columns(table, [*self.names, *([] if self.group is None else [self.group])])
        values = np.array([column.code(table[column.name]) for column in self.columns]).T
        if self.group is None:
            return values, None
        codes = codes_with_gaps(table[self.group], f"The group '{self.group}'")
        alone = is_missing(table[self.group]).to_numpy()
        codes = np.where(alone, -1 - np.arange(len(codes)), codes)
        return values, np.unique(codes, return_inverse=True)[1]

    def write(self, table: pd.DataFrame, values: Array, filled: Array) -> pd.DataFrame:
        """A copy of the table, in its dtypes, with the gaps of `values` taken from `filled`."""
        result, changed = table.copy(), np.isnan(values) & ~np.isnan(filled)
        places = table.columns.get_indexer(self.names)
        plain = np.array([column.levels is None for column in self.columns])
        plain &= (table.dtypes == np.dtype(float)).to_numpy()[places]
        if (plain := plain & changed.any(axis=0)).any():
            result.iloc[:, places[plain]] = filled[:, plain]  # at once, as genes are many
        for j in np.flatnonzero(changed.any(axis=0) & ~plain):
            own, cells = changed[:, j], table.iloc[:, places[j]]
            cells = with_cells(cells, self.columns[j].levels, own, filled[own, j])
            result.isetitem(places[j], pd.Series(cells, table.index, dtype=cells.dtype))
        for name in self.constants.keys() & set(table.columns):
            gaps = is_missing(cells := table[name]).to_numpy()
            if gaps.any():
                cells = with_cells(
                    cells, pd.Index([self.constants[name]]), gaps, np.zeros(gaps.sum())
                )
                result[name] = pd.Series(cells, table.index, dtype=cells.dtype)
        return result

    def bounds(self, bounds: Any, values: Array) -> dict[int, Array]:
        """By position, each pair of ends. An open one is infinite."""
        if not isinstance(bounds, Mapping | None):
            raise InputError('bounds must be a dict, such as {"score": (0, 100)}.')
        result, bounds = {}, bounds or {}
        for j, (name, pair) in zip(self.positions(bounds, "bounds"), bounds.items(), strict=True):
            given = pd.Series(pair if pd.api.types.is_list_like(pair) else [], dtype=object)
            ends = pd.to_numeric(given, errors="coerce").to_numpy(float)
            if len(ends) != 2 or ends[0] >= ends[1] or given.count() > np.sum(ends == ends):
                raise InputError(f"bounds for '{name}' must be a lowest and a highest number.")
            result[int(j)] = low, high = np.where(np.isnan(ends), [-np.inf, np.inf], ends)
            if self.columns[j].levels is not None:  # it only ever gets one of its labels
                del result[j]
            elif len(outside := values[(values[:, j] < low) | (values[:, j] > high), j]):
                raise InputError(
                    f"'{name}' has {listing(map(as_text, np.unique(outside)), 3)}, outside its "
                    "bounds. Correct those cells, name them in missing=, or widen the bounds."
                )
        return result
