"""Checks that a trial's rows and columns are what its analysis takes them for."""

import re
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError, Outcome
from latentia.contracts.errors import counted, listing
from latentia.encoding.column_types import PATIENT_NAME
from latentia.numerics.groups import allocation_p_value, indicators, one_row_a_cluster

_LEAST_IN_AN_ARM = 5
_LEAST_CLUSTERS = 3
_BY_CHANCE = 1e-6
_MEASUREMENTS_SEARCHED = 20
_MOST_COHORTS = 10
_UNEQUAL = 1e-3  # the chance that randomisation alone makes any column look like cohorts
_TIME_NAME = re.compile(r"(?i)time|days?|weeks?|months?|years?|surv|follow|^(aval|os|[dpr]fs|tte)")


def refuse_small_arms(labels: tuple[Any, Any], treated: Array) -> None:
    for arm, label in enumerate(labels):
        if (count := (treated == arm).sum()) < _LEAST_IN_AN_ARM:
            raise InputError(
                f"The arm '{label}' has {counted(count, 'usable patient')}, and needs at least "
                f"{_LEAST_IN_AN_ARM}."
            )


def refuse_few_clusters(name: Any, cluster: Array, treated: Array) -> None:
    if (count := min(len(np.unique(cluster[treated == arm])) for arm in (0, 1))) < _LEAST_CLUSTERS:
        raise InputError(
            f"An arm has only {counted(count, 'cluster')} of '{name}', and needs at least "
            f"{_LEAST_CLUSTERS}. If patients were randomised within these, pass it as strata= "
            "(--strata)."
        )


def refuse_dependent_rows(table: pd.DataFrame, treated: Array) -> None:
    """Without `cluster`: one patient's visits, or sites that were randomised whole.

    Both show as a column whose every value keeps to one arm. A patient's ID shows by its name too.
    """
    measured = np.flatnonzero(table.dtypes == "float64")[_MEASUREMENTS_SEARCHED:]
    named = np.array([bool(PATIENT_NAME.search(str(name))) for name in table.columns])
    searched = np.union1d(np.setdiff1d(np.arange(table.shape[1]), measured), np.flatnonzero(named))
    same_arm, found = treated.mean() ** 2 + (1 - treated.mean()) ** 2, []
    for j in searched:
        codes = pd.factorize(table.iloc[:, j])[0]
        sizes = np.bincount(codes[codes >= 0])
        on_treatment = np.bincount(codes[codes >= 0], treated[codes >= 0])
        repeats = sizes.sum() - len(sizes)
        whole = [(on_treatment == arm * sizes)[sizes > 1].sum() for arm in (0, 1)]
        nested = sum(whole) == (sizes > 1).sum() and min(whole) >= _LEAST_CLUSTERS
        if (nested and same_arm**repeats < _BY_CHANCE) or (
            named[j] and len(sizes) >= 10 and repeats > len(codes) / 20
        ):
            found.append((not named[j], len(sizes), j))
    if found:
        _, count, j = min(found)
        name = table.columns[j]
        raise InputError(
            f"The {len(table):,} rows fall into {count:,} groups by '{name}', as with several "
            "visits of a patient, or sites that were randomised whole. Such rows are not "
            f"independent. Pass the patient or site as cluster= (--cluster), such as '{name}', "
            "or keep one row for each patient."
        )


def refuse_unequal_allocation(
    columns: dict[Any, Array], outcome: Outcome, base: Array, residuals: Array
) -> None:
    """A column that is tied to both arm and outcome is a design stratum, or an effect of treatment.

    `columns` holds numbers or codes, and `residuals` what `base` leaves of the outcome.
    """
    few = {
        name: np.unique(values, return_inverse=True)[1]
        for name, values in columns.items()
        if len(set(values[: 3 * _MOST_COHORTS].tolist())) <= _MOST_COHORTS or np.isnan(values[0])
    }
    few = {name: codes for name, codes in few.items() if codes.max() < _MOST_COHORTS}
    arm = _unexplained(outcome.arm, base)
    for name, codes in few.items():
        units = one_row_a_cluster(outcome.cluster, outcome.arm, codes)
        if allocation_p_value(arm[units], codes[units]) * len(few) > _UNEQUAL:
            continue
        shares = np.bincount(codes, outcome.arm) / np.bincount(codes)
        mixed = ((shares > 0) & (shares < 1))[codes[~np.isnan(columns[name])]]
        if mixed.all() and _changes_effect(
            arm, residuals, np.hstack([base, indicators(codes, len(shares))])
        ):
            raise InputError(
                f"The share of treated patients runs from {shares.min():.0%} to "
                f"{shares.max():.0%} over the values of '{name}', and the treatment effect depends "
                "on allowing for that. If these are cohorts that were randomised in different "
                "ratios, pass it as strata= (--strata). If it was measured after randomisation, "
                "pass it as exclude= (--exclude)."
            )


def _unexplained(values: Array, design: Array) -> Array:
    return values - design @ np.linalg.lstsq(design, values)[0]


def _changes_effect(arm: Array, residuals: Array, adjusted: Array) -> bool:
    """By half a standard error, and by more than an unrelated column would."""
    before, after = (each / (each @ each) for each in (arm, _unexplained(arm, adjusted)))
    shift = abs((before - after) @ residuals) / residuals.std()
    return shift > max(np.linalg.norm(before) / 2, 2.5 * np.linalg.norm(before - after))


def refuse_baseline_of_outcome(names: list[Any], outcome: Any) -> None:
    """`names` are markers that follow the outcome closely without being a copy of it."""
    if names:
        raise InputError(
            f"{listing(names)} is close to the outcome '{outcome}'. If it is that measurement at "
            "baseline, pass it as adjust= (--adjust), which makes every effect more precise. If it "
            "was measured after randomisation, pass it as exclude= (--exclude)."
        )


def refuse_time_without_event(outcome: Any, events: list[Any]) -> None:
    """`events` are columns named like an event, in a trial whose outcome was given none."""
    if events and _TIME_NAME.search(str(outcome)):
        raise InputError(
            f"The outcome '{outcome}' looks like a time, and '{events[0]}' like its event. If so, "
            "pass that as event= (--event). Otherwise pass it as exclude= (--exclude)."
        )
