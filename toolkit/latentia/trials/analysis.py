"""From a checked trial to its findings."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from latentia.contracts import InputError, OutcomeModel
from latentia.contracts.errors import listing
from latentia.trials.baseline import check_baseline
from latentia.trials.calls import Calls, make_calls
from latentia.trials.markers import Marker, filled_from
from latentia.trials.modules import Module
from latentia.trials.result import Findings, p_text
from latentia.trials.study import Study
from latentia.trials.subgroups import Effects, Finding
from latentia.trials.tables import Wording, describe
from latentia.trials.terms import Question, prognostic_columns

_MOST_SUBGROUPS = 6
_DOUBTFUL_ASSUMPTION = 0.01


def questions(
    study: Study, model: OutcomeModel, markers: list[Marker]
) -> tuple[Question, Question]:
    """Prognosis is asked of the controls alone, so that a treatment's effect cannot pass for it."""
    outcome = study.outcome
    shared = prognostic_columns(model, outcome, np.column_stack([study.base, outcome.arm]), markers)
    return (
        Question(model, outcome, study.base, outcome.arm == 0, interaction=False),
        Question(model, outcome, shared, outcome.arm >= 0, interaction=True),
    )


def analyse(
    study: Study, wording: Wording, learn: Callable[[list[Marker]], list[Module]], vouched: bool
) -> tuple[Findings, list[str]]:
    """`learn` finds the features. `vouched` markers stay in even if they look post-treatment."""
    model, outcome = wording.model, study.outcome
    balance = check_baseline(study.markers, outcome, study.response.kind)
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
    untested = study.left_out | ({} if vouched else flags.to_dict())
    markers = [marker for marker in study.markers if marker.name not in untested]
    if not markers:
        raise InputError(" ".join(["No column can serve as a marker.", *notes]))
    modules = learn(markers)
    membership = np.hstack([np.empty((len(study.table), 0)), *(m.marker.design for m in modules)])
    markers = [filled_from(marker, membership) for marker in markers]
    prognostic, predictive = (
        make_calls(q, markers, modules) for q in questions(study, model, markers)
    )

    effects, everyone = Effects(model, outcome, study.base), outcome.arm >= 0
    coefficient, error, p_value = effects.within(everyone)
    checked = model.check_assumption(outcome, np.column_stack([study.base, outcome.arm]))
    if checked and checked[1] < _DOUBTFUL_ASSUMPTION:
        notes.append(
            f"The assumption of {checked[0]} is doubtful for the treatment ({p_text(checked[1])}). "
            f"Read each {model.scale} as an average."
        )
    features = wording.features(modules, markers, predictive=predictive, prognostic=prognostic)
    roles = study.roles | {name: f"left out: {reason}" for name, reason in untested.items()}
    used = [name for name, role in roles.items() if role != "excluded" and name not in untested]
    chosen = _findings(predictive, markers, modules, wording.fdr)
    findings = Findings(
        table=study.table[used],
        arms=study.arms,
        response=study.response,
        fdr=wording.fdr,
        counts=_counts(study),
        treatment_effect=pd.Series(
            effects.described(everyone, coefficient, error) | {"p_value": p_value}
        ),
        heterogeneity_p=predictive.p_value,
        prognostic=wording.markers(prognostic, markers, untested, interaction=False),
        predictive=wording.markers(predictive, markers, untested, interaction=True),
        features=features,
        membership=pd.DataFrame(membership, study.table.index, features.index),
        subgroups=effects.subgroups(chosen),
        balance=balance,
        assumptions=dict([checked] if checked else []),
        columns=pd.DataFrame({"role": pd.Series(roles)}).rename_axis("column"),
        sides=[side for finding in chosen for side in finding.sides],
    )
    return findings, notes


def _findings(
    calls: Calls, markers: list[Marker], modules: list[Module], fdr: float
) -> list[Finding]:
    """The selected features, then the selected markers that no such feature stands for."""

    def finding(marker: Marker, column: int, p: float, q: float) -> Finding:
        return Finding(marker, column, p, p * fdr / q if q else 0.0, marker.split(column)[1])

    found, covered, tests = [], set(), calls.markers
    for module, test in zip(modules, calls.features.itertuples(), strict=True):
        if test.q_value <= fdr:
            name = module.marker.name
            words = f"with {name} ({describe(module, markers)})", f"without {name}"
            found.append(
                replace(finding(module.marker, 0, test.p_value, test.q_value), words=words)
            )
            if (tests["q_value"][module.members] <= fdr).sum() > 1:
                covered |= set(module.members)
    for test in tests[tests["own_q"] <= fdr].sort_values("p_value").itertuples():
        if test.Index not in covered:
            found.append(finding(markers[test.Index], test.column, test.p_value, test.own_q))
    return found[:_MOST_SUBGROUPS]


def _counts(study: Study) -> pd.DataFrame:
    outcome, kind = study.outcome, study.response.kind
    patients = np.bincount(outcome.arm)
    totals = np.bincount(outcome.arm, ~outcome.censored if kind == "survival" else outcome.values)
    extra = (
        {"events": totals.astype(int)}
        if kind in ("survival", "binary")
        else {"mean": totals / patients}
    )
    return pd.DataFrame(
        {"patients": patients} | extra,
        pd.Index([study.arms.control, study.arms.treated], name="arm"),
    )
