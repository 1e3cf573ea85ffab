"""The table that BFR takes: plain numbers as one matrix, and other columns through likelihoods."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentia.contracts import Array, InputError, Parameters
from latentia.contracts.errors import listing
from latentia.encoding.filling import with_cells
from latentia.encoding.fingerprints import fingerprint, tie_checksums
from latentia.encoding.matching import align, positions_of
from latentia.encoding.matrix import Matrix, as_matrix
from latentia.encoding.rows import Rows
from latentia.encoding.schema import Schema
from latentia.io.cells import as_numbers
from latentia.io.frames import as_frame, is_labelled
from latentia.io.missing import with_gaps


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

    def fingerprints(self) -> tuple[Array, Array]:
        """Each variable's fingerprint and checksum, in the table's order. 0 if not modelled."""
        parts = [(self.layout.plain if self.layout else slice(None), self.x)]
        if self.typed is not None:
            for block, cells in zip(self.typed.blocks, self.typed.cells, strict=True):
                names = [column.name for column in block.columns]
                parts.append((self.table.columns.get_indexer(names), cells.values))
        found = [fingerprint(values) for _, values in parts]
        prints = np.zeros((self.table.shape[1], found[0].shape[1]), found[0].dtype)
        checksums = np.zeros(len(prints), np.uint32)
        for (places, values), own in zip(parts, found, strict=True):
            prints[places], checksums[places] = own, tie_checksums(values, own)
        return prints, checksums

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
        return table.to_numpy() if self.given is None else table.set_axis(self.given, axis=1)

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


def read_samples(
    X: Any,
    variables: pd.Index,
    by_name: bool,
    layout: Layout | None,
    size_factor: Any,
    missing: Any,
) -> Samples:
    """New rows, read as the fitted ones were."""
    table, labelled = as_frame(X), is_labelled(X)
    given, order = table.columns, positions_of(table.columns, variables, by_name and labelled)
    table = with_gaps(table.iloc[:, order].set_axis(variables, axis=1), missing, absent_ok=True)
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
