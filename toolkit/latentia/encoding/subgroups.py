"""Prespecified subgroups, from a column's name or a comparison. Nothing is run as code."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
from latentia.encoding.column_types import Contents
from latentia.encoding.columns import numbers_in
from latentia.encoding.labels import find_levels, find_typed, levels_of
from latentia.io.cells import as_text, is_missing
from latentia.io.frames import names_in
from latentia.numerics.groups import median_cut

_COMPARISONS: dict[str, tuple[Callable[[Any, Any], Any], str]] = {
    ">=": (operator.ge, "<"),
    "<=": (operator.le, ">"),
    ">": (operator.gt, "<="),
    "<": (operator.lt, ">="),
    "=": (operator.eq, "!="),
    "!=": (operator.ne, "="),
}
"""Each with its opposite."""
_SPELLINGS = {"==": "=", "≥": ">=", "≤": "<=", "≠": "!="}
_SIGN = re.compile(r"[<>!=]=|[<>=≥≤≠]")
_MOST_NUMBERS, _MOST_LABELS = 6, 60


@dataclass(frozen=True)
class Partition:
    source: str
    """As the user wrote it."""
    column: Any
    names: list[str]
    codes: Array
    """Each row's subgroup, or −1 where the column has a gap."""


def subgroup_column(table: pd.DataFrame, text: Any) -> tuple[Any, str | None, str]:
    """The column that `text` speaks of, and any comparison and value that follow it."""
    if text in table or not isinstance(text, str):
        return names_in(table, [text], "subgroups")[0], None, ""
    signs = list(_SIGN.finditer(text))
    for sign in signs:  # a column's own name may hold such a sign
        if (name := text[: sign.start()].strip().strip("`")) in table:
            value = text[sign.end() :].strip().strip("'\"")
            return name, _SPELLINGS.get(sign[0], sign[0]), value
    name = text[: signs[0].start()] if signs else text
    return names_in(table, [name.strip()], "subgroups")[0], None, ""


def read_partition(table: pd.DataFrame, text: Any) -> Partition:
    """A comparison makes two subgroups. So does a column of many numbers, at its median."""
    name, sign, value = subgroup_column(table, text)
    contents = Contents(column := table[name], "labels")
    if sign is None and len(contents.distinct) > _MOST_NUMBERS and Contents(column).holds_numbers:
        sign, value = ">", as_text(median_cut(numbers_in(column)))
    if sign is None:
        levels = levels_of(contents.seen, f"The subgroup '{name}'")
        names, codes = (
            [f"{name} = {as_text(level)}" for level in levels],
            find_levels(column, levels),
        )
    else:
        compare, opposite = _COMPARISONS[sign]
        names = [f"{name} {each} {value}" for each in (sign, opposite)]
        codes = np.where(compare(*_operands(column, sign, value, text)), 0, 1)
    codes = np.where(is_missing(column), -1, codes)
    if not 1 < len(np.unique(codes[codes >= 0])) <= _MOST_LABELS:
        raise InputError(
            f"subgroups: '{text}' must split the patients into 2 to {_MOST_LABELS} groups. "
            f"'{name}' holds {listing(contents.distinct)}."
        )
    return Partition(str(text), name, names, codes)


def _operands(column: pd.Series, sign: str, value: str, text: str) -> tuple[Array, float]:
    """Numbers, or positions among the column's labels."""
    contents = Contents(column, "numbers" if sign not in ("=", "!=") else None)
    if contents.holds_numbers and not pd.api.types.is_bool_dtype(contents.seen):
        if np.isfinite(number := pd.to_numeric(value, errors="coerce")):
            return numbers_in(column), float(number)
        wanted = "one number"
    else:
        levels = levels_of(contents.seen, f"The subgroup '{column.name}'")
        has_order = sign in ("=", "!=") or getattr(column.dtype, "ordered", False)
        if has_order and (place := find_typed(value, levels)) is not None:
            return find_levels(column, levels), place
        wanted = f"one of {listing(levels, 12)}, by = or != unless they are ordered"
    raise InputError(f"subgroups: '{text}' must compare '{column.name}' with {wanted}.")
