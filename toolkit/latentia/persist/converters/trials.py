"""The results for a trial: the C-IBP, a comparison of its subpopulations, and biomarkers."""

from latentia.encoding.trial import Arms, Response
from latentia.glfm.result import TrialFit
from latentia.persist.converters.glfm import glfm_content, glfm_from
from latentia.persist.entries import Content
from latentia.trials.compare import Differences
from latentia.trials.result import Findings


def cibp_content(trial: TrialFit) -> Content:
    return {
        **glfm_content(trial.fit),
        "control_fit": glfm_content(trial.controls),
        "arms": _arms_content(trial.arms),
        "treated": trial.treated,
        "outcome": trial.outcome,
        "excluded": trial.excluded,
    }


def cibp_from(saved: Content) -> TrialFit:
    return TrialFit(
        fit=glfm_from(saved),
        controls=glfm_from(saved["control_fit"]),
        arms=_arms_from(saved["arms"]),
        treated=saved["treated"],
        outcome=saved["outcome"],
        excluded=saved["excluded"],
    )


def comparison_content(found: Differences) -> Content:
    return {
        "effect_size": found.effect_size,
        "effect_kind": found.effect_kind,
        "p_value": found.p_value,
        "fdr": found.fdr,
        "group_sizes": found.sizes,
    }


def comparison_from(saved: Content) -> Differences:
    return Differences(
        effect_size=saved["effect_size"],
        effect_kind=saved["effect_kind"],
        p_value=saved["p_value"],
        fdr=saved["fdr"],
        sizes=saved["group_sizes"],
    )


def biomarkers_content(found: Findings) -> Content:
    return {
        "data": found.table,
        "arms": _arms_content(found.arms),
        "outcome": _outcome_content(found.response),
        "fdr": found.fdr,
        "counts": found.counts,
        "treatment_effect": found.treatment_effect,
        "heterogeneity_p": found.heterogeneity_p,
        "prognostic": found.prognostic,
        "predictive": found.predictive,
        "features": found.features,
        "membership": found.membership,
        "subgroups": found.subgroups,
        "subgroup_members": found.sides,
        "balance": found.balance,
        "assumptions": found.assumptions,
        "column_roles": found.columns,
    }


def biomarkers_from(saved: Content) -> Findings:
    return Findings(
        table=saved["data"],
        arms=_arms_from(saved["arms"]),
        response=_outcome_from(saved["outcome"]),
        fdr=saved["fdr"],
        counts=saved["counts"],
        treatment_effect=saved["treatment_effect"],
        heterogeneity_p=saved["heterogeneity_p"],
        prognostic=saved["prognostic"],
        predictive=saved["predictive"],
        features=saved["features"],
        membership=saved["membership"],
        subgroups=saved["subgroups"],
        sides=saved["subgroup_members"],
        balance=saved["balance"],
        assumptions=saved["assumptions"],
        columns=saved["column_roles"],
    )


def _arms_content(arms: Arms) -> Content:
    return {"column": arms.column, "control": arms.control, "treated": arms.treated}


def _arms_from(saved: Content) -> Arms:
    return Arms(column=saved["column"], control=saved["control"], treated=saved["treated"])


def _outcome_content(outcome: Response) -> Content:
    return {
        "column": outcome.column,
        "kind": outcome.kind,
        "event_column": outcome.event,
        "event_value": outcome.event_value,
        "positive_label": outcome.positive,
    }


def _outcome_from(saved: Content) -> Response:
    return Response(
        column=saved["column"],
        kind=saved["kind"],
        event=saved["event_column"],
        event_value=saved["event_value"],
        positive=saved["positive_label"],
    )
