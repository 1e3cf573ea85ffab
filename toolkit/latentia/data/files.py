"""Read a delimited text file as people and spreadsheets save it."""

import csv
import io
import re
import unicodedata
import warnings
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from latentia.contracts import InputError, LatentiaWarning
from latentia.data.labels import MISSING_MARKS, as_numbers

_DELIMITERS = "\t;,|"
_HEAD_ROWS = 12
_COMMA_NUMBER = re.compile(r'[;\t|\r\n][ "]*([-+]?\d+,\d+)(?:[eE][-+]?\d+)?[ "]*(?=[;\t|\r\n]|$)')
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_GUARD = r"^'(?=[=+\-@])"  # the apostrophe that keeps a spreadsheet from running a cell


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    names: list[str]
    lines_before_data: int
    decimal: str


def read_table(path: str | PathLike[str], *, index: bool = False) -> pd.DataFrame:
    """Read a CSV or TSV file in UTF-8, which may be gzipped.

    With `index`, the first column holds IDs, which stay text and become the index.
    """
    return _read(path, index, typed=True)


def read_text_table(path: str | PathLike[str]) -> pd.DataFrame:
    """The same rows and columns with each cell as it was typed, but for decimal commas."""
    with warnings.catch_warnings(action="ignore", category=LatentiaWarning):
        return _read(path, index=False, typed=False)


def _read(path: str | PathLike[str], index: bool, typed: bool) -> pd.DataFrame:
    name = Path(path).name
    try:
        with pa.input_stream(path) as stream:
            text = unicodedata.normalize("NFC", stream.read().decode("utf-8-sig"))
        layout = _layout(text, name)
        n_text = int(index) if typed else len(layout.names)
        table = _parse(text, layout, n_text, name)
    except UnicodeDecodeError as error:
        raise InputError(
            f"{name} is not UTF-8 text (byte {error.start + 1:,}). It may be UTF-16, a Windows "
            'encoding or a workbook. Save it as "CSV UTF-8".'
        ) from error
    except (OSError, csv.Error, pa.ArrowInvalid) as error:
        raise InputError(f"{name} cannot be read: {error}") from error
    table = _tidy(table, layout, n_text, index)
    if table.empty:
        raise InputError(f"{name} has no rows of data, or only one column.")
    return table


def _head(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The first rows that hold anything, each with the number of its last line."""
    lines = (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n|$)", text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, row) for row in reader if any(map(str.strip, row)))
    return list(islice(rows, _HEAD_ROWS))


def _layout(text: str, name: str) -> _Layout:
    if "\0" in text:
        raise InputError(f'{name} is not UTF-8 text; it may be UTF-16. Save it as "CSV UTF-8".')
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    heads = {mark: _head(text, mark) for mark in _DELIMITERS if mark in text} or {",": []}

    def agreement(mark: str) -> tuple[int, int]:
        """How many rows it splits, and how many of those alike."""
        widths = Counter(len(row) for _, row in heads[mark] if len(row) > 1)
        return widths.total(), max(widths.values(), default=0)

    # Decimal commas split rows too, but not the header. Ties go to the rarer mark.
    delimiter = max(heads, key=lambda mark: agreement(mark)[::-1] if len(heads) > 1 else (0, 0))
    rows = heads[delimiter]
    if len(rows) < 2 or not agreement(delimiter)[0]:
        raise InputError(
            f"{name} does not hold a table: it needs a header and rows, with columns separated "
            "by commas, semicolons or tabs."
        )
    width = Counter(len(row) for _, row in rows[::-1] if len(row) > 1).most_common(1)[0][0]
    while len(rows) > 2 and _is_title(rows[0][1], width):
        line, title = rows.pop(0)
        message = f"Line {line} of {name} ('{title[0]:.40}') was taken for a title and skipped."
        warnings.warn(message, LatentiaWarning, stacklevel=3)
    line, header = rows[0]
    if len(header) == width - 1:
        header = ["", *header]  # R leaves out the name of the row names
    names = [re.sub(_GUARD, "", cell.strip()) for cell in header]
    return _Layout(delimiter, names, line, _decimal_mark(text, delimiter, name))


def _is_title(row: list[str], width: int) -> bool:
    return len(row) < width - 1 or (width > 2 and not any(map(str.strip, row[1:])))


def _decimal_mark(text: str, delimiter: str, name: str) -> str:
    if delimiter == "," or "," not in text:
        return "."
    doubtful = None
    for match in _COMMA_NUMBER.finditer(text):
        if not _THOUSANDS.fullmatch(match[1]):
            return ","
        doubtful = doubtful or match[1]
    if doubtful:
        raise InputError(
            f"In {name}, the comma in '{doubtful}' may mark decimals or thousands. Save the file "
            "with decimal points and no thousands separator."
        )
    return "."


def _parse(text: str, layout: _Layout, n_text: int, name: str) -> pd.DataFrame:
    ragged = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(_DELIMITERS + ' "'):
            ragged.append(row)
        return "skip"

    positions = [str(j) for j in range(len(layout.names))]
    data = text.encode()
    table = arrow_csv.read_csv(
        io.BytesIO(data),
        # One block: types are then inferred from every row, and wide tables stay quick.
        arrow_csv.ReadOptions(
            use_threads=False,
            block_size=min(len(data) + 1, 2**30),
            skip_rows=layout.lines_before_data,
            column_names=positions,
        ),
        arrow_csv.ParseOptions(
            delimiter=layout.delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(positions[:n_text], pa.string()),
            null_values=MISSING_MARKS,
            true_values=["TRUE", "True", "true"],
            false_values=["FALSE", "False", "false"],
            decimal_point=layout.decimal,
        ),
    )
    if ragged:
        row = ragged[0]
        raise InputError(
            f"In {name}, the row that starts '{row.text:.40}' has {row.actual_columns:,} fields, "
            f"but the header has {row.expected_columns:,}. Look for a stray "
            f"{layout.delimiter!r} or quote, a note below the table, or a file cut short."
        )
    empty = [j for j, kind in enumerate(table.schema.types) if pa.types.is_null(kind)]
    if empty:
        kinds = (pa.float64() if pa.types.is_null(kind) else kind for kind in table.schema.types)
        table = table.cast(pa.schema(zip(positions, kinds, strict=True)))
    return table.to_pandas(date_as_object=False)


def _with_decimal_points(cells: pd.Series) -> pd.Series:
    if (pointed := cells.str.fullmatch(r"[-+]?\d+(\.\d+|(\.\d{3})+(,\d+)?)", na=False)).any():
        raise InputError(
            f"The file has decimal commas, so the point in '{cells[pointed].iloc[0]}' may mark "
            "thousands. Save it with one kind of decimal mark and no thousands separator."
        )
    return cells.str.replace(r"^([-+]?\d+),(\d+([eE][-+]?\d+)?)$", r"\1.\2", regex=True)


def _tidy(table: pd.DataFrame, layout: _Layout, n_text: int, index: bool) -> pd.DataFrame:
    """Trim text, mark its gaps, and drop the blank rows and columns that spreadsheets leave."""
    filled = table.notna().to_numpy(copy=True)
    for position in table.select_dtypes(["object", "string"]):
        if pd.api.types.infer_dtype(table[position]) != "string":
            continue
        cells = table[position].str.strip().replace(re.compile(_GUARD), "", regex=True)
        is_id = index and position == "0"
        gaps = cells.isin([""] if is_id else MISSING_MARKS)  # a gene may be named NA
        filled[:, int(position)] = ~gaps
        if layout.decimal == "," and not is_id:
            cells = _with_decimal_points(cells)
        if int(position) >= n_text:
            numbers, words = as_numbers(cells)  # padding may have hidden a column of numbers
            cells = cells.mask(gaps) if len(words) else numbers
        table[position] = cells
    kept = filled.any(axis=0) | (pd.Index(layout.names) != "")
    if not (kept.all() and filled.any(axis=1).all()):
        table = table.loc[filled.any(axis=1), kept].reset_index(drop=True)
    table.columns = pd.Index(layout.names)[kept]
    if index and table.shape[1]:
        ids = pd.Index(table.iloc[:, 0].fillna("").astype(str))
        table = table.iloc[:, 1:].set_axis(ids)
    return table
