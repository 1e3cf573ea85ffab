"""Read a column that says whether an event happened."""

import re
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
from latentia.encoding.labels import plain
from latentia.io.cells import is_missing

_ANSWERS = {
    "1": 1,
    "yes": 1,
    "y": 1,
    "true": 1,
    "t": 1,
    "0": 0,
    "no": 0,
    "n": 0,
    "false": 0,
    "f": 0,
}
_STATES = dict.fromkeys(("dead", "died", "death", "deceased", "event", "relapsed", "progressed"), 1)
_STATES |= dict.fromkeys(("alive", "living", "censored", "censor", "no event"), 0)
# Under such a name, "1" and "yes" may well mean that there was no event.
_REVERSED_NAME = re.compile(r"censor|cnsr|^cens|alive|survived|living|free$", re.IGNORECASE)


def read_events(
    column: pd.Series, event_value: Any = None, option: str = "event_value", absent_ok: bool = False
) -> Array:
    """1 for an event, 0 for none, NaN where missing. Without `event_value`, only plain codings."""
    known = ~is_missing(column).to_numpy()
    labels = column[known].astype(object).map(plain)
    found = sorted(set(labels))
    if event_value is not None:
        meaning = {label: int(label == plain(event_value)) for label in found}
        if not absent_ok and not any(meaning.values()):
            raise InputError(
                f"{option} is '{event_value}', but '{column.name}' holds {listing(found)}."
            )
    else:
        meaning = _STATES | ({} if _REVERSED_NAME.search(str(column.name)) else _ANSWERS)
        if not set(found) <= set(meaning):
            raise InputError(
                f"The column '{column.name}' holds {listing(found)}, and it is not certain which "
                f"of these marks an event. Say which with {option}."
            )
    events = np.full(len(column), np.nan)
    events[known] = labels.map(meaning)
    return events
