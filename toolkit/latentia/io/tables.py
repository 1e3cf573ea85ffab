"""Read a table from a file, to the same result whichever way it was saved."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from latentia.contracts import InputError
from latentia.io.annotated import read_annotated
from latentia.io.cells import as_text
from latentia.io.delimited import split_text
from latentia.io.formats import READERS
from latentia.io.formats.refusals import refuse_sheet
from latentia.io.frames import as_frame, names_in
from latentia.io.ids import counts_rows, has_row_numbers, index_position
from latentia.io.missing import with_gaps
from latentia.io.text_columns import GUARD, TextColumns
from latentia.io.workbooks import sheet_as_text

WORKBOOKS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
_COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_ARCHIVES = ".zip", ".7z", ".tar", ".tgz", ".xz"
_TOTAL = re.compile(r"(?i)(grand )?(total|sum|mean|average)s?:?")


def read_table(
    path: str | PathLike[str],
    *,
    index: bool | str = False,
    sheet: str | None = None,
    encoding: str | None = None,
    labels: Any = None,
    missing: Any = None,
) -> pd.DataFrame:
    """Read a table. The suffix chooses the format, and any unknown one is read as CSV or TSV.

    Parameters
    ----------
    path : str or Path
        CSV or TSV, compressed or not; Excel, Parquet, Feather, SAS, SPSS, Stata, RDS or h5ad.
    index : bool or str
        True makes the IDs the index, as text: the file's row names, or its first column after
        any row numbers. A name chooses that column.
    sheet : str, optional
        Which of several to read: a workbook's sheet, an XPT file's data set or an h5ad's layer.
    encoding : str, optional
        Such as "cp1252" or "utf-16", for text that is not UTF-8.
    labels : str or list, optional
        Columns of labels or IDs. They keep their spelling, so that 1.10 does not become 1.1.
    missing : list or dict, optional
        Further values that stand for a gap, such as 999: for all columns, or by column.

    Returns
    -------
    DataFrame
        A column holds numbers only if that loses nothing. Codes such as 007 stay text.
    """
    file = TableFile.read(Path(path).expanduser(), sheet, encoding, index is True)
    return file.table(index, names_in(file.names, labels, "labels", file.name), missing)


@dataclass(frozen=True)
class TableFile:
    """A file's cells before its text is typed, which may depend on the roles of the columns."""

    name: str
    names: pd.Index
    """Of all its columns."""
    stored: pd.DataFrame
    """The columns that have a type in the file, named by their positions."""
    text: TextColumns

    @classmethod
    def read(
        cls,
        path: Path,
        sheet: str | None,
        encoding: str | None,
        wants_ids: bool = False,
        keep_blank_rows: bool = False,
    ) -> Self:
        """`wants_ids` tells a format that has row names to expect a matrix with IDs."""
        if not path.exists():
            raise InputError(f"There is no file '{path}'.")
        try:
            names, stored, text = _read(path, sheet, encoding, wants_ids, keep_blank_rows)
        except InputError, MemoryError, Warning:
            raise
        except Exception as error:  # each library has its own errors for a damaged file
            kind = path.suffix.lower()
            raise InputError(f"{path.name} cannot be read as a {kind} file: {error}") from error
        header = pd.Index(map(str, names), dtype=str).str.strip()
        header = header.str.replace(GUARD, r"\1", regex=True)
        # Spreadsheets leave columns that have neither a name nor a value.
        text = text.select((header[text.positions] != "") | ~text.gaps.all(axis=1))
        nameless = stored.columns[header[stored.columns] == ""]
        stored = stored.drop(columns=[j for j in nameless if stored[j].isna().all()])
        return cls(path.name, header, stored, text)

    def table(
        self, index: bool | str = False, labels: Collection[Any] = (), missing: Any = None
    ) -> pd.DataFrame:
        """With typed columns. The arguments are those of `read_table`."""
        if isinstance(index, str):
            labels = [*labels, *names_in(self.names, index, "index", self.name)]
        keep = np.flatnonzero(self.names.isin(labels)).tolist() + [0] * (index is True)
        table = _in_order([self.stored, self.text.parsed(keep)])
        positions, table = table.columns, table.set_axis(self.names[table.columns], axis=1)
        if table.empty or (index is not False and table.shape[1] < 2):
            raise InputError(f"{self.name} has no rows of data, or only one column.")
        _refuse_totals(table)
        _make_integers(table)
        if index is not False:
            j = index_position(table, self.name) if index is True else list(table).index(index)
            ids = pd.Index(self._as_typed(positions[j]), name=table.columns[j])
            others = np.arange(int(has_row_numbers(table)), table.shape[1])
            table = table.iloc[:, others[others != j] if j else slice(1, None)].set_axis(ids)
        return with_gaps(table, missing)

    def as_typed(self) -> pd.DataFrame:
        """The same rows and columns with each cell as it was typed, but for decimal commas."""
        text = {j: self.text.with_points(self.text.typed_in(j)) for j in self.text.positions}
        table = _in_order([self.stored, pd.DataFrame(text)]).astype(object)
        return table.set_axis(self.names[table.columns], axis=1)

    def _as_typed(self, position: int) -> pd.Series:
        """As IDs, where even NA is a name: a gene may have it."""
        if position in self.stored:
            cells = self.stored[position].astype(object).map(as_text, na_action="ignore")
            return cells.fillna("").astype(str)
        return self.text.typed_in(position)


def _read(
    path: Path, sheet: str | None, encoding: str | None, wants_ids: bool, keep_blank_rows: bool
) -> tuple[Iterable[Any], pd.DataFrame, TextColumns]:
    suffix = path.suffix.lower()
    if suffix in READERS:
        return _split_off_text(_with_row_names(READERS[suffix](path, sheet, encoding), wants_ids))
    if suffix == ".h5ad":
        return _split_off_text(_with_row_names(_annotated(path, sheet, wants_ids), wants_ids))
    if suffix in WORKBOOKS:
        names, text = split_text(sheet_as_text(path, sheet), path.name, ",", keep_blank_rows)
    else:
        refuse_sheet(path, sheet)
        names, text = split_text(
            _decoded(path, encoding), path.name, keep_blank_rows=keep_blank_rows
        )
    return names, pd.DataFrame(index=range(text.n_rows)), text


def _decoded(path: Path, encoding: str | None) -> str:
    suffix, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    if suffix in _ARCHIVES or (suffix in _COMPRESSIONS and inner in (*READERS, *WORKBOOKS, ".tar")):
        raise InputError(f"{path.name} is an archive. Unpack it, and pass the table inside.")
    remedy = 'Give its encoding with encoding= (--encoding), such as "cp1252" or "utf-16".'
    with pa.input_stream(path, compression=_COMPRESSIONS.get(suffix)) as stream:
        try:
            text = stream.read().decode(encoding or "utf-8")
        except UnicodeError as error:
            raise InputError(
                f"{path.name} is not {encoding or 'UTF-8'} text ({error}). It may be UTF-16, a "
                f"Windows encoding, or another format under the wrong suffix. {remedy}"
            ) from error
    if "\0" in text:
        raise InputError(f"{path.name} has null characters, so it may be UTF-16. {remedy}")
    return text.removeprefix("\ufeff")


def _annotated(path: Path, layer: str | None, matrix_only: bool) -> pd.DataFrame:
    data = read_annotated(path, layer)
    table = as_frame(data) if data.n_vars else data.obs[[]]
    return table if matrix_only and data.n_vars else pd.concat([data.obs, table], axis=1)


def _with_row_names(table: pd.DataFrame, wants_ids: bool) -> pd.DataFrame:
    """With row names as a first column."""
    names, table = table.index, table.reset_index(drop=True)
    # Subsetting leaves row numbers, which are not the IDs if the first column can be.
    leftover = wants_ids and names.dtype.kind in "iu" and table.dtypes.iloc[0].kind != "f"
    if names.name is None and (counts_rows(names) or (leftover and table.iloc[:, 0].is_unique)):
        return table
    return pd.concat([names.to_frame(False).rename(columns={0: ""}), table], axis=1)


def _split_off_text(table: pd.DataFrame) -> tuple[pd.Index, pd.DataFrame, TextColumns]:
    """So that text is typed by the same rules in every format."""
    names, table = table.columns, table.set_axis(range(table.shape[1]), axis=1)
    objects = np.flatnonzero([kind.kind == "O" for kind in table.dtypes])
    text = [j for j in objects if pd.api.types.infer_dtype(table[j]) == "string"]
    chunks = [pa.array(table[j].to_numpy(object, na_value=None), pa.large_string()) for j in text]
    return names, table.drop(columns=text), TextColumns.of(chunks, text, len(table))


def _in_order(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Side by side, by the positions that name their columns."""
    return pd.concat([part for part in parts if part.shape[1]] or parts, axis=1).sort_index(axis=1)


def _refuse_totals(table: pd.DataFrame) -> None:
    labels = table.iloc[-2:, :1].to_numpy().ravel()
    if (
        len(labels) == 2
        and _TOTAL.fullmatch(str(labels[1]))
        and not _TOTAL.fullmatch(str(labels[0]))
    ):
        raise InputError(f"The last row, '{labels[1]}', looks like a summary. Delete or rename it.")


def _make_integers(table: pd.DataFrame) -> None:
    """Text, and some formats, have only floats."""
    columns = np.flatnonzero(table.dtypes == "float64")
    for rows in (slice(4), slice(None)):
        values = table.iloc[rows, columns].to_numpy()
        columns = columns[((values == np.rint(values)) & (np.abs(values) < 2**53)).all(axis=0)]
    if len(columns):
        table.isetitem(columns, table.iloc[:, columns].astype("int64"))
