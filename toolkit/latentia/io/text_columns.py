"""Columns of text as they were typed, and the numbers, dates and labels that they spell.

A column becomes numbers only if that loses nothing. Codes such as 007, or 1.1 beside 1.10, stay
text, and the encoder decides by the column's role what they mean.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from latentia.contracts import Array, InputError
from latentia.io.cells import (
    CODE,
    MISSING_MARKS,
    as_numbers,
    is_missing,
    merged_spellings,
    na_is_label,
    prints_alike,
)

GUARD = r"^'([=+\-@])"
"""The apostrophe that keeps a spreadsheet from running a cell."""
_NUMBER = r"^[-+−＋－]?([\p{Nd}.,．]+([eE][-+−]?\d+)?|(?i:inf|infinity|nan))$"
_CODE = rf"^({CODE}|\d+[eE]\d+)$"  # 1E2 is a well on a plate: programs print a sign after the E
_COMMA_NUMBER = r"^([-+−]?\d+),(\d+([eE][-+]?\d+)?)$"
_POINT_NUMBER = r"[-+]?\d+(\.\d+|(\.\d{3})+(,\d+)?)"
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"
_TRUTH = dict.fromkeys(("TRUE", "True", "true"), True)
_TRUTH |= dict.fromkeys(("FALSE", "False", "false"), False)
_DATES = pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")


@dataclass(frozen=True)
class TextColumns:
    """All cells are in one array, so that a table of 20,000 genes costs as few calls as any."""

    cells: pa.Array
    """Column after column. A null is a gap that the file itself declares."""
    positions: Array
    """Each column's place in its table."""
    n_rows: int
    decimal: str = "."

    @classmethod
    def of(cls, chunks: list[pa.Array], positions: Any, n_rows: int, decimal: str = ".") -> Self:
        cells = pa.chunked_array(chunks, pa.large_string()).combine_chunks()
        cells = pc.utf8_trim_whitespace(cells)
        if pc.any(pc.starts_with(cells, "'")).as_py():
            cells = pc.replace_substring_regex(cells, GUARD, r"\1")
        return cls(cells, np.asarray(positions, dtype=int), n_rows, decimal)

    def select(self, chosen: Array) -> Self:
        """The columns for which `chosen` is true."""
        if chosen.all():
            return self
        cells = self.cells.filter(chosen.repeat(self.n_rows))
        return replace(self, cells=cells, positions=self.positions[chosen])

    @cached_property
    def gaps(self) -> Array:
        """(columns, rows): the cells that are empty or hold a missing mark."""
        return self._grid(pc.is_in(self.cells, pa.array([None, *MISSING_MARKS], pa.large_string())))

    def typed_in(self, position: int) -> pd.Series:
        """One column's cells as they stand, with "" for a declared gap."""
        return self._series(int(self.positions.searchsorted(position))).fillna("")

    def with_points(self, cells: pd.Series) -> pd.Series:
        """With a point for each decimal comma."""
        if self.decimal == ".":
            return cells
        return cells.str.replace(_COMMA_NUMBER, r"\1.\2", regex=True)

    def parsed(self, labels: Collection[int] = ()) -> pd.DataFrame:
        """Typed columns, named by their positions. Those in `labels` keep their spelling."""
        is_label = np.isin(self.positions, list(labels))
        numeric = self._starts_with_number()
        plain = self.select(numeric & ~is_label)
        values, sound = plain._numbers(self.gaps[numeric & ~is_label])
        values = values if sound.all() else values[sound]
        table = pd.DataFrame(values.T, columns=plain.positions[sound], copy=False)
        others = {}
        for j in np.flatnonzero(~np.isin(self.positions, table.columns)).tolist():
            column = self._numbers_or_codes(j, is_label[j]) if numeric[j] else self._labels(j)
            others[self.positions[j]] = column
        return pd.concat([table, pd.DataFrame(others)], axis=1) if others else table

    def _grid(self, values: pa.Array) -> Array:
        return values.to_numpy(zero_copy_only=False).reshape(len(self.positions), self.n_rows)

    def _any(self, flags: pa.Array) -> Array:
        """For each column, whether a cell has the flag."""
        return self._grid(flags.fill_null(False)).any(axis=1)

    def _series(self, j: int) -> pd.Series:
        return pd.Series(self.cells.slice(j * self.n_rows, self.n_rows), dtype=str)

    def _starts_with_number(self) -> Array:
        """An empty column counts as one of numbers."""
        first = self.gaps.argmin(axis=1) + self.n_rows * np.arange(len(self.positions))
        found = pc.match_substring_regex(self.cells.take(first), _NUMBER).fill_null(False)
        return found.to_numpy(zero_copy_only=False) | self.gaps.all(axis=1)

    def _numbers(self, gaps: Array) -> tuple[Array, Array]:
        """All columns at once: their values, and which of them are plainly numbers."""
        cells, sound = self.cells, np.ones(len(self.positions), dtype=bool)
        if gaps.any():
            cells = pc.if_else(gaps.ravel(), None, cells)
        if self.decimal == ",":
            sound = ~self._any(pc.match_substring(cells, "."))
            cells = pc.replace_substring(cells, ",", ".")
        try:
            values = self._grid(cells.cast(pa.float64())).copy()
        except pa.ArrowInvalid:  # some column has a word further down
            values = np.full(gaps.shape, np.nan)
            for j, row in enumerate(values):
                try:
                    row[:] = cells.slice(j * self.n_rows, self.n_rows).cast(pa.float64())
                except pa.ArrowInvalid:
                    sound[j] = False
        own = replace(self, cells=cells)
        return values, sound & ~own._may_be_codes(values, gaps) & ~own._may_merge(gaps)

    def _may_be_codes(self, values: Array, gaps: Array) -> Array:
        whole = ((values == np.rint(values)) | gaps).all(axis=1)
        part = self.select(whole)
        texts = part.cells.unique()
        codes = texts.filter(pc.match_substring_regex(texts, _CODE))
        whole[whole] = part._any(pc.is_in(part.cells, codes)) if len(codes) else False
        return whole

    def _may_merge(self, gaps: Array) -> Array:
        """Programs print a fixed number of decimals, or no closing zero. People mix the two."""
        length, point = pc.binary_length(self.cells), pc.find_substring(self.cells, ".")
        decimals = np.where(self._grid(point) < 0, 0, self._grid(pc.subtract(length, point)) - 1)
        zero = self._grid(pc.ends_with(self.cells, "0").fill_null(False)) & (decimals > 1)
        most = decimals.max(axis=1, where=zero, initial=0)
        return most > decimals.min(axis=1, where=~gaps & (decimals > 0), initial=99)

    def _numbers_or_codes(self, j: int, is_label: bool) -> pd.Series:
        cells = self._series(j).mask(self.gaps[j])
        if self.decimal == "," and not (is_label and self.positions[j] == 0):  # unless it is IDs
            _refuse_doubtful_points(cells)
        cells = self.with_points(cells)
        numbers, words = as_numbers(cells)
        if len(words) or (is_label and not prints_alike(cells, numbers)):
            return cells
        codes = (numbers.dropna() % 1 == 0).all() and cells.str.match(_CODE).any()
        return cells if codes or len(merged_spellings(cells, numbers)) else numbers

    def _labels(self, j: int) -> pd.Series:
        """Text, unless every cell is a truth value or an ISO date."""
        cells = self._series(j)
        known = cells.mask(self.gaps[j])
        texts = set(known.dropna().unique())
        if texts <= _TRUTH.keys():
            return known.map(_TRUTH)
        if next(iter(texts))[:4].isdecimal():
            for kind in _DATES:
                with suppress(pa.ArrowInvalid):
                    return pa.array(known).cast(kind).to_pandas(date_as_object=False)
        is_na = (cells == "NA").to_numpy()
        if not is_na.any() or not self._takes_na_as_label(texts):
            return self.with_points(known)
        known = known.mask(is_na, "NA")
        # A categorical carries the decision to the encoder, which sees no other column.
        return known.astype("category") if is_missing(known)[is_na].any() else known

    def _takes_na_as_label(self, texts: set[str]) -> bool:
        among_numbers, blanks = self._how_gaps_are_marked
        return not among_numbers and na_is_label(texts, blanks)

    @cached_property
    def _how_gaps_are_marked(self) -> tuple[bool, bool]:
        """Whether "NA" marks gaps among numbers, and whether any gap is blank."""
        among_numbers = self._any(pc.equal(self.cells, "NA")) & self._starts_with_number()
        blanks = self._any(pc.equal(self.cells.fill_null(""), ""))
        return bool(among_numbers.any()), bool(blanks.any())


def _refuse_doubtful_points(cells: pd.Series) -> None:
    """In a file with decimal commas. Codes such as 1.10 in a column of their own are no numbers."""
    pointed = cells[cells.str.fullmatch(_POINT_NUMBER)]
    if len(pointed) and (pointed.str.fullmatch(_THOUSANDS).any() or cells.str.contains(",").any()):
        raise InputError(
            f"The file has decimal commas, so the point in '{pointed.iloc[0]}' may mark "
            "thousands. Save it with one kind of decimal mark and no thousands separator."
        )
