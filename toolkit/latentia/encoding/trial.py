"""Read a trial's arms and outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from latentia.contracts import Array, InputError, OutcomeKind
from latentia.contracts.errors import counted, listing
from latentia.encoding.columns import learn_column, numbers_in
from latentia.encoding.events import read_events
from latentia.encoding.labels import find_typed, levels_of, plain
from latentia.io.cells import as_numbers, as_whole, is_missing
from latentia.io.frames import names_in

EVENT_OPTION = "event_value= (--event-value)"
_FLAG_MARKS = {"y": "N", "yes": "No", "x": "-"}
_MOST_STATES = 12
_LARGEST_TYPICAL_COUNT = 10  # for the lower quartile


@dataclass(frozen=True)
class Arms:
    column: Any
    control: Any
    treated: Any
    """Its label, or those of pooled arms joined by "+"."""
    pooled: list[Any] | None = None
    """The labels of the pooled arms."""


@dataclass(frozen=True)
class Response:
    """How the outcome was read."""

    column: Any
    kind: OutcomeKind
    event: Any
    """The event column, or None."""
    positive: Any
    """The label that counts as 1 in a binary outcome, or None."""
    event_value: Any = None
    """As it was given."""


def with_flags(table: pd.DataFrame) -> pd.DataFrame:
    """Clinical data sets mark a flag by Y and leave it blank otherwise. Such a blank is a no."""
    table = table.copy(deep=False)
    for j in np.flatnonzero([kind.kind == "O" for kind in table.dtypes]):
        column = table.iloc[:, j]
        gaps = is_missing(column)
        marks = column[~gaps].unique()
        if gaps.any() and len(marks) == 1 and (no := _FLAG_MARKS.get(plain(marks[0]))):
            table.isetitem(j, column.astype(str).mask(gaps, no))
    return table


def read_arms(
    table: pd.DataFrame, arm: Any, control: Any, treated: Any
) -> tuple[Arms, Array, list[str]]:
    """The arms; for each row 1 if treated, 0 if control and NaN otherwise; and notes."""
    if len(names_in(table, arm, "arm")) != 1:
        raise InputError("arm must be the name of one column.")
    gaps = is_missing(table[arm]).to_numpy()
    found = levels_of(table[arm][~gaps], f"The arm '{arm}'")
    levels = list(map(as_whole, found))

    def level(option: str, label: Any) -> Any:
        if (place := find_typed(label, found)) is None:
            raise InputError(f"{option} is '{label}', but '{arm}' holds {listing(levels)}.")
        return levels[place]

    control = level("control", control)
    others = [other for other in levels if other != control]
    if treated is None and len(others) > 1:
        raise InputError(
            f"'{arm}' has {len(levels)} arms. Choose one of {listing(others)} with treated= "
            "(--treated), or list several to pool them."
        )
    if treated is not None:
        listed = treated if is_list_like(treated) else [treated]
        others = list(dict.fromkeys(level("treated", label) for label in listed))
    if not others or control in others:
        raise InputError(f"There is no arm to compare with the control '{control}'.")
    arms = Arms(arm, control, others[0])
    if len(others) > 1:
        arms = Arms(arm, control, " + ".join(map(str, others)), others)
    labels = table[arm].astype(object).mask(gaps)
    codes = np.select([labels.isin(others), labels.isin([control])], [1, 0], np.nan)
    notes = [f"Left out: {counted(gaps.sum(), 'patient')} with no arm."] if gaps.any() else []
    if elsewhere := (np.isnan(codes) & ~gaps).sum():
        notes.append(f"Left out: {counted(elsewhere, 'patient')} in other arms.")
    return arms, codes, notes


def read_outcome(
    table: pd.DataFrame, outcome: Any, event: Any, event_value: Any, kind: OutcomeKind | None
) -> tuple[Response, Array, Array]:
    """The values, NaN where missing, and which are censored. `kind` None is inferred."""
    if len(names_in(table, outcome, "outcome")) != 1 or len(names_in(table, event, "event")) > 1:
        raise InputError("outcome and event each take the name of one column.")
    column, censored = table[outcome], np.zeros(len(table), dtype=bool)
    what, distinct = f"The outcome '{outcome}'", column[~is_missing(column)].nunique()
    if distinct < 2:
        raise InputError(f"{what} does not vary.")
    if (event is not None) != (kind == "survival") and kind is not None:
        raise InputError("A survival model needs event=, and no other model takes it.")
    has_labels = as_numbers(column)[0].isna().all()
    if event is None and kind is None:
        if distinct == 2 or (event_value is not None and distinct <= _MOST_STATES):
            kind = "binary"
        elif getattr(column.dtype, "ordered", False):
            kind = "ordinal"
    if kind == "binary":
        return *_binary(column, event_value, distinct), censored
    if event is None and event_value is not None:
        raise InputError("event_value needs event=, or a binary outcome.")
    if kind == "ordinal":
        return Response(outcome, kind, None, None), _levels_in_order(column), censored
    if has_labels:
        raise InputError(
            f"{what} has {distinct} labels. Give their order as its type (types=, --types), or "
            "those that count as an event with event_value= (--event-value)."
        )
    values = numbers_in(column).copy()
    kind = kind or ("survival" if event is not None else _numeric_kind(values[~np.isnan(values)]))
    bad = np.isinf(values) | ((values < 0) & (kind != "continuous"))
    bad |= (np.nan_to_num(values) % 1 > 0) & (kind == "count")
    if bad.any():
        raise InputError(
            f"{what} cannot be {listing(column[bad].unique(), 3)}, as a {kind} outcome, in the "
            f"rows {listing(table.index[bad], 3)}. Correct those cells."
        )
    if event is not None:
        events = read_events(table[event], event_value, EVENT_OPTION)
        values[np.isnan(events)], censored = np.nan, events == 0
    return Response(outcome, kind, event, None, event_value), values, censored


def _coded(column: pd.Series, kind: str) -> tuple[Array, pd.Index]:
    """An outcome's codes, and the labels that they stand for."""
    coded = learn_column(column, kind)
    if isinstance(coded, str):
        raise InputError(f"The outcome '{column.name}' cannot be used, as {coded}.")
    return coded.code(column), coded.levels


def _binary(column: pd.Series, chosen: Any, n_labels: int) -> tuple[Response, Array]:
    """Either of two labels may count as 1, since every result names it."""
    codes, levels = _coded(column, "binary" if n_labels == 2 or chosen is None else "categorical")
    try:
        meanings = read_events(pd.Series(levels, name=column.name), chosen, EVENT_OPTION)
    except InputError:
        if chosen is not None:
            raise
        meanings = np.array([0.0, 1.0])
    if not (meanings == 0).any() or not (meanings == 1).any():
        raise InputError(
            f"The outcome '{column.name}' does not vary: all its labels mean the same."
        )
    events = list(map(as_whole, levels[meanings == 1]))
    positive = events[0] if len(events) == 1 else " or ".join(map(str, events))
    values = np.append(meanings, np.nan)[np.nan_to_num(codes, nan=-1).astype(int)]
    return Response(column.name, "binary", None, positive, chosen), values


def _levels_in_order(column: pd.Series) -> Array:
    """Numbers stay as they are, and labels count from 1."""
    codes, levels = _coded(column, "ordinal")
    rising = as_numbers(levels.to_series())[0]
    is_numbers = not rising.hasnans and rising.is_monotonic_increasing and rising.is_unique
    return numbers_in(column) if is_numbers else codes + 1


def _numeric_kind(values: Array) -> OutcomeKind:
    """Scores and cell counts are whole numbers too. Counts of events are small, wide and skewed."""
    if values.min() < 0 or (values % 1 > 0).any() or values.max() > 1e9:
        return "continuous"
    centred, spread = values - values.mean(), values.std()
    skewed = spread > 0.35 * values.mean() and (centred**3).mean() > 0.35 * spread**3
    return (
        "count" if skewed and np.quantile(values, 0.25) <= _LARGEST_TYPICAL_COUNT else "continuous"
    )
