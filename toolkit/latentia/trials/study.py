"""A trial table, checked and sorted into arm, outcome, adjustment and markers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError, Outcome, OutcomeKind
from latentia.contracts.errors import counted, listing
from latentia.encoding.labels import levels_of
from latentia.encoding.schema import left_out_notes, read_choices
from latentia.encoding.trial import Arms, Response, read_arms, read_outcome, require_both_arms
from latentia.io.cells import is_missing
from latentia.io.frames import names_in
from latentia.numerics.groups import indicators
from latentia.trials.markers import Marker, code_markers


@dataclass(frozen=True)
class Roles:
    """The arguments of `find_biomarkers` that say what each column is."""

    arm: Any
    control: Any
    outcome: Any
    treated: Any = None
    event: Any = None
    event_value: Any = None
    markers: Any = None
    exclude: Any = None
    adjust: Any = None
    strata: Any = None
    types: Any = None


@dataclass(frozen=True)
class Study:
    table: pd.DataFrame
    """The patients who are analysed."""
    arms: Arms
    response: Response
    outcome: Outcome
    base: Array
    """The intercept, strata and forced covariates."""
    markers: list[Marker]
    roles: dict[Any, str]
    left_out: dict[Any, str]
    notes: list[str]


def read_study(table: pd.DataFrame, given: Roles, kind: OutcomeKind | None) -> Study:
    arms, treated, notes = read_arms(table, given.arm, given.control, given.treated)
    table, treated = table[~np.isnan(treated)], treated[~np.isnan(treated)]
    response, values, censored = read_outcome(
        table, given.outcome, given.event, given.event_value, kind
    )
    known = ~np.isnan(values)
    if not known.all():
        counts = [int((~known & (treated == arm)).sum()) for arm in (0, 1)]
        notes.append(
            f"Left out: {counted(sum(counts), 'patient')} with no outcome ({counts[0]} on "
            f"{arms.control}, {counts[1]} on {arms.treated})."
        )
    table, treated = table[known], treated[known].astype(int)
    require_both_arms(arms, treated)
    if censored[known].all():
        raise InputError(f"'{given.event}' marks no event in either arm.")

    roles = _roles(table, given)
    types = read_choices(table, given.types)
    names_in(table, types, "types")
    adjust, strata, markers = (
        table[[c for c in table if roles[c] == role]] for role in ("adjust", "strata", "marker")
    )
    stratum = _strata(strata)
    forced, unusable = code_markers(adjust, types)
    if unusable:
        raise InputError(
            f"adjust: {listing(unusable)} cannot be used, as {listing(unusable.values())}."
        )
    gaps = [~marker.seen for marker in forced if not marker.seen.all()]
    base = np.column_stack([indicators(stratum, stratum.max() + 1), *map(_linear, forced), *gaps])
    if base.shape[1] > min(np.bincount(treated)) / 3:
        raise InputError(
            f"adjust and strata need {base.shape[1]} coefficients, too many for an arm of "
            f"{min(np.bincount(treated))} patients. Use fewer, or group their labels."
        )
    if np.allclose(base @ np.linalg.lstsq(base, treated)[0], treated):
        raise InputError("adjust and strata determine the arm, so no effect can be estimated.")
    coded, left_out = code_markers(markers, types)
    if not coded:
        raise InputError(" ".join(["No column can serve as a marker.", *left_out_notes(left_out)]))
    outcome = Outcome(values[known], censored[known], treated, stratum)
    notes += left_out_notes(left_out)
    return Study(table, arms, response, outcome, base, coded, roles, left_out, notes)


def _linear(marker: Marker) -> Array:
    """A forced number enters as itself, as a protocol would state it."""
    if marker.labels is not None:
        return marker.design
    values = marker.values / np.nanmax(np.abs(marker.values))
    return np.nan_to_num((values - np.nanmean(values)) / np.nanstd(values))


def _roles(table: pd.DataFrame, given: Roles) -> dict[Any, str]:
    roles: dict[Any, str] = {}
    for option in ("arm", "outcome", "event", "adjust", "strata", "exclude", "markers"):
        role = {"markers": "marker", "exclude": "excluded"}.get(option, option)
        for name in names_in(table, getattr(given, option), option):
            if name in roles and role != "excluded":
                raise InputError(f"'{name}' is given both as {roles[name]} and in {option}=.")
            roles.setdefault(name, role)
    return {
        name: roles.get(name, "marker" if given.markers is None else "excluded") for name in table
    }


def _strata(table: pd.DataFrame) -> Array:
    """One code for each combination. A gap is a stratum of its own, and costs no patient."""
    codes = [np.zeros(len(table), dtype=int)]
    for name, column in table.items():
        gaps = is_missing(column)
        levels = levels_of(column[~gaps], f"The stratum '{name}'")
        codes.append(np.where(gaps, -1, levels.astype(object).get_indexer(column.astype(object))))
    return np.unique(np.column_stack(codes), axis=0, return_inverse=True)[1].ravel()
