"""R's RDS files. rdata parses them, and their columns are read as those of a running R are."""

import codecs
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import InputError
from latentia.contracts.extras import optional
from latentia.io.formats.r_values import (
    NA_INTEGER,
    VECTORS,
    RValue,
    array_from_r,
    table_from_r,
    variable_from_r,
)
from latentia.io.formats.refusals import refuse_sheet, unknown_encoding, wrong_encoding

_LATIN1, _UTF8 = 1 << 2, 1 << 3  # the marks that R can put on a string


def read_rds(path: Path, sheet: str | None, encoding: str | None) -> pd.DataFrame:
    refuse_sheet(path, sheet)
    parser = optional("rdata.parser", "formats")
    expanders = parser.DEFAULT_ALTREP_MAP | {b"deferred_string": _deferred_strings}
    parsed = parser.parse_file(path, altrep_constructor_dict=expanders, extension=".rds")
    stated = encoding or parsed.extra.encoding or "utf-8"
    try:
        codec = codecs.lookup(stated).name
    except LookupError:
        raise unknown_encoding(path, stated) from None
    try:
        # R states ASCII in a locale that has no encoding, where it leaves UTF-8 as it finds it.
        value = _Decoder("utf-8" if codec == "ascii" else codec).value(parsed.object)
    except UnicodeDecodeError as error:
        raise wrong_encoding(path, encoding) from error
    if value.inherits("data.frame"):
        return table_from_r(value, 1, _column)
    if value.type in VECTORS and len(value.attribute("dim")) == 2:
        return pd.DataFrame(array_from_r(value, 0))
    raise InputError(f"{path.name} holds neither a data frame nor a matrix.")


def _column(value: RValue, name: str) -> Any:
    """With the types that the other formats give to dates and to times of follow-up."""
    if value.inherits("difftime") and not value.inherits("hms"):
        value = RValue(value.type, value.values)
    column = variable_from_r(value, name)
    if value.inherits("Date"):
        return column.astype("timestamp[us][pyarrow]").astype("datetime64[us]")
    return column.tz_localize(None) if str(getattr(column, "tz", None)) == "UTC" else column


def _deferred_strings(state: Any) -> tuple[Any, Any]:
    """R saves as.character(numbers) as the numbers. rdata would spell out their NAs."""
    numbers, penalty = state.value
    with np.errstate(invalid="ignore"):
        values = np.ma.filled(numbers.value.astype(float), np.nan)
        gaps = np.isnan(values)
    rounded = [float(f"{number:.15g}") for number in values.tolist()]  # as R shows them
    expand = optional("rdata.parser", "formats").DEFAULT_ALTREP_MAP[b"deferred_string"]
    info, strings = expand(replace(state, value=(replace(numbers, value=rounded), penalty)))
    for i in np.flatnonzero(gaps):
        strings[i].value = None
    return info, strings


@dataclass(frozen=True)
class _Decoder:
    """rdata's own conversion merges repeated names, and trips on attributes that do not matter."""

    encoding: str
    """Of the strings that have no mark, or a false one."""

    def value(self, node: Any) -> RValue:
        values: Any
        match kind := node.info.type.name:
            case "REAL":
                kind, values = "double", node.value
            case "INT" | "LGL":
                kind = "integer" if kind == "INT" else "logical"
                values = np.ma.filled(node.value.astype(np.int32), NA_INTEGER)
            case "STR":
                kind, values = "character", list(map(self.text, node.value))
            case "VEC":
                kind, values = "list", list(map(self.value, node.value))
            case _:
                return RValue({"NILVALUE": "NULL", "CPLX": "complex"}.get(kind, kind.lower()))
        attributes, pair = {}, node.attributes
        while pair is not None and pair.info.type.name == "LIST":
            symbol = pair.tag.referenced_object or pair.tag
            item, pair = pair.value
            attributes[symbol.value.value.decode(errors="replace")] = self.value(item)
        return RValue(kind, values, attributes)

    def text(self, node: Any) -> str | None:
        if node.value is None:
            return None
        if node.info.gp & _LATIN1:
            return node.value.decode("cp1252", "backslashreplace")  # which is what R means by it
        if node.info.gp & _UTF8:
            with suppress(UnicodeDecodeError):  # readr marks all text so, without looking
                return node.value.decode()
        return node.value.decode(self.encoding)
