"""Read a column that says whether an event happened."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
from latentia.encoding.labels import plain
from latentia.io.cells import is_missing

_ANSWERS = dict.fromkeys(("1", "yes", "y", "true", "t"), 1.0)
_ANSWERS |= dict.fromkeys(("0", "no", "n", "false", "f"), 0.0)
STATES = dict.fromkeys(
    ("dead", "died", "death", "deceased", "event", "relapsed", "progressed"), 1.0
)
STATES |= dict.fromkeys(("alive", "living", "censored", "censor", "no event"), 0.0)
REVERSED_NAME = re.compile(r"censor|cnsr|^cens|alive|survived|living|free$", re.IGNORECASE)
"""Under such a name, "1" and "yes" may well mean that there was no event."""
_MEANINGS = _ANSWERS | STATES | dict.fromkeys(("none", "nan", "missing"), np.nan)


def event_labels(column: pd.Series) -> pd.Series:
    """Of the cells that are not missing, as they are compared with what a user typed."""
    return column[~is_missing(column)].astype(object).map(plain)


def stated_meanings(event_value: Any, option: str) -> dict[str, float]:
    """From the label of an event, a list of them, or a dict with the meaning of each label."""
    if not isinstance(event_value, Mapping | pd.Series):
        return dict.fromkeys(map(plain, np.atleast_1d(np.array(event_value, dtype=object))), 1.0)
    if odd := [meaning for _, meaning in event_value.items() if plain(meaning) not in _MEANINGS]:
        raise InputError(
            f'{option} gives each label the meaning "event", "censored" or "missing", not '
            f"{listing(odd)}."
        )
    return {plain(label): _MEANINGS[plain(meaning)] for label, meaning in event_value.items()}


def read_events(
    column: pd.Series, event_value: Any = None, option: str = "event_value", absent_ok: bool = False
) -> Array:
    """1 for an event, 0 for none, NaN where missing. Without `event_value`, only plain codings."""
    labels = event_labels(column)
    found = sorted(set(labels))
    if event_value is not None:
        meaning = dict.fromkeys(found, 0.0) | stated_meanings(event_value, option)
        if not absent_ok and not any(meaning[label] == 1 for label in found):
            raise InputError(
                f"{option} is '{event_value}', but '{column.name}' holds {listing(found)}."
            )
    else:
        meaning = STATES | ({} if REVERSED_NAME.search(str(column.name)) else _ANSWERS)
        if not set(found) <= set(meaning):
            raise InputError(
                f"The column '{column.name}' holds {listing(found)}, and it is not certain which "
                f"of these marks an event. Say which with {option}."
            )
    events = np.full(len(column), np.nan)
    events[~is_missing(column).to_numpy()] = labels.map(meaning)
    return events
