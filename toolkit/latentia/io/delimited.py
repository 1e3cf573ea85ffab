"""Split delimited text into cells, however people and spreadsheets saved it."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from unicodedata import normalize

import pyarrow as pa
from pyarrow import csv as arrow_csv

from latentia.contracts import InputError, LatentiaWarning
from latentia.io.cells import MISSING_MARKS
from latentia.io.text_columns import TextColumns

_DELIMITERS = "\t;,|"
_BLANK_ROW = re.compile(r'\n(?:[,;\t| ]|"")+\r?(?=\n|$)')  # unlike a row of NA, which is a sample
_HEAD_ROWS = 12
_COMMA_NUMBER = re.compile(r'[;\t|\r\n][ "]*([-+]?\d+,\d+)(?:[eE][-+]?\d+)?[ "]*(?=[;\t|\r\n]|$)')
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_NUMBER = re.compile(r"\s*[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?\s*")
_IN_QUOTES = r'(?:[^"]++|"")*+'


@dataclass(frozen=True)
class _Row:
    line: int
    """The number of its last line."""
    cells: list[str]
    quoted: bool
    """Whether it starts and ends with a quote."""


def split_text(
    text: str, name: str, delimiters: str = _DELIMITERS, keep_blank_rows: bool = False
) -> tuple[list[str], TextColumns]:
    """The header, and the cells under it. `name` is the file's, for messages."""
    text = normalize("NFC", text if "\n" in text else text.replace("\r", "\n"))
    # Blank rows after the last cell are only a spreadsheet's unused range.
    end = len(text.rstrip(_DELIMITERS + ' "\r\n')) if keep_blank_rows else 0
    text = text[:end] + _BLANK_ROW.sub("\n", text[end:])
    delimiter, rows = _find_delimiter(text, delimiters)
    width = Counter(len(row.cells) for row in rows[::-1] if len(row.cells) > 1).most_common(1)
    _refuse_stray_quote(text, delimiter, width[0][0] if width else 2, name)
    if len(rows) < 2 or not width:
        raise InputError(
            f"{name} does not hold a table: it needs a header and rows, with columns separated "
            "by commas, semicolons or tabs."
        )
    header, *body = _without_titles(rows, width[0][0], name)
    names = header.cells
    if len(names) == width[0][0] - 1:
        names = ["", *names]  # R leaves out the name of the row names
    _refuse_second_header(names, body, name)
    # A program that quotes its text, as R does, writes a gap as a bare NA and a label as "NA".
    quotes_text = header.quoted or '"NA"' in text
    table = _read_cells(text, delimiter, header.line, len(names), quotes_text, name)
    chunks = [chunk for column in table.columns for chunk in column.chunks]
    decimal = _decimal_mark(text, delimiter, name)
    return names, TextColumns.of(chunks, range(len(names)), table.num_rows, decimal)


def _rows(text: str, delimiter: str) -> Iterator[_Row]:
    """The rows that hold anything. The csv module would need its global field limit raised."""
    mark, line = re.escape(delimiter), 0
    field = rf'(?: *"({_IN_QUOTES})")?([^{mark}\n]*+)'
    for match in re.finditer(rf'[^"\n]*+(?:\n|\Z)|(?:{field}{mark})*+{field}\n?', text):
        line, record = line + max(match[0].count("\n"), 1), match[0].rstrip("\r\n")
        cells = record.split(delimiter)
        if '"' in record:
            parts = re.findall(field + mark, record + delimiter)
            cells = [quoted.replace('""', '"') + bare for quoted, bare in parts]
        if any(map(str.strip, cells)):
            yield _Row(line, cells, record.startswith('"') and record.endswith('"'))


def _find_delimiter(text: str, delimiters: str) -> tuple[str, list[_Row]]:
    """The mark that splits the first rows most evenly, and those rows."""
    marks = [mark for mark in delimiters if mark in text] or [","]
    heads = {mark: list(islice(_rows(text, mark), _HEAD_ROWS)) for mark in marks}

    def agreement(mark: str) -> tuple[int, int]:
        widths = Counter(len(row.cells) for row in heads[mark] if len(row.cells) > 1)
        return max(widths.values(), default=0), widths.total()

    # Decimal commas split rows too, but not the header. Ties go to the rarer mark.
    best = max(heads, key=agreement)
    return best, heads[best]


def _without_titles(rows: list[_Row], width: int, name: str) -> list[_Row]:
    while len(rows) > 2 and _is_title(rows[0].cells, width):
        title, *rows = rows
        words = " ".join(title.cells).strip()
        message = f"Line {title.line} of {name} ('{words:.40}') was taken for a title and skipped."
        warnings.warn(message, LatentiaWarning, stacklevel=3)
    return rows


def _is_title(row: list[str], width: int) -> bool:
    return len(row) < width - 1 or (width > 2 and sum(bool(cell.strip()) for cell in row) == 1)


def _refuse_second_header(names: list[str], body: list[_Row], name: str) -> None:
    """A row of names or units under the header has words wherever the rows below have numbers."""
    first, *below = (row.cells for row in body)
    if len(below) < 2 or any(map(_NUMBER.fullmatch, first[1:])):
        return
    words = []
    for cell, *column in zip(first, *below, strict=False):
        known = [each for each in column if each.strip() not in MISSING_MARKS]
        if known and all(map(_NUMBER.fullmatch, known)) and cell.strip() not in MISSING_MARKS:
            words.append(cell)
    if len(words) > all(names[1:]) and not any(map(_NUMBER.fullmatch, words)):
        raise InputError(
            f"{name} seems to have a header of two rows: line {body[0].line} has words such as "
            f"'{words[-1]:.30}' where the rows below have numbers. Keep one row of column names."
        )


def _refuse_stray_quote(text: str, delimiter: str, width: int, name: str) -> None:
    """A quote that opens a cell by mistake makes one cell of all rows up to the next quote."""
    if '"' not in text or not any(line.count('"') % 2 for line in io.StringIO(text)):
        return
    mark = re.escape(delimiter)
    for cell in re.finditer(rf'"(?<![^{mark}\n]"){_IN_QUOTES}(?:(")|\Z)', text):
        if cell[1] and "\n" not in cell[0]:
            continue
        start, end = text.rfind("\n", 0, cell.start()) + 1, text.find("\n", cell.end())
        lines = text[start : len(text) if end < 0 else end].split("\n")
        closed = cell[1] and text[cell.end() : cell.end() + 1] in f"{delimiter}\r\n"
        if not closed or all(line.count(delimiter) >= width - 1 for line in lines if line.strip()):
            raise InputError(
                f"Line {text.count('\n', 0, start) + 1:,} of {name} ('{lines[0].strip():.40}') "
                "has a stray quote, which would make one cell of the rows after it. Delete it, or "
                'write the cell in quotes with that quote doubled, as in """5 mg".'
            )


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


def _read_cells(
    text: str, delimiter: str, skipped: int, width: int, bare_na_is_gap: bool, name: str
) -> pa.Table:
    ragged = []

    def on_ragged(row: arrow_csv.InvalidRow) -> str:
        if row.text.strip(_DELIMITERS + ' "'):
            ragged.append(row)
        return "skip"

    positions, data = list(map(str, range(width))), text.encode()
    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        # One block keeps wide tables quick.
        arrow_csv.ReadOptions(
            use_threads=False,
            block_size=min(len(data) + 1, 2**30),
            skip_rows=skipped,
            column_names=positions,
        ),
        arrow_csv.ParseOptions(
            delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(positions, pa.large_string()),
            null_values=["NA"],
            strings_can_be_null=bare_na_is_gap,
            quoted_strings_can_be_null=False,
            check_utf8=False,
        ),
    )
    if ragged:
        row = ragged[0]
        found = re.search(rf"(?m)^{re.escape(row.text)}\r?$", text)
        line = text.count("\n", 0, found.start() if found else len(text)) + 1
        raise InputError(
            f"In {name}, line {line:,} that starts '{row.text:.40}' has {row.actual_columns:,} "
            f"fields, but the header has {row.expected_columns:,}. Look for a stray "
            f"{delimiter!r} or quote, a note below the table, or a file cut short."
        )
    return table
