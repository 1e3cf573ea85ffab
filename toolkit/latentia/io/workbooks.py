"""A spreadsheet's cells as CSV text, so that both are read by the same rules."""

import csv
import io
from functools import partial
from pathlib import Path

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from latentia.contracts import InputError
from latentia.contracts.errors import listing
from latentia.io.cells import as_text


def sheet_as_text(path: Path, sheet: str | None) -> str:
    shows_merges = path.suffix.lower() != ".ods"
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
        load = partial(book.get_sheet_by_name, load_merged_cells=shows_merges)
        sheets = map(load, visible if sheet is None else [sheet])
        filled = [each for each in sheets if each.height]
    if len(filled) > 1:
        names = listing((each.name for each in filled), 12)
        raise InputError(f"{path.name} has the sheets {names}. Choose one with sheet= (--sheet).")
    text = io.StringIO()
    for each in filled:
        for (top, _), (bottom, _) in each.merged_cell_ranges if shows_merges else ():
            if bottom > top:  # only the first cell holds the value, and the rest would be gaps
                raise InputError(
                    f"{path.name} has merged cells in the rows {top + 1} to {bottom + 1}. Unmerge "
                    "them, and give every row its value."
                )
        csv.writer(text).writerows(
            map(as_text, row) for row in each.to_python(False, preserve_errors=True)
        )
    return text.getvalue()
