"""Read a trial's arms and outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError, OutcomeKind
from latentia.contracts.errors import counted, listing
from latentia.encoding.columns import learn_column, numbers_in
from latentia.encoding.events import read_events
from latentia.encoding.labels import find_typed, levels_of
from latentia.io.cells import as_numbers, as_whole, is_missing
from latentia.io.frames import names_in

_LEAST_IN_AN_ARM = 5


@dataclass(frozen=True)
class Arms:
    column: Any
    control: Any
    treated: Any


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
    treated = None if treated is None else level("treated", treated)
    others = [other for other in levels if other != control]
    if not others or treated == control:
        raise InputError(f"There is no arm to compare with the control '{control}'.")
    if treated is None and len(others) > 1:
        raise InputError(
            f"'{arm}' has {len(levels)} arms. Choose one of {listing(others)} with treated= "
            "(--treated): arms are never pooled."
        )
    arms = Arms(arm, control, others[0] if treated is None else treated)
    labels = table[arm].astype(object).where(~gaps, None).to_numpy()
    codes = np.select([labels == arms.treated, labels == arms.control], [1, 0], np.nan)
    notes = [f"Left out: {counted(gaps.sum(), 'patient')} with no arm."] if gaps.any() else []
    if elsewhere := (np.isnan(codes) & ~gaps).sum():
        notes.append(f"Left out: {counted(elsewhere, 'patient')} in other arms.")
    return arms, codes, notes


def require_both_arms(arms: Arms, treated: Array) -> None:
    for label, count in (
        (arms.control, (treated == 0).sum()),
        (arms.treated, (treated == 1).sum()),
    ):
        if count < _LEAST_IN_AN_ARM:
            raise InputError(
                f"The arm '{label}' has {counted(count, 'usable patient')}, and needs at least "
                f"{_LEAST_IN_AN_ARM}."
            )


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
    if event is None and (kind == "binary" or (kind is None and distinct == 2)):
        return _binary(column, event_value)
    if event is None and event_value is not None:
        raise InputError("event_value needs event=, or a binary outcome.")
    if as_numbers(column)[0].isna().all():
        raise InputError(
            f"{what} has {distinct} labels. Score them as numbers, or group them in two."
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
        events = read_events(table[event], event_value, "event_value= (--event-value)")
        values[np.isnan(events)], censored = np.nan, events == 0
    return Response(outcome, kind, event, None, event_value), values, censored


def _binary(column: pd.Series, chosen: Any) -> tuple[Response, Array, Array]:
    """Either label may count as 1, since every result names it."""
    coded = learn_column(column, "binary")
    if isinstance(coded, str):
        raise InputError(f"The outcome '{column.name}' cannot be used, as {coded}.")
    values, labels = coded.code(column), pd.Series(coded.levels, name=column.name)
    try:
        second = read_events(labels, chosen)[1] == 1
    except InputError:
        if chosen is not None:
            raise
        second = True
    response = Response(column.name, "binary", None, as_whole(labels[int(second)]), chosen)
    return response, values if second else 1 - values, np.zeros(len(values), dtype=bool)


def _numeric_kind(values: Array) -> OutcomeKind:
    """Scores and blood pressures are whole numbers too. Counts are also wide and skewed."""
    if values.min() < 0 or (values % 1 > 0).any() or values.max() > 1e9:
        return "continuous"
    centred, spread = values - values.mean(), values.std()
    counts = spread > 0.35 * values.mean() and (centred**3).mean() > 0.35 * spread**3
    return "count" if counts else "continuous"
