"""The files of SAS, SPSS and Stata, through pyreadstat."""

import codecs
import re
from contextlib import suppress
from io import BytesIO
from itertools import pairwise
from pathlib import Path

import pandas as pd

from latentia.contracts import InputError
from latentia.contracts.errors import listing
from latentia.contracts.extras import optional
from latentia.io.formats.dates import as_dates, date_unit
from latentia.io.formats.refusals import refuse_sheet, unknown_encoding, wrong_encoding
from latentia.io.formats.value_labels import apply_labels

# A transport file is made of 80-byte records. Three open the library, and then each data set, or
# member, opens with a header of its own. The kinds that end in V8 are those of version 8.
_RECORD = 80
_HEADER = re.compile(rb"HEADER RECORD\*{7}(LIBRARY|LIBV8|MEMBER|MEMBV8) +HEADER RECORD!{7}")
_NAME_LENGTHS = {b"MEMBER": 8, b"MEMBV8": 32}


def read_statistical(
    reader: str, program: str, path: Path, sheet: str | None, encoding: str | None
) -> pd.DataFrame:
    refuse_sheet(path, sheet)
    return _read(reader, program, path, path, encoding)


def read_transport(path: Path, sheet: str | None, encoding: str | None) -> pd.DataFrame:
    """One data set of an XPT file. pyreadstat would take any that follow it for further rows."""
    return _read("read_xport", "sas", path, _member(path, sheet), encoding)


def _member(path: Path, sheet: str | None) -> Path | BytesIO:
    """The chosen data set as a file of its own."""
    data = path.read_bytes()
    kinds = {m.start(): m[1] for m in _HEADER.finditer(data) if m.start() % _RECORD == 0}
    members = []
    for start, end in pairwise([*kinds, len(data)]):
        if length := _NAME_LENGTHS.get(kinds[start]):
            at = start + 2 * _RECORD + 8
            members.append((data[at : at + length].decode(errors="replace").strip(), start, end))
    names = listing((name for name, _, _ in members), 40)
    if sheet is None and len(members) > 1:
        raise InputError(
            f"{path.name} has the data sets {names}. Choose one with sheet= (--sheet)."
        )
    if sheet is None or not members:
        return path
    chosen = [slice(start, end) for name, start, end in members if name.upper() == sheet.upper()]
    if len(chosen) != 1:
        count = "more than one" if chosen else "no"
        raise InputError(f"{path.name} has {count} data set '{sheet}'. It has {names}.")
    return BytesIO(data[: 3 * _RECORD] + data[chosen[0]])


def _read(
    reader: str, program: str, path: Path, source: Path | BytesIO, encoding: str | None
) -> pd.DataFrame:
    pyreadstat = optional("pyreadstat", "formats")
    try:
        table, meta = getattr(pyreadstat, reader)(
            source, encoding=encoding and _iconv_name(encoding), disable_datetime_conversion=True
        )
    except UnicodeDecodeError as error:
        raise wrong_encoding(path, encoding) from error
    except pyreadstat.ReadstatError as error:
        if encoding and "character set" in str(error):
            raise unknown_encoding(path, encoding) from error
        if re.search("encoding|character set", str(error)):
            raise wrong_encoding(path, encoding) from error
        raise
    for name, display in meta.original_variable_types.items():
        if (unit := date_unit(program, display or "")) and _holds_counts(table[name]):
            table[name] = as_dates(table[name], program, unit)
        elif labels := meta.variable_value_labels.get(name):
            ordered = meta.variable_measure.get(name) == "ordinal"
            table[name] = apply_labels(table[name], labels, ordered)
    return table


def _holds_counts(column: pd.Series) -> bool:
    return pd.api.types.infer_dtype(column) != "string"


def _iconv_name(encoding: str) -> str:
    """The library decodes with iconv, which lacks spellings of Python's such as 'latin-1'."""
    with suppress(LookupError):
        encoding = codecs.lookup(encoding).name.replace("_", "-")
    return encoding
