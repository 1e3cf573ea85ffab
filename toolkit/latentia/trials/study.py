"""A trial table, checked and sorted into arm, outcome, adjustment and markers."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError, Outcome, OutcomeKind
from latentia.contracts.errors import counted, listing
from latentia.encoding.checks import trial as checks
from latentia.encoding.checks.columns import MOST_LEVELS
from latentia.encoding.checks.design import refuse_gaps
from latentia.encoding.checks.events import refuse_unexplained_events
from latentia.encoding.checks.missing import refuse_missing_codes
from latentia.encoding.columns import as_ordered, numbers_in
from latentia.encoding.labels import codes_with_gaps
from latentia.encoding.schema import label_columns, left_out_notes, read_choices
from latentia.encoding.subgroups import Partition, read_partition, subgroup_column
from latentia.encoding.trial import (
    EVENT_OPTION,
    Arms,
    Response,
    read_arms,
    read_outcome,
    with_flags,
)
from latentia.io.cells import is_missing
from latentia.io.frames import as_list, names_in
from latentia.io.missing import with_gaps
from latentia.trials.design import TrialDesign
from latentia.trials.markers import Marker, code_markers

_SINGLE_ROLES = "arm", "outcome", "event", "exposure", "cluster"
_EVENT_NAME = re.compile(
    r"(?i)((os|[dpr]fs|vital|is|has)[\W_]?)?(events?|status|died|dead|deaths?|dthfl|cnsr|cens(or(ed)?)?)"
)


@dataclass(frozen=True)
class Roles:
    """The arguments of `find_biomarkers` that say what each column is."""

    arm: Any
    control: Any
    outcome: Any
    treated: Any = None
    event: Any = None
    event_value: Any = None
    exposure: Any = None
    markers: Any = None
    exclude: Any = None
    adjust: Any = None
    strata: Any = None
    cluster: Any = None
    subgroups: Any = None
    types: Any = None
    missing: Any = None


@dataclass(frozen=True)
class Study:
    table: pd.DataFrame
    """The patients who are analysed."""
    arms: Arms
    response: Response
    design: TrialDesign
    markers: list[Marker]
    forced: list[tuple[Marker, TrialDesign]]
    """Each forced covariate and stratifying column as a marker, with the design that lacks it."""
    partitions: list[Partition]
    roles: dict[Any, str]
    left_out: dict[Any, str]
    notes: list[str]


def read_study(table: pd.DataFrame, given: Roles, kind: OutcomeKind | None) -> Study:
    """`kind` is that of the chosen model, or None to infer it."""
    roles, types = _roles(table, given), read_choices(table, given.types)
    names_in(table, types, "types")
    table = _cleaned(table, given, roles, types)
    arms, treated, notes = read_arms(table, given.arm, given.control, given.treated)
    table, treated = table[~np.isnan(treated)], treated[~np.isnan(treated)].astype(int)
    response, outcome = _outcome(table, given, kind, treated)
    known = ~np.isnan(outcome.values)
    if not known.all():
        counts = np.bincount(treated[~known], minlength=2).tolist()
        notes.append(
            f"Left out: {counted(sum(counts), 'patient')} with no outcome ({counts[0]} on "
            f"{arms.control}, {counts[1]} on {arms.treated})."
        )
    table, outcome = table[known], outcome.subset(known)
    checks.refuse_small_arms((arms.control, arms.treated), outcome.arm)
    if outcome.censored.all():
        raise InputError(f"'{given.event}' marks no event in either arm.")
    outcome = outcome._replace(cluster=_clusters(table, given.cluster, outcome.arm))

    adjust, strata, markers = (
        table[[name for name in table if roles[name] == role]]
        for role in ("adjust", "strata", "marker")
    )
    design, forced = _design(outcome, adjust, strata, types)
    left_out: dict[Any, str] = {}
    if given.markers is None:
        events = [c for c in markers if _EVENT_NAME.fullmatch(str(c)) and markers[c].nunique() < 4]
        if response.kind in ("continuous", "count"):
            checks.refuse_time_without_event(given.outcome, events)
        markers = markers.drop(columns=events)
        left_out |= dict.fromkeys(events, "named like an outcome")
    coded, unusable = code_markers(markers, types)
    left_out |= unusable
    partitions = [read_partition(table, text) for text in as_list(given.subgroups)]
    notes += left_out_notes(left_out)
    return Study(table, arms, response, design, coded, forced, partitions, roles, left_out, notes)


def _roles(table: pd.DataFrame, given: Roles) -> dict[Any, str]:
    roles: dict[Any, str] = {}
    for option in (*_SINGLE_ROLES, "adjust", "strata", "exclude", "markers"):
        role = {"markers": "marker", "exclude": "excluded"}.get(option, option)
        names = names_in(table, getattr(given, option), option)
        if option in _SINGLE_ROLES and len(names) > 1:
            raise InputError(f"{option} must be the name of one column.")
        for name in names:
            if (
                name in roles
                and role != "excluded"
                and (roles[name], role) != ("cluster", "strata")
            ):
                raise InputError(f"'{name}' is given both as {roles[name]} and in {option}=.")
            if role != "excluded" or name not in roles:
                roles[name] = role
    for text in as_list(given.subgroups):
        if (role := roles.get(name := subgroup_column(table, text)[0], "")) in _SINGLE_ROLES[:4]:
            raise InputError(f"subgroups must be known at baseline, but '{name}' is the {role}.")
    return {
        name: roles.get(name, "marker" if given.markers is None else "excluded") for name in table
    }


def _cleaned(
    table: pd.DataFrame, given: Roles, roles: dict[Any, str], types: dict[Any, Any]
) -> pd.DataFrame:
    """With flags filled in, missing codes made gaps, and any ordinal outcome in its order."""
    cleaned = with_gaps(with_flags(table), given.missing)
    if given.cluster is not None:  # the patient 999 is no gap
        cleaned[given.cluster] = table[given.cluster]
    measured = {
        name for name in table if roles[name] in ("outcome", "exposure", "adjust", "marker")
    }
    measured |= {subgroup_column(table, text)[0] for text in as_list(given.subgroups)}
    measured -= set(label_columns(types, "unordered"))
    refuse_missing_codes(cleaned.loc[:, cleaned.columns.isin(measured)], given.missing)
    for name in set(label_columns(types, "ordered")) & measured:
        if roles[name] == "outcome" or given.subgroups is not None:
            cleaned[name] = as_ordered(cleaned[name], types[name])
    return cleaned


def _outcome(
    table: pd.DataFrame, given: Roles, kind: OutcomeKind | None, treated: Array
) -> tuple[Response, Outcome]:
    """With NaN for a patient who has none, and no strata or clusters yet."""
    exposure = None
    if given.exposure is not None:
        if kind not in (None, "count") or given.event is not None:
            raise InputError("exposure= is the time behind a count, and takes no other outcome.")
        kind, exposure = "count", numbers_in(table[given.exposure])
    response, values, censored = read_outcome(
        table, given.outcome, given.event, given.event_value, kind
    )
    events = table[given.outcome if given.event is None else given.event]
    refuse_unexplained_events(events, given.event_value, EVENT_OPTION)
    if exposure is not None:
        if (bad := np.isinf(exposure) | (exposure < 0) | ((exposure == 0) & (values > 0))).any():
            raise InputError(
                f"The exposure '{given.exposure}' must be a positive time, and is not in the rows "
                f"{listing(table.index[bad], 3)}. Correct those cells."
            )
        values[~(exposure > 0)] = np.nan
    return response, Outcome(values, censored, treated, 0 * treated, exposure=exposure)


def _clusters(table: pd.DataFrame, name: Any, treated: Array) -> Array | None:
    if name is None:
        checks.refuse_dependent_rows(table, treated)
        return None
    what = f"The cluster '{name}'"
    refuse_gaps(is_missing(table[name]), what, "Fill it in, or leave those rows out.")
    cluster = codes_with_gaps(table[name], what)
    checks.refuse_few_clusters(name, cluster, treated)
    return cluster


def _design(
    outcome: Outcome, adjust: pd.DataFrame, strata: pd.DataFrame, types: dict[Any, Any]
) -> tuple[TrialDesign, list[tuple[Marker, TrialDesign]]]:
    """The design, and its columns as markers, each with the design that lacks it."""
    covariates, unusable = code_markers(adjust, types)
    if unusable:
        raise InputError(
            f"adjust: {listing(unusable)} cannot be used, as {listing(unusable.values())}."
        )
    columns = {marker.name: _as_covariate(marker) for marker in covariates}
    # A gap is a stratum of its own, and costs no patient.
    codes = {
        name: codes_with_gaps(cells, f"The stratum '{name}'") for name, cells in strata.items()
    }

    def without(*names: Any) -> TrialDesign:
        combined = np.column_stack([outcome.stratum, *(codes[c] for c in codes if c not in names)])
        stratum = np.unique(combined, axis=0, return_inverse=True)[1].ravel()
        kept = [np.empty((len(stratum), 0)), *(columns[c] for c in columns if c not in names)]
        return TrialDesign.of(outcome._replace(stratum=stratum), np.hstack(kept))

    base, smaller_arm = (design := without()).base, min(np.bincount(outcome.arm))
    if base.shape[1] > smaller_arm / 3:
        raise InputError(
            f"adjust and strata need {base.shape[1]} coefficients, too many for an arm of "
            f"{smaller_arm} patients. Use fewer, or group their labels."
        )
    if np.allclose(base @ np.linalg.lstsq(base, outcome.arm)[0], outcome.arm):
        raise InputError("adjust and strata determine the arm, so no effect can be estimated.")
    testable = [name for name in codes if 0 < codes[name].max() < MOST_LEVELS]
    stratifiers = code_markers(strata[testable], dict.fromkeys(testable, "categorical") | types)[0]
    return design, [(marker, without(marker.name)) for marker in covariates + stratifiers]


def _as_covariate(marker: Marker) -> Array:
    """A forced number enters as itself, as a protocol would state it. Its gaps have a column."""
    columns = marker.design if marker.labels is not None else marker.in_own_units()[0].design
    return columns if marker.seen.all() else np.column_stack([columns, ~marker.seen])
