"""A spreadsheet's cells as CSV text, so that both are read by the same rules."""

import csv
import io
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from zipfile import ZipFile

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from latentia.contracts import InputError, LatentiaWarning
from latentia.contracts.errors import listing
from latentia.io.cells import MISSING_MARKS, as_text

type Merge = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of the first cell and of the last, counted from 0."""

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def sheet_as_text(path: Path, sheet: str | None) -> str:
    is_ods = path.suffix.lower() == ".ods"
    with CalamineWorkbook.from_path(path) as book:
        if sheet is not None and sheet not in book.sheet_names:
            raise InputError(
                f"{path.name} has no sheet '{sheet}', only {listing(book.sheet_names, 12)}."
            )
        visible = [
            each.name
            for each in book.sheets_metadata
            if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet
        ]
        load = partial(book.get_sheet_by_name, load_merged_cells=not is_ods)
        sheets = map(load, visible if sheet is None else [sheet])
        filled = [each for each in sheets if each.height]
    if len(filled) > 1:
        names = listing((each.name for each in filled), 12)
        raise InputError(f"{path.name} has the sheets {names}. Choose one with sheet= (--sheet).")
    text = io.StringIO()
    for each in filled:
        rows = each.to_python(False, preserve_errors=True)
        if merges := sorted(_ods_merges(path, each.name) if is_ods else each.merged_cell_ranges):
            rows = _settle_merges(rows, merges, path.name)
        csv.writer(text).writerows(map(as_text, row) for row in rows)
    return text.getvalue()


def _settle_merges(rows: list[list[Any]], merges: list[Merge], name: str) -> list[list[Any]]:
    """Skip a merged title, and refuse a merge that spans several rows or columns of the table.

    Only the first of the merged cells holds the value, so the rest would be read as gaps.
    """
    cells = np.array(rows, dtype=object)
    filled = cells != ""
    header = int(np.argmax(filled.sum(axis=1) > 1))
    has_names = any(isinstance(cell, str) for cell in cells[header, filled[header]])
    used_rows, used_columns = filled.any(axis=1), filled[header:].any(axis=0)
    titles = []
    for (top, left), (bottom, right) in merges:
        down, across = slice(top, bottom + 1), slice(left, right + 1)
        if not filled[down, across].any():
            continue
        value = cells[top, left]
        where = f"{_cell_name(top, left)}:{_cell_name(bottom, right)} ('{as_text(value):.40}')"
        if bottom < header and has_names:
            titles.append(where)
            cells[down, across] = ""
            continue
        spanned = cells[down, across][np.ix_(used_rows[down], used_columns[across])]
        if (spanned == value).all() or (header < top == bottom and value in MISSING_MARKS):
            continue
        if top <= header:
            raise InputError(
                f"{name} has merged cells in its header, at {where}. Unmerge them, and give every "
                "column its own name in a single row."
            )
        place = f"the rows {top + 1} to {bottom + 1}" if bottom > top else f"the row {top + 1}"
        raise InputError(
            f"{name} has merged cells in {place}, at {where}. Unmerge them and give every cell its "
            "value, or delete them if they hold a note."
        )
    for where in titles:
        message = f"The merged cells {where} of {name} were taken for a title and skipped."
        warnings.warn(message, LatentiaWarning, stacklevel=3)
    return cells.tolist()


def _cell_name(row: int, column: int) -> str:
    """Such as AB3."""
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def _ods_merges(path: Path, sheet: str) -> Iterator[Merge]:
    """calamine does not report those of an OpenDocument sheet."""
    with ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"-spanned" not in content:
        return
    tables = ElementTree.fromstring(content).iter(f"{_ODS}table")
    table = next(table for table in tables if table.get(f"{_ODS}name") == sheet)
    top = 0
    for row in table.iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            height, width = _count(cell, "rows-spanned"), _count(cell, "columns-spanned")
            if height * width > 1:
                yield (top, left), (top + height - 1, left + width - 1)
            left += _count(cell, "columns-repeated")
        top += _count(row, "rows-repeated")


def _count(element: ElementTree.Element, what: str) -> int:
    return int(element.get(f"{_ODS}number-{what}", 1))
