"""A table of mixed types as blocks of columns, one block for each likelihood."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, Cells, InputError, Likelihood, Parameters
from latentia.contracts.errors import listing
from latentia.encoding.checks.events import refuse_unexplained_events
from latentia.encoding.checks.missing import refuse_missing_codes
from latentia.encoding.columns import LETTERS, Column, chosen_likelihood, learn_column
from latentia.encoding.events import read_events
from latentia.io.frames import names_in
from latentia.io.missing import with_gaps


@dataclass(frozen=True)
class Block:
    columns: list[Column]
    parameters: Parameters
    """As first learned. A sampler keeps its own copy."""
    first: int
    """Where its latent columns start."""

    @property
    def likelihood(self) -> Likelihood:
        return self.columns[0].likelihood

    @cached_property
    def widths(self) -> Array:
        return np.asarray(self.likelihood.widths(self.parameters), dtype=int)

    @cached_property
    def span(self) -> slice:
        return slice(self.first, self.first + int(self.widths.sum()))

    def span_of(self, index: int) -> slice:
        """One column's latent columns."""
        start = self.first + int(self.widths[:index].sum())
        return slice(start, start + int(self.widths[index]))


@dataclass(frozen=True)
class Schema:
    """How a table is read. It is learned once, and reads new rows in the same way."""

    blocks: list[Block]
    events: dict[Any, tuple[Any, Any]]
    """For each censored column, its event column and the value that marks an event, or None."""
    left_out: dict[Any, str]
    """The columns that are not modelled, and why."""
    names: list[Any]
    """The modelled columns, in the table's order."""

    def find(self, name: Any) -> tuple[int, int]:
        """A column's block, and its place in that block."""
        if name not in self._places:
            raise InputError(f"'{name}' is not among the fitted columns: {listing(self.names)}.")
        return self._places[name]

    @cached_property
    def _places(self) -> dict[Any, tuple[int, int]]:
        blocks = enumerate(self.blocks)
        return {c.name: (b, j) for b, block in blocks for j, c in enumerate(block.columns)}

    def column(self, name: Any) -> Column:
        block, index = self.find(name)
        return self.blocks[block].columns[index]

    def latent_columns(self) -> pd.DataFrame:
        """In the table's order: each latent column's position, label and source column."""
        rows = []
        for name in self.names:
            block, index = self.find(name)
            span, levels = self.blocks[block].span_of(index), self.column(name).levels
            count = span.stop - span.start
            parts = levels[1:] if levels is not None and len(levels) == count + 1 else range(count)
            labels = [name] if count == 1 else [f"{name}[{part}]" for part in parts]
            rows += [(span.start + k, label, name) for k, label in enumerate(labels)]
        return pd.DataFrame(rows, columns=["position", "label", "column"])

    def read(self, table: pd.DataFrame) -> list[Cells]:
        require_columns(table, [*self.names, *(column for column, _ in self.events.values())])
        return [_cells(table, block.columns, self.events) for block in self.blocks]


def require_columns(table: pd.DataFrame, needed: list[Any]) -> None:
    """Of new rows."""
    if absent := [name for name in needed if name not in table]:
        raise InputError(
            f"The table lacks the columns {listing(absent)}. Add them, empty if need be."
        )


def ended_by_time(table: pd.DataFrame, events: dict[Any, tuple[Any, Any]]) -> dict[Any, Array]:
    """For each time column: 1 where it ended in the event, 0 where not, and NaN for a gap."""
    result = {}
    for time, (source, value) in events.items():
        option = f"events={{time: ({source!r}, value)}}"
        result[time] = read_events(table[source], value, option)
        refuse_unexplained_events(table[source], value, option)
    return result


def _cells(table: pd.DataFrame, columns: list[Column], events: dict[Any, tuple[Any, Any]]) -> Cells:
    values = np.column_stack([column.code(table[column.name]) for column in columns])
    censored = np.zeros(values.shape, dtype=bool)
    for j, column in enumerate(columns):
        if column.name in events:
            source, value = events[column.name]
            option = f"events={{{column.name!r}: ({source!r}, value)}}"
            # With the event unknown, the time is still a lower bound.
            censored[:, j] = read_events(table[source], value, option, absent_ok=True) != 1
    return Cells(values, censored)


def read_choices(columns: Iterable[Any], types: Any) -> dict[Any, Any]:
    """The argument `types` as a dict by column. `columns` is a table, or its columns' names."""
    if types is None or isinstance(types, Mapping | pd.Series):
        return {} if types is None else dict(types)
    names = list(columns)
    if isinstance(types, Likelihood) or (isinstance(types, str) and not set(types) <= set(LETTERS)):
        return dict.fromkeys(names, types)
    if not isinstance(types, str | list | tuple | np.ndarray) or len(types) != len(names):
        raise InputError(
            "types must be a dict from column to type, one type for all columns, or a list or "
            f"string of letters with one for each of the {len(names)} columns."
        )
    return dict(zip(names, types, strict=True))


def label_columns(choices: dict[Any, Any], *kinds: str) -> list[Any]:
    """The columns whose chosen type has labels of these kinds: by default, ordered or unordered."""
    kinds = kinds or ("ordered", "unordered")
    return [name for name, kind in choices.items() if chosen_likelihood(kind).labels in kinds]


def without_missing_codes(
    table: pd.DataFrame, missing: Any, types: Any, absent_ok: bool = False
) -> pd.DataFrame:
    """For a fit: with the declared codes as gaps, and checked for others."""
    table = with_gaps(table, missing, absent_ok)
    labels = label_columns(read_choices(table, types), "unordered")
    refuse_missing_codes(table.loc[:, ~table.columns.isin(labels)] if labels else table, missing)
    return table


def read_roles(table: pd.DataFrame, types: Any, events: Any) -> tuple[dict, dict]:
    """The chosen types, and each censored column's event column and event value."""
    choices = read_choices(table, types)
    if not isinstance(events, Mapping | None):
        raise InputError("events must be a dict from each time column to its event column.")
    events = {
        k: tuple(v) if isinstance(v, tuple | list) else (v, None) for k, v in (events or {}).items()
    }
    names_in(table, choices, "types")
    names_in(table, [*events, *(source for source, _ in events.values())], "events")
    return choices, events


def learn_schema(
    table: pd.DataFrame,
    types: Any = None,
    events: Any = None,
    size: Array | None = None,
    may_be_empty: bool = False,
) -> tuple[Schema, list[Cells]]:
    """`size` (n, 1) is each row's size factor, for the likelihoods that take one."""
    choices, events = read_roles(table, types, events)
    sources = [source for source, _ in events.values()]
    ended_by_time(table, events)  # refuses events that cannot be read
    choices = dict.fromkeys(events, "censored") | choices
    groups, left_out, names = defaultdict(list), {}, []
    for name, values in table.items():
        if name in sources:
            continue
        if isinstance(column := learn_column(values, choices.get(name)), str):
            left_out[name] = column
            continue
        if column.likelihood.censoring != (name in events):
            raise InputError(
                f"The column '{name}' needs both a censored type and an event column, or neither. "
                f"Pass events={{{name!r}: its event column}}."
            )
        groups[id(column.likelihood)].append(column)
        names.append(name)
    if len(table) == 1:
        raise InputError("The table has one sample, and a fit needs more.")
    if not names and not may_be_empty:
        raise InputError(" ".join(["No column can be modelled.", *left_out_notes(left_out)]))
    cells = [_cells(table, columns, events) for columns in groups.values()]
    return Schema(learn_blocks(groups.values(), cells, size), events, left_out, names), cells


def learn_blocks(
    groups: Iterable[list[Column]], cells: list[Cells], size: Array | None = None
) -> list[Block]:
    """From columns that are already coded, in groups that share a likelihood."""
    blocks = list[Block]()
    for columns, typical in zip(groups, cells, strict=True):
        likelihood = columns[0].likelihood
        if size is not None and likelihood.sized:
            typical = typical._replace(values=_at_unit_size(typical.values, size, likelihood))
        parameters = likelihood.learn(typical)
        blocks.append(Block(columns, parameters, blocks[-1].span.stop if blocks else 0))
    return blocks


def _at_unit_size(values: Array, size: Array, likelihood: Likelihood) -> Array:
    scaled = np.ceil(values / size) if likelihood.discrete else values / size
    return np.where(np.nanmax(scaled, axis=0) > np.nanmin(scaled, axis=0), scaled, values)


def left_out_notes(left_out: dict[Any, str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in left_out.items():
        by_reason[reason].append(name)
    return [
        f"Left out of the fit, as {reason}: {listing(names, 12)}."
        for reason, names in by_reason.items()
    ]
