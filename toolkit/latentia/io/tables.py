"""Read a table from a file, to the same result whichever way it was saved."""

import re
import warnings
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from latentia.contracts import InputError, LatentiaWarning
from latentia.io.annotated import read_annotated
from latentia.io.cells import MISSING_MARKS, as_numbers, as_text
from latentia.io.delimited import parse_text
from latentia.io.formats import READERS
from latentia.io.frames import as_frame
from latentia.io.workbooks import sheet_as_text

WORKBOOKS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
_TOTAL = re.compile(r"(?i)(grand )?(total|sum|mean|average)s?:?")
_GUARD = re.compile(r"^'(?=[=+\-@])")  # the apostrophe that keeps a spreadsheet from running a cell


def read_table(
    path: str | PathLike[str],
    *,
    index: bool = False,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read Excel, Parquet, SAS, SPSS, Stata, RDS or h5ad by its suffix, and all else as CSV or TSV.

    With `index`, the first column or the file's row names are IDs, which stay text and become
    the index. `sheet` is needed for a workbook with several.
    """
    return _read(Path(path).expanduser(), index, int(index), sheet, encoding)


def read_text_table(path: Path, sheet: str | None) -> pd.DataFrame:
    """The same rows and columns with each cell as it was typed, but for decimal commas."""
    with warnings.catch_warnings(action="ignore", category=LatentiaWarning):
        return _read(path, False, None, sheet).astype(object)


def _read(
    path: Path, index: bool, n_text: int | None, sheet: str | None, encoding: str | None = None
) -> pd.DataFrame:
    name, suffix, decimal = path.name, path.suffix.lower(), "."
    if not path.exists():
        raise InputError(f"There is no file '{path}'.")
    if sheet is not None and suffix not in (*WORKBOOKS, *READERS):
        raise InputError(f"{name} is not a workbook, so it has no sheets.")
    try:
        if suffix in READERS:
            table = _with_row_names(READERS[suffix](path, sheet, encoding), index)
        elif suffix == ".h5ad":
            table = _with_row_names(_annotated(path, index), index)
        elif suffix in WORKBOOKS:
            table, _ = parse_text(sheet_as_text(path, sheet), name, n_text, ",")
        else:
            with pa.input_stream(path) as stream:
                table, decimal = parse_text(stream.read().decode("utf-8-sig"), name, n_text)
    except InputError, MemoryError, Warning:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        if isinstance(error, UnicodeDecodeError) and suffix not in READERS:
            raise InputError(
                f"{name} is not UTF-8 text (byte {error.start + 1:,}). It may be UTF-16, a Windows "
                'encoding, or another format under the wrong suffix. Save it as "CSV UTF-8".'
            ) from error
        raise InputError(f"{name} cannot be read as a {suffix} file: {error}") from error
    table = _tidy(table, decimal, n_text, index, suffix in (*READERS, ".h5ad"))
    if table.empty:
        raise InputError(f"{name} has no rows of data, or only one column.")
    return table


def _annotated(path: Path, index: bool) -> pd.DataFrame:
    data = read_annotated(path)
    table = as_frame(data) if data.n_vars else data.obs[[]]
    return table if index and data.n_vars else pd.concat([data.obs, table], axis=1)


def _with_row_names(table: pd.DataFrame, index: bool) -> pd.DataFrame:
    """With row names as a first column."""
    names, table = table.index, table.reset_index(drop=True)
    counting = any(names.equals(pd.RangeIndex(first, first + len(names))) for first in (0, 1))
    # Subsetting leaves row numbers, which are not the IDs if the first column can be.
    leftover = index and names.dtype.kind in "iu" and table.dtypes.iloc[0].kind != "f"
    if names.name is not None or not (counting or leftover):
        table = pd.concat([names.to_frame(False).rename(columns={0: ""}), table], axis=1)
    if index and table.shape[1]:
        table.isetitem(0, table.iloc[:, 0].astype(object).map(as_text, na_action="ignore"))
    return table


def _with_decimal_points(cells: pd.Series) -> pd.Series:
    if (pointed := cells.str.fullmatch(r"[-+]?\d+(\.\d+|(\.\d{3})+(,\d+)?)", na=False)).any():
        raise InputError(
            f"The file has decimal commas, so the point in '{cells[pointed].iloc[0]}' may mark "
            "thousands. Save it with one kind of decimal mark and no thousands separator."
        )
    return cells.str.replace(r"^([-+]?\d+),(\d+([eE][-+]?\d+)?)$", r"\1.\2", regex=True)


def _tidy(
    table: pd.DataFrame, decimal: str, n_text: int | None, index: bool, typed: bool
) -> pd.DataFrame:
    """Trim text, mark its gaps, and drop the blank columns that spreadsheets leave."""
    names = pd.Index([_GUARD.sub("", str(name).strip()) for name in table.columns])
    filled = table.notna().to_numpy(copy=True)
    for j in np.flatnonzero([kind.kind == "O" for kind in table.dtypes]):
        if pd.api.types.infer_dtype(cells := table.iloc[:, j]) != "string":
            continue
        cells, is_id = cells.fillna("").astype(str).str.strip(), index and j == 0
        cells = cells.str.replace(_GUARD, "", regex=True)
        gaps = cells.isin([""] if is_id else MISSING_MARKS)  # a gene may be named NA
        filled[:, j] = ~gaps
        if decimal == "," and not is_id:
            cells = _with_decimal_points(cells)
        if n_text is not None and j >= n_text:
            numbers, words = as_numbers(cells)  # padding may have hidden a column of numbers
            is_code = typed and cells.str.match(r"0\d").any()
            cells = cells.mask(gaps) if len(words) or is_code else numbers
        table.isetitem(j, cells)
    table.columns, kept = names, filled.any(axis=0) | (names != "")
    table = table if kept.all() else table.loc[:, kept]
    _refuse_totals(table)
    _make_integers(table)
    if index and table.shape[1]:
        table = table.iloc[:, 1:].set_axis(pd.Index(table.iloc[:, 0].fillna("").astype(str)))
    return table


def _refuse_totals(table: pd.DataFrame) -> None:
    labels = table.iloc[-2:, :1].to_numpy().ravel()
    if (
        len(labels) == 2
        and _TOTAL.fullmatch(str(labels[1]))
        and not _TOTAL.fullmatch(str(labels[0]))
    ):
        raise InputError(f"The last row, '{labels[1]}', looks like a summary. Delete or rename it.")


def _make_integers(table: pd.DataFrame) -> None:
    """Some formats have only floats."""
    columns = np.flatnonzero(table.dtypes == "float64")
    for rows in (slice(4), slice(None)):
        values = table.iloc[rows, columns].to_numpy()
        columns = columns[((values == np.rint(values)) & (np.abs(values) < 2**53)).all(axis=0)]
    if len(columns):
        table.isetitem(columns, table.iloc[:, columns].astype("int64"))
