"""Checks on a column of events."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from latentia.contracts import InputError
from latentia.contracts.errors import listing
from latentia.encoding.events import REVERSED_NAME, STATES, event_labels, stated_meanings

_UNKNOWN = re.compile(r"unk(nown)?|missing|not (known|reported|available)")


def refuse_unexplained_events(column: pd.Series, event_value: Any, option: str) -> None:
    """A label that `event_value` does not name counts as no event. It must plainly mean that."""
    if event_value is None:
        return
    stated = stated_meanings(event_value, option)
    others = sorted(set(event_labels(column)) - stated.keys())
    names_event = any(STATES.get(label) == stated[label] == 1 for label in stated)
    if stated == {"0": 1} and REVERSED_NAME.search(str(column.name)):
        others = [label for label in others if not label.isdecimal()]  # ADaM numbers its reasons
    doubtful = [label for label in others if STATES.get(label) != 0]
    is_sole = len(others) == 1 and not isinstance(event_value, Mapping | pd.Series)
    if (
        is_sole
        and not _UNKNOWN.fullmatch(others[0])
        and not (names_event and STATES.get(others[0]))
    ):
        return
    if doubtful:
        raise InputError(
            f"'{column.name}' also holds {listing(doubtful, 8)}, which may mean an event, no event "
            f"or a gap. List every event in {option}, and any gap in missing= (--missing). Or "
            f"give each label's meaning there, such as {{'{doubtful[0]}': 'censored', …}} "
            f"({doubtful[0]}=censored,…), from 'event', 'censored' and 'missing'."
        )
