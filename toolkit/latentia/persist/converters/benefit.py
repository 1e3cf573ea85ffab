"""Who benefits in a trial, and what predicts that for new patients."""

from latentia.persist.entries import Content
from latentia.trials.benefit.analysis import Benefit
from latentia.trials.benefit.coding import MarkerCoding
from latentia.trials.benefit.likelihood import Link
from latentia.trials.benefit.model import BenefitModel, Calibration
from latentia.trials.benefit.predictor import Predictor
from latentia.trials.benefit.rule import Condition, Rule
from latentia.trials.benefit.terms import TermSum
from latentia.trials.factors import MarkerFactors


def benefit_content(benefit: Benefit) -> Content:
    predictor = benefit.predictor
    factors, model, calibration = predictor.factors, predictor.model, predictor.model.calibration
    link = calibration.link
    return {
        "patients": benefit.patients,
        "check": benefit.check,
        "groups": benefit.groups,
        "rule_effects": benefit.rule,
        "rule": None if predictor.rule is None else _rule_content(predictor.rule),
        "codings": [_coding_content(coding) for coding in predictor.codings],
        "centre": factors.centre,
        "loadings": factors.loadings,
        "noise_variance": factors.noise_variance,
        "scoring": factors.scoring,
        "prognosis": _sum_content(model.prognosis),
        "modifier": _sum_content(model.modifier),
        "link": {"kind": link.kind, "origin": link.origin, "unit": link.unit},
        "contrasts": calibration.contrasts,
        "intercepts": calibration.intercepts,
        "overall_error": calibration.error,
        "quantile": calibration.quantile,
    }


def benefit_from(saved: Content) -> Benefit:
    link = saved["link"]
    calibration = Calibration(
        Link(link["kind"], link["origin"], link["unit"]),
        saved["contrasts"],
        saved["intercepts"],
        saved["overall_error"],
        saved["quantile"],
    )
    predictor = Predictor(
        [_coding_from(coding) for coding in saved["codings"]],
        MarkerFactors(
            saved["centre"], saved["loadings"], saved["noise_variance"], saved["scoring"]
        ),
        BenefitModel(_sum_from(saved["prognosis"]), _sum_from(saved["modifier"]), calibration),
        None if saved["rule"] is None else _rule_from(saved["rule"]),
    )
    tables = saved["patients"], saved["check"], saved["groups"], saved["rule_effects"]
    return Benefit(*tables, predictor)


def _rule_content(rule: Rule) -> Content:
    conditions = [
        {
            "marker": each.marker,
            "sign": each.sign,
            "value": each.value,
            "text": each.text,
            "opposite": each.opposite,
        }
        for each in rule.conditions
    ]
    return {"conditions": conditions, "favours_rest": rule.favours_rest}


def _rule_from(saved: Content) -> Rule:
    conditions = [
        Condition(each["marker"], each["sign"], each["value"], each["text"], each["opposite"])
        for each in saved["conditions"]
    ]
    return Rule(conditions, saved["favours_rest"])


def _coding_content(coding: MarkerCoding) -> Content:
    return {
        "name": coding.name,
        "levels": coding.levels,
        "values": coding.values,
        "design": coding.design,
        "first_column": coding.first,
    }


def _coding_from(saved: Content) -> MarkerCoding:
    return MarkerCoding(
        saved["name"], saved["levels"], saved["values"], saved["design"], saved["first_column"]
    )


def _sum_content(total: TermSum) -> Content:
    return {
        "terms": total.terms,
        "centre": total.centre,
        "means": total.means,
        "mean_squares": total.squares,
    }


def _sum_from(saved: Content) -> TermSum:
    return TermSum(saved["terms"], saved["centre"], saved["means"], saved["mean_squares"])
