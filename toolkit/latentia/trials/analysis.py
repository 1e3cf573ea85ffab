"""From a checked trial to its findings."""

from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError, OutcomeModel
from latentia.contracts.errors import listing
from latentia.encoding.checks.trial import refuse_baseline_of_outcome, refuse_unequal_allocation
from latentia.encoding.column_types import PATIENT_NAME
from latentia.trials.baseline import COPIES, check_baseline
from latentia.trials.benefit.analysis import find_benefit
from latentia.trials.benefit.check import LEVEL
from latentia.trials.effects import EffectEstimator
from latentia.trials.modules import memberships
from latentia.trials.prespecified import prespecified_table
from latentia.trials.result import Findings, p_text
from latentia.trials.search import Baseline, Search
from latentia.trials.standardisation import follow_up_ends
from latentia.trials.study import Roles, Study
from latentia.trials.subgroups import choose_splits, subgroup_table
from latentia.trials.tables import CallTables

_DOUBTFUL_ASSUMPTION = 0.01


def analyse(
    study: Study,
    given: Roles,
    model: OutcomeModel,
    *,
    horizon: float | None,
    higher_is_better: bool | None,
    fdr: float,
) -> tuple[Findings, list[str]]:
    design, n_rows = study.design, len(study.table)
    balance, untested, notes = _screen(study, model, vouched=given.markers is not None)
    markers = [marker for marker in study.markers if marker.name not in untested]
    if not markers and not study.forced:
        raise InputError(" ".join(["No column can serve as a marker.", *notes]))

    patient = _patients(study, given.cluster)
    estimator = EffectEstimator(model, design, _horizon(study, horizon), patient)
    overall = estimator.within()
    effects = estimator.table(overall)
    treatment_effect = estimator.described(overall.main, overall.absolute)
    treatment_effect["p_value"] = effects["p_value"].iloc[0]
    checked = model.check_assumption(design.outcome, design.with_arm)
    if checked and checked[1] < _DOUBTFUL_ASSUMPTION:
        notes.append(
            f"The assumption of {checked[0]} is doubtful for the treatment ({p_text(checked[1])}). "
            f"Read each {model.scale} as an average."
        )

    baseline = Baseline.learn(markers, n_rows)
    search = Search(model, design, baseline, study.forced)
    calls = {"predictive": search.predictive(), "prognostic": search.prognostic()}
    splits = choose_splits(calls["predictive"], search.markers, baseline.modules, fdr)
    heterogeneity_p = calls["predictive"].p_value
    conditional = {
        role: search.given_the_others(calls[role], fdr, role == "predictive") for role in calls
    }
    selected = list(compress(search.markers, conditional["predictive"] <= LEVEL))
    benefit = find_benefit(
        search, estimator, overall, heterogeneity_p, selected, higher_is_better, study.table.index
    )

    freedom = search.interaction_tests.degrees_of_freedom
    tables = CallTables(model, study.response, higher_is_better, fdr, freedom)
    features = tables.features(baseline.modules, baseline.markers, **calls)

    def marker_table(role: str) -> pd.DataFrame:
        interaction = role == "predictive"
        per_unit = search.per_unit(calls[role], fdr, interaction)
        return tables.markers(
            calls[role], per_unit, conditional[role], search.markers, untested, interaction
        )

    roles = study.roles | {name: f"left out: {reason}" for name, reason in untested.items()}
    used = [name for name, role in roles.items() if role != "excluded" and name not in untested]
    findings = Findings(
        table=study.table[used],
        arms=study.arms,
        response=study.response,
        fdr=fdr,
        counts=_counts(study, estimator),
        treatment_effect=pd.Series(treatment_effect),
        effects=effects,
        prespecified=prespecified_table(estimator, overall.main, study.partitions),
        heterogeneity_p=heterogeneity_p,
        benefit=benefit,
        prognostic=marker_table("prognostic"),
        predictive=marker_table("predictive"),
        features=features,
        membership=pd.DataFrame(
            memberships(baseline.modules, n_rows), study.table.index, features.index
        ),
        subgroups=subgroup_table(estimator, splits),
        balance=balance,
        assumptions=dict([checked] if checked else []),
        columns=pd.DataFrame({"role": pd.Series(roles)}).rename_axis("column"),
        sides=[side for split in splits for side in split.sides],
    )
    return findings, notes


def _screen(
    study: Study, model: OutcomeModel, vouched: bool
) -> tuple[pd.DataFrame, dict[Any, str], list[str]]:
    """The markers' balance, why any column is not tested, and notes.

    `vouched` markers were named by the user, and stay in even if they look post-treatment.
    """
    design = study.design
    balance, like_outcome = check_baseline(study.markers, design, study.response.kind)
    columns = {marker.name: marker.values for marker in study.markers}
    for name in balance.index[balance["flag"] == COPIES]:
        del columns[name]
    residuals = model.residuals(design.outcome, design.base)
    refuse_unequal_allocation(columns, design.outcome, design.base, residuals)
    refuse_baseline_of_outcome([] if vouched else like_outcome, study.response.column)
    flags = balance["flag"][balance["flag"] != ""]
    fate = (
        "They were kept, as markers= names them"
        if vouched
        else "They were left out; name them in markers= to keep them"
    )
    notes = study.notes + [
        f"These columns may not be baseline markers, since each {flag}: "
        f"{listing(names.index, 12)}. {fate}."
        for flag, names in flags.groupby(flags)
    ]
    return balance, study.left_out | ({} if vouched else flags.to_dict()), notes


def _horizon(study: Study, chosen: float | None) -> float | None:
    """By default the median observed time, which does not look at the arms."""
    outcome = study.design.outcome
    if study.response.kind != "survival":
        if chosen is not None:
            raise InputError("horizon= (--horizon) applies only to a time with event=.")
        return None
    last = follow_up_ends(outcome.values, outcome.censored, outcome.arm)
    if chosen is None:
        return min(float(f"{np.median(outcome.values):.2g}"), last)
    if chosen > last:
        raise InputError(
            f"horizon is {chosen:g}, but follow-up in one arm ends at {last:g}. Choose a time up "
            f"to that, in the unit of '{study.response.column}'."
        )
    return chosen


def _patients(study: Study, cluster_name: Any) -> Array:
    """Each row's. A cluster is one patient if it is so named, or if no marker varies in it."""
    cluster = study.design.outcome.cluster
    if cluster is None:
        return np.arange(len(study.table))
    first = np.unique(cluster, return_index=True)[1][cluster]
    fixed = [np.array_equal(m.values, m.values[first], equal_nan=True) for m in study.markers]
    is_patient = PATIENT_NAME.search(str(cluster_name)) or (len(fixed) > 2 and all(fixed))
    return cluster if is_patient else np.arange(len(cluster))


def _counts(study: Study, estimator: EffectEstimator) -> pd.DataFrame:
    outcome, rows = study.design.outcome, []
    for own in (outcome.arm == 0, outcome.arm == 1):
        row: dict[str, Any] = {"patients": estimator.patients(own)}
        if outcome.cluster is not None:
            row |= {"rows": own.sum(), "clusters": len(np.unique(outcome.cluster[own]))}
        if outcome.exposure is not None:
            row |= {"events": estimator.events(own), "exposure": outcome.exposure[own].sum()}
        elif study.response.kind in ("survival", "binary"):
            row["events"] = estimator.events(own)
        else:
            row["mean"] = outcome.values[own].mean()
        rows.append(row)
    return pd.DataFrame(rows, pd.Index([study.arms.control, study.arms.treated], name="arm"))
