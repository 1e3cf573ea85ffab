"""The table that BFR takes: plain numbers as one matrix, and other columns through likelihoods."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentia.contracts import Array, InputError, Parameters
from latentia.contracts.errors import listing
from latentia.encoding.filling import with_cells
from latentia.encoding.fingerprints import fingerprint
from latentia.encoding.labels import align
from latentia.encoding.matrix import Matrix, as_matrix, positions_of
from latentia.encoding.rows import Rows
from latentia.encoding.schema import Schema, learn_schema, left_out_notes, read_roles
from latentia.encoding.screening import holds_counts, holds_labels
from latentia.io.cells import as_numbers
from latentia.io.frames import as_frame, as_table, is_labelled, renamed

_PLAIN_TYPES = ("real", "g")
_MANY_COUNTS = 30  # more count columns than this suggest sequencing, where depth matters


@dataclass(frozen=True)
class Layout:
    """How a table that is not all plain numbers is read."""

    plain: NDArray[np.intp]
    """The positions of its plain columns."""
    schema: Schema
    size_unit: float | None
    """The geometric mean of the fitted samples' size factors."""

    def with_parameters(self, parameters: list[Parameters]) -> Layout:
        pairs = zip(self.schema.blocks, parameters, strict=True)
        blocks = [replace(block, parameters=own) for block, own in pairs]
        return replace(self, schema=replace(self.schema, blocks=blocks))

    def columns(self, variables: pd.Index) -> tuple[pd.Index, NDArray[np.intp]]:
        """Labels of the plain, then the latent columns, and the variable that each stands for."""
        latent = self.schema.latent_columns().sort_values("position")
        labels = variables[self.plain].append(pd.Index(latent["label"].tolist()))
        return labels, np.append(self.plain, variables.get_indexer(latent["column"]))


@dataclass(frozen=True)
class Samples:
    table: pd.DataFrame
    """Its columns have the fitted names and order."""
    given: pd.Index | None
    """The columns as the user gave them, or None for an array."""
    order: NDArray[np.intp] | slice
    """Where the fitted columns were among those."""
    layout: Layout | None
    matrix: Matrix
    """The plain columns."""
    typed: Rows | None

    @property
    def x(self) -> Array:
        return self.matrix.values

    @property
    def size(self) -> Array | None:
        return None if self.typed is None else self.typed.size

    @property
    def labelled(self) -> bool:
        return self.given is not None

    def fingerprints(self) -> Array:
        """Of each variable's numbers, in the table's order. 0 for one that is not modelled."""
        plain = fingerprint(self.x)
        prints = np.zeros((self.table.shape[1], plain.shape[1]), plain.dtype)
        prints[self.layout.plain if self.layout else slice(None)] = plain
        if self.typed is not None:
            for block, cells in zip(self.typed.blocks, self.typed.cells, strict=True):
                names = [column.name for column in block.columns]
                prints[self.table.columns.get_indexer(names)] = fingerprint(cells.values)
        return prints

    def like(self, values: Array, cells: str) -> Any:
        """The input with "all" its cells, its "gaps" or those "seen" taken from plain and latent
        `values`. Columns that are not modelled come back untouched."""
        plain = values[:, : self.x.shape[1]]
        if cells == "gaps":
            plain = np.where(np.isnan(self.x), plain, self.x)
        table = self.matrix.like(plain)
        if self.layout is not None:
            changed = self._typed_columns(values[:, plain.shape[1] :], cells)
            others = self.table.drop(columns=[*table.columns, *changed])
            table = pd.concat([table, pd.DataFrame(changed, table.index), others], axis=1)
            table = table[self.table.columns]
        if not isinstance(self.order, slice):
            table = table.iloc[:, np.argsort(self.order)]
        return table.to_numpy() if self.given is None else renamed(table, self.given)

    def _typed_columns(self, latent: Array, cells: str) -> dict[Any, Any]:
        if self.typed is None:
            return {}
        result, typed = {}, self.typed
        for block, given, values in zip(
            typed.blocks, typed.cells, typed.decode(latent, typed.parameters), strict=True
        ):
            gaps = np.isnan(given.values)
            places = {"all": gaps | True, "gaps": gaps, "seen": ~gaps}[cells]
            for column, where, new in zip(block.columns, places.T, values.T, strict=True):
                source = self.table[column.name]
                result[column.name] = with_cells(source, column.levels, where, new[where])
        return result


def learn_samples(X: Any, types: Any, events: Any, size_factor: Any) -> tuple[Samples, list[str]]:
    """A column without a chosen type is plain, unless it holds labels or counts."""
    table, labelled = as_frame(X), is_labelled(X)
    choices, events = read_roles(table, types, events)
    other = [name for name, kind in choices.items() if not _is_plain(kind)]
    other += [*events, *(source for source, _ in events.values())]
    free = ~table.columns.isin([*choices, *other])
    typed = table.columns.isin(other) | (free & holds_labels(table))
    matrix = as_matrix(table.loc[:, ~typed] if typed.any() else table)
    counts = np.zeros(len(typed), dtype=bool)
    counts[~typed] = holds_counts(matrix.values) & free[~typed]
    size = read_sizes(size_factor, table.index, labelled)
    layout, rows, notes = None, None, []
    if size is not None and (steady := _steady(table, counts, size)).any():
        counts &= ~steady
        notes.append(
            "Fitted as real, since they do not grow with size_factor: "
            f"{listing(table.columns[steady])}."
        )
    if (typed := typed | counts).any():
        unit = None if size is None else float(np.exp(np.log(size).mean()))
        size, matrix = None if size is None else size / unit, as_matrix(table.loc[:, ~typed])
        choices = {name: kind for name, kind in choices.items() if not _is_plain(kind)}
        _refuse_bare_counts(table, counts, size)
        if size is not None:  # a rare gene has only 0 and 1, but is a count all the same
            choices |= dict.fromkeys(table.columns[counts], "count")
        schema, cells = learn_schema(as_table(table).loc[:, typed], choices, events, size, True)
        layout = Layout(np.flatnonzero(~typed), schema, unit)
        rows = Rows(schema.blocks, cells, size) if schema.blocks else None
        notes += left_out_notes(schema.left_out) + _count_notes(schema, table.columns[counts])
        if rows is None and typed.all():
            raise InputError(" ".join(["No column can be modelled.", *notes]))
    if size is not None and not (rows and any(block.likelihood.sized for block in rows.blocks)):
        raise InputError("size_factor applies to counts, and X has no column of that type.")
    given = table.columns if labelled else None
    return Samples(table, given, slice(None), layout, matrix, rows), notes


def read_samples(
    X: Any, variables: pd.Index, by_name: bool, layout: Layout | None, size_factor: Any
) -> Samples:
    """New rows, read as the fitted ones were."""
    table, labelled = as_frame(X), is_labelled(X)
    given, order = table.columns, positions_of(table.columns, variables, by_name and labelled)
    table = renamed(table.iloc[:, order], variables)
    size, rows = in_fitted_unit(read_sizes(size_factor, table.index, labelled), layout), None
    if layout is not None and layout.schema.blocks:
        rows = Rows(layout.schema.blocks, layout.schema.read(table), size)
    matrix = as_matrix(table if layout is None else table.iloc[:, layout.plain])
    return Samples(table, given if labelled else None, order, layout, matrix, rows)


def in_fitted_unit(size: Array | None, layout: Layout | None) -> Array | None:
    unit = None if layout is None else layout.size_unit
    if (size is None) != (unit is None):
        raise InputError(
            f"The model was fitted {'without' if unit is None else 'with'} size_factor, so other "
            "samples must be given in the same way."
        )
    return None if size is None else size / unit


def refuse_new_counts(x: Array) -> None:
    """In columns that held measurements when they were fitted."""
    if holds_counts(x).sum() > max(_MANY_COUNTS, x.shape[1] / 2):
        raise InputError(
            "These samples look like raw counts, but the model was fitted on measurements. "
            "Transform them as the fitted samples were."
        )


def _is_plain(kind: Any) -> bool:
    return isinstance(kind, str) and kind in _PLAIN_TYPES


def read_sizes(size_factor: Any, samples: pd.Index, labelled: bool) -> Array | None:
    if size_factor is None:
        return None
    table = align(size_factor, samples, labelled, "size_factor")
    size = as_numbers(table.iloc[:, 0])[0].to_numpy()
    bad = ~(np.isfinite(size) & (size > 0)) | (table.shape[1] != 1)
    if bad.any():
        raise InputError(
            f"size_factor must be one positive number for each sample, and is not for "
            f"{listing(samples[bad])}."
        )
    return size[:, None]


def _steady(table: pd.DataFrame, counts: Array, size: Array) -> Array:
    """Whole numbers, such as ages, that vary far less than anything proportional to size could."""
    values, result = as_matrix(table.loc[:, counts]).values, counts.copy()
    spread = np.nanstd(np.log(np.maximum(values, 1)), axis=0)
    result[counts] = (np.nanmin(values, axis=0) > 0) & (spread < np.log(size).std() / 2)
    return result


def _refuse_bare_counts(table: pd.DataFrame, counts: Array, size: Array | None) -> None:
    if size is not None or counts.sum() <= max(_MANY_COUNTS, len(counts) / 2):
        return
    if (as_matrix(table.loc[:, counts]).values > 1).any(axis=0).sum() > _MANY_COUNTS:
        raise InputError(
            "X looks like raw counts, and differences in sequencing depth would be taken for a "
            "factor. Pass each sample's depth as size_factor (--size-factor). If there is no such "
            'thing, pass types="count", or types="real" for measurements (--types).'
        )


def _count_notes(schema: Schema, inferred: pd.Index) -> list[str]:
    names = inferred.intersection(schema.names, sort=False)
    names = [name for name in names if schema.column(name).levels is None]
    if not names:
        return []
    return [f"Fitted as counts, since they hold only whole numbers from 0 up: {listing(names)}."]
