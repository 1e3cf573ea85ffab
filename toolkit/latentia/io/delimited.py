"""Parse delimited text as people and spreadsheets save it."""

import csv
import io
import re
import warnings
from collections import Counter
from dataclasses import dataclass
from itertools import islice
from unicodedata import normalize

import pandas as pd
import pyarrow as pa
from pyarrow import csv as arrow_csv

from latentia.contracts import InputError, LatentiaWarning
from latentia.io.cells import MISSING_MARKS

_DELIMITERS = "\t;,|"
_BLANK_ROW = re.compile(r'\n(?:[,;\t| ]|"")+\r?(?=\n|$)')  # unlike a row of NA, which is a sample
_HEAD_ROWS = 12
_COMMA_NUMBER = re.compile(r'[;\t|\r\n][ "]*([-+]?\d+,\d+)(?:[eE][-+]?\d+)?[ "]*(?=[;\t|\r\n]|$)')
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class _Layout:
    delimiter: str
    names: list[str]
    lines_before_data: int
    decimal: str


def parse_text(
    text: str, name: str, n_text: int | None, delimiters: str = _DELIMITERS
) -> tuple[pd.DataFrame, str]:
    """The table, and its decimal mark. The first `n_text` columns, or all, stay text."""
    text = normalize("NFC", text if "\n" in text else text.replace("\r", "\n"))
    text = _BLANK_ROW.sub("\n", text)
    layout = _layout(text, name, delimiters)
    return _parse(text, layout, n_text, name).set_axis(layout.names, axis=1), layout.decimal


def _head(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """The first rows that hold anything, each with the number of its last line."""
    lines = (match[0] for match in re.finditer(r"[^\r\n]*(?:\r\n|\r|\n|$)", text))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, row) for row in reader if any(map(str.strip, row)))
    return list(islice(rows, _HEAD_ROWS))


def _layout(text: str, name: str, delimiters: str) -> _Layout:
    if "\0" in text:
        raise InputError(f'{name} is not UTF-8 text; it may be UTF-16. Save it as "CSV UTF-8".')
    csv.field_size_limit(max(csv.field_size_limit(), min(len(text), 2**31 - 1)))
    heads = {mark: _head(text, mark) for mark in delimiters if mark in text} or {",": []}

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
        line, title = rows[0][0], " ".join(rows.pop(0)[1]).strip()
        message = f"Line {line} of {name} ('{title:.40}') was taken for a title and skipped."
        warnings.warn(message, LatentiaWarning, stacklevel=3)
    line, header = rows[0]
    if len(header) == width - 1:
        header = ["", *header]  # R leaves out the name of the row names
    return _Layout(delimiter, header, line, _decimal_mark(text, delimiter, name))


def _is_title(row: list[str], width: int) -> bool:
    return len(row) < width - 1 or (width > 2 and sum(bool(cell.strip()) for cell in row) == 1)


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


def _parse(text: str, layout: _Layout, n_text: int | None, name: str) -> pd.DataFrame:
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
