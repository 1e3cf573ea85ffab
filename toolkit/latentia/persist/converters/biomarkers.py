"""A trial's biomarkers."""

from latentia.encoding.trial import Response
from latentia.persist.converters.arms import arms_content, arms_from
from latentia.persist.converters.benefit import benefit_content, benefit_from
from latentia.persist.entries import Content
from latentia.trials.result import Findings


def to_content(found: Findings) -> Content:
    return {
        "data": found.table,
        "arms": arms_content(found.arms),
        "outcome": _outcome_content(found.response),
        "fdr": found.fdr,
        "counts": found.counts,
        "treatment_effect": found.treatment_effect,
        "effects": found.effects,
        "prespecified": found.prespecified,
        "heterogeneity_p": found.heterogeneity_p,
        "benefit": None if found.benefit is None else benefit_content(found.benefit),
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


def from_content(saved: Content) -> Findings:
    return Findings(
        table=saved["data"],
        arms=arms_from(saved["arms"]),
        response=_outcome_from(saved["outcome"]),
        fdr=saved["fdr"],
        counts=saved["counts"],
        treatment_effect=saved["treatment_effect"],
        effects=saved["effects"],
        prespecified=saved["prespecified"],
        heterogeneity_p=saved["heterogeneity_p"],
        benefit=None if saved["benefit"] is None else benefit_from(saved["benefit"]),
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
