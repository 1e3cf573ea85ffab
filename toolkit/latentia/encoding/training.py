"""What BFR is fitted on: the design, then each column's type, then the cells as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError, Plugin
from latentia.contracts.errors import listing
from latentia.encoding.checks.matrix import refuse_confounded_by_gaps, refuse_counts_without_depth
from latentia.encoding.checks.missing import MISSING_CODES
from latentia.encoding.column_types import (
    holds_counts,
    holds_labels,
    is_skewed,
    spans_counts,
    whole_from_zero,
)
from latentia.encoding.depth import learn_sizes
from latentia.encoding.design import Design, Encoding, learn_design
from latentia.encoding.matrix import Matrix, as_matrix
from latentia.encoding.rows import Rows, seen_cells
from latentia.encoding.samples import Layout, Samples, read_sizes
from latentia.encoding.schema import (
    Schema,
    learn_schema,
    left_out_notes,
    read_roles,
    without_missing_codes,
)
from latentia.io.annotated import design_of, stored_matrix
from latentia.io.frames import as_frame, as_list, as_table, is_labelled, names_in
from latentia.io.stored import Stored, Sums

_SCREENED_ROWS = 1000


@dataclass(frozen=True)
class Training:
    source: Samples | Stored
    encoding: Encoding
    design: Design
    index: pd.Index
    variables: pd.Index
    labelled: bool
    empty: Array
    """The plain columns that are wholly missing."""
    notes: list[str]

    @property
    def typed(self) -> Rows | None:
        return None if isinstance(self.source, Stored) else self.source.typed

    @property
    def plugins(self) -> list[Plugin]:
        return self.typed.plugins if self.typed else []


def read_training(
    X: Any, batch: Any, covariates: Any, size_factor: Any, types: Any, events: Any, missing: Any
) -> Training:
    """A stored matrix stays where it is, if it holds only complete, real data."""
    batch, covariates, size_factor = design_of(X, batch, covariates, size_factor)
    if (stored := stored_matrix(X)) is None:
        table, labelled = as_frame(X), is_labelled(X)
        encoding, design = learn_design(batch, covariates, table.index, labelled, missing)
    else:
        labelled = stored.labelled
        encoding, design = learn_design(batch, covariates, stored.samples, labelled, missing)
        reason, empty = _why_not_in_chunks(stored, design, types, events, size_factor, missing)
        if reason is None:
            names = stored.samples, stored.variables
            return Training(stored, encoding, design, *names, labelled, empty, [])
        table = as_frame(stored.load(reason))

    if isinstance(missing, Mapping | pd.Series):
        names_in(
            [*table.columns, *(c.name for c in encoding.covariates)], missing.keys(), "missing"
        )
    table = without_missing_codes(table, missing, types, absent_ok=True)
    size = read_sizes(size_factor, table.index, labelled)
    samples, notes = _learn_samples(table, labelled, design, size, types, events)
    if samples.size is not None:
        encoding = learn_sizes(encoding, design, samples.size)
        design = encoding.with_depth(design, samples.size)
    if encoding.terms:
        columns = samples.layout.columns(table.columns)[0] if samples.layout else table.columns
        seen = seen_cells(samples.x, samples.typed)
        refuse_confounded_by_gaps(design, encoding.terms, seen, columns)
    empty = np.isnan(samples.x[0])
    empty[empty] = np.isnan(samples.x[:, empty]).all(axis=0)
    return Training(samples, encoding, design, table.index, table.columns, labelled, empty, notes)


def _why_not_in_chunks(
    stored: Stored, design: Design, types: Any, events: Any, size_factor: Any, missing: Any
) -> tuple[str | None, Array]:
    """The reason, if there is one, and the columns that are wholly missing."""

    def signs(first: int, x: Array) -> Sums:
        flags = ~np.isfinite(x).all(axis=0), ~np.isnan(x).all(axis=0), ~whole_from_zero(x)
        return {0: np.stack([*flags, np.fmax.reduce(x), -np.fmin.reduce(x).astype(float)])}

    gaps, seen, fractions, high, minus_low = stored.fold(signs, np.fmax)[0]
    reason, all_real = None, isinstance(types, str) and types == "real"
    if not (all_real or types is None) or events or size_factor is not None:
        reason = "types, events or size_factor were given"
    elif len(as_list(missing)) or (
        missing is None and np.isin([high, -minus_low], MISSING_CODES).any()
    ):
        reason = "X may have codes for gaps. If it has none, pass missing=[]"
    elif (gaps * seen).any():
        reason = "X has gaps or infinite values"
    elif not all_real and ((fractions == 0) & spans_counts(-minus_low, high)).any():
        reason = 'X has counts. Transform them, or pass types="real" if they are measurements'
    elif not all_real:
        batch = np.unique(design.batch[:_SCREENED_ROWS], return_inverse=True)[1]
        if is_skewed(stored.part(slice(_SCREENED_ROWS)).astype(float), batch):
            reason = 'X is strongly skewed. Take logs, or pass types="real"'
    return reason, seen == 0


def _learn_samples(
    table: pd.DataFrame,
    labelled: bool,
    design: Design,
    size: Array | None,
    types: Any,
    events: Any,
) -> tuple[Samples, list[str]]:
    """A column without a chosen type is plain, unless it holds labels, counts or skewed values."""
    choices, events = read_roles(table, types, events)
    free = ~table.columns.isin(choices)
    choices = {name: kind for name, kind in choices.items() if not _is_plain(kind)}
    typed = table.columns.isin([*choices, *events, *(source for source, _ in events.values())])
    typed[free] |= holds_labels(table if free.all() else table.loc[:, free])
    matrix = as_matrix(table.loc[:, ~typed] if typed.any() else table)

    counts, notes = _find_counts(matrix, free[~typed], size, table.shape[1])
    count_names, matrix = matrix.variables[counts], matrix.without(counts)
    typed[~typed] = counts
    if size is not None:  # a rare gene has only 0 and 1, but is a count all the same
        choices |= dict.fromkeys(count_names, "count")
    # Normal noise would turn the largest of skewed values into factors, one for each sample.
    if types is None and is_skewed(matrix.values, design.batch):
        positive = np.fmin.reduce(matrix.values) >= 0
        choices |= dict.fromkeys(matrix.variables[positive], "positive")
        notes.append(
            "Most measurements are strongly skewed, so they were fitted as positive, on a scale "
            f"closer to a logarithm: {listing(matrix.variables[positive])}. Taking logs first is "
            "quicker."
        )
        typed[~typed], matrix = positive, matrix.without(positive)

    layout, rows = None, None
    if typed.any():
        unit = None if size is None else float(np.exp(np.log(size).mean()))
        size = None if size is None else size / unit
        schema, cells = learn_schema(as_table(table).loc[:, typed], choices, events, size, True)
        layout = Layout(np.flatnonzero(~typed), schema, unit)
        rows = Rows(schema.blocks, cells, size) if schema.blocks else None
        notes += left_out_notes(schema.left_out) + _count_notes(schema, count_names)
        if rows is None and typed.all():
            raise InputError(" ".join(["No column can be modelled.", *notes]))
    if size is not None and not (rows and any(block.likelihood.sized for block in rows.blocks)):
        raise InputError("size_factor applies to counts, and X has no column of that type.")
    given = table.columns if labelled else None
    return Samples(table, given, slice(None), layout, matrix, rows), notes


def _is_plain(kind: Any) -> bool:
    return isinstance(kind, str) and kind in ("real", "g")


def _find_counts(
    matrix: Matrix, free: Array, size: Array | None, n_variables: int
) -> tuple[Array, list[str]]:
    """Among the columns that are `free` of a chosen type."""
    counts = holds_counts(matrix.values) & free
    values, names = matrix.values[:, counts], matrix.variables[counts]
    if size is None:
        refuse_counts_without_depth(values, n_variables)
        return counts, []
    # Whole numbers such as ages vary far less than anything proportional to size could.
    spread = np.nanstd(np.log(np.maximum(values, 1)), axis=0)
    steady = (np.nanmin(values, axis=0) > 0) & (spread < np.log(size).std() / 2)
    counts[counts] = ~steady
    note = f"Fitted as real, since they do not grow with size_factor: {listing(names[steady])}."
    return counts, [note] if steady.any() else []


def _count_notes(schema: Schema, inferred: pd.Index) -> list[str]:
    names = inferred.intersection(schema.names, sort=False)
    names = [name for name in names if schema.column(name).levels is None]
    if not names:
        return []
    return [f"Fitted as counts, since they hold only whole numbers from 0 up: {listing(names)}."]
