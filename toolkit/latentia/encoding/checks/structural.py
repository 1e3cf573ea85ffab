"""The check for gaps that may be no gaps at all."""

import numpy as np

from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
from latentia.encoding.columns import Column
from latentia.encoding.structural import Blanks, find_blanks
from latentia.io.cells import as_text

_BY_CHANCE = 1e-3  # for the whole table
_NAMED_BY_CHANCE = 0.05


def refuse_unexplained_blanks(values: Array, columns: list[Column]) -> None:
    """A skipped question and a patient who dropped out leave the same pattern."""
    if found := find_blanks(values, _labels(columns), np.arange(len(columns)), _BY_CHANCE):
        names = list(dict.fromkeys(columns[each.column].name for each in found))
        others = (
            f" The same kind of pattern is in {listing(names[1:], 8)}." if len(names) > 1 else ""
        )
        raise InputError(
            f"'{names[0]}' is blank wherever {where(found[0], columns)}.{others} If it does not "
            f"apply to those rows, pass structural={names!r} (--structural) to keep them blank. "
            "If the values exist and are only unknown, pass structural=[] (--structural none)."
        )


def named_blanks(values: Array, columns: list[Column], named: Array) -> list[Blanks]:
    """Where each of these columns is blank by design."""
    found = [
        blanks
        for j in named
        for blanks in find_blanks(values, _labels(columns), np.array([j]), _NAMED_BY_CHANCE)
    ]
    has_gaps = np.isnan(values[:, named]).any(axis=0)
    if unexplained := set(named[has_gaps]) - {each.column for each in found}:
        raise InputError(
            f"structural names {listing(columns[j].name for j in unexplained)}, but no other "
            "column says in which rows it is blank by design. Add such a column, or leave it out."
        )
    return found


def where(blanks: Blanks, columns: list[Column]) -> str:
    """Such as "'smoker' is 'no'"."""
    key, (low, high) = columns[blanks.key], blanks.ranges[0]
    if np.isinf(low - high):
        end = f"at most {as_text(high)}" if np.isinf(low) else f"at least {as_text(low)}"
        return f"'{key.name}' is {end}"
    ends = blanks.ranges[:, 0]
    labels = map(as_text, ends) if key.levels is None else map(key.label, ends.astype(int))
    return f"'{key.name}' is {listing(labels)}"


def _labels(columns: list[Column]) -> Array:
    return np.array([column.levels is not None for column in columns])
