"""From a trial's search for markers to who benefits."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.contracts.registry import resolve
from latentia.trials.benefit import check
from latentia.trials.benefit.coding import MarkerCoding
from latentia.trials.benefit.learning import Learned, learn
from latentia.trials.benefit.likelihood import Link, Local
from latentia.trials.benefit.model import BenefitModel, Calibration
from latentia.trials.benefit.predictor import Predictor
from latentia.trials.benefit.rule import Rule, learn_rules, with_second_marker
from latentia.trials.benefit.terms import Columns
from latentia.trials.effects import ABSOLUTE_ENDS, ENDS, EffectEstimator, Effects
from latentia.trials.factors import MarkerFactors
from latentia.trials.markers import Marker
from latentia.trials.related import side_by_side
from latentia.trials.search import Search
from latentia.trials.subgroups import corrected_sides

EVERYONE = "all patients"


@dataclass(frozen=True)
class Benefit:
    patients: pd.DataFrame
    """Cross-fitted."""
    check: pd.Series
    groups: pd.DataFrame
    rule: pd.DataFrame
    predictor: Predictor


def find_benefit(
    search: Search,
    estimator: EffectEstimator,
    overall: Effects,
    heterogeneity_p: float,
    selected: list[Marker],
    higher_is_better: bool | None,
    index: pd.Index,
) -> Benefit:
    """`selected` are the predictive markers that still matter given the others."""
    # 1. Learn from everyone, and again without each fold.
    markers, design = search.markers, search.design
    x = np.hstack([marker.with_gaps for marker in markers])
    factors = search.baseline.factors.with_unrelated(x[:, len(search.baseline.factors.centre) :])
    link = Link.of(search.model.outcome, design.outcome.values)
    columns, prior = Columns(*factors.completed(x)), resolve("prior", "gaussian")
    learned = learn(columns, len(factors.loadings), design, link, prior)
    by_fold = [learned.predictors(fold) for fold in range(len(learned.modifier.means))]

    # 2. Use the modifier only if there is evidence of one.
    modifier = learned.held_out(learned.modifier.means)
    p_value = check.modification_p_value(search.interaction_tests, modifier)
    evidence = float(np.fmin(p_value, heterogeneity_p))
    modified = evidence <= check.LEVEL
    contrasts = learned.contrasts * modified
    calibrations = [Calibration.of(link, contrasts, each, overall.absolute) for each in by_fold]
    benefits = np.array([c.benefit(each) for c, each in zip(calibrations, by_fold, strict=True)])
    held_out = learned.held_out(benefits)

    # 3. Set predicted against observed benefit. If all get the same, the modifier ranks them.
    varies = modified or (link.kind != "continuous" and np.ptp(held_out[:, 0]) > 0)
    groups = check.benefit_groups(estimator, held_out[:, 0], held_out[:, 0] if varies else modifier)

    # 4. Say it in two markers.
    rules, table = None, _rule_for_all(estimator, overall)
    if modified and np.isfinite(benefits).all():
        gains = benefits[..., 0] * (-1 if higher_is_better is False else 1) / link.unit
        rules = learn_rules(markers, gains, _promise(markers, gains))
    if rules:
        rules = [
            _completed(rule, fold, markers, selected, learned) for fold, rule in enumerate(rules)
        ]
        table = _rule_table(rules, markers, learned, estimator, evidence, higher_is_better)

    model = BenefitModel(learned.prognosis.final(), learned.modifier.final(), calibrations[-1])
    return Benefit(
        pd.DataFrame(held_out, index, list(ENDS)),
        check.benefit_check(p_value, groups, modified, varies),
        groups,
        table,
        _predictor(markers, factors, model, rules[-1] if rules else None),
    )


def _promise(markers: list[Marker], gains: Array) -> Array:
    """(folds, markers): how closely each marker, or its square, follows the predicted gain."""
    design, owner = side_by_side(markers)
    gains = gains - gains.mean(axis=1, keepdims=True)
    closeness = np.maximum(
        *(np.abs(gains @ x) / np.maximum(x.std(axis=0), 1e-9) for x in (design, design**2))
    )
    return np.maximum.reduceat(closeness, owner.searchsorted(range(len(markers))), axis=1)


def _completed(
    rule: Rule, fold: int, markers: list[Marker], selected: list[Marker], learned: Learned
) -> Rule:
    first = next(marker for marker in markers if marker.name == rule.conditions[0].marker)
    others = [marker for marker in selected if marker is not first]
    local = Local(learned.scores.residual[fold], learned.scores.weight[fold])
    return with_second_marker(rule, first, others, local) if len(rule.conditions) == 1 else rule


def _rule_for_all(estimator: EffectEstimator, overall: Effects) -> pd.DataFrame:
    row = {"rule": EVERYONE, "patients": estimator.patients(slice(None))}
    row |= estimator.described(overall.main, overall.absolute)
    return pd.DataFrame([row], pd.Index(["all"], name="group"))


def _rule_table(
    rules: list[Rule],
    markers: list[Marker],
    learned: Learned,
    estimator: EffectEstimator,
    p_value: float,
    higher_is_better: bool | None,
) -> pd.DataFrame:
    """Each patient counts on the side where a rule that was learned without them puts them.

    A rule is only shown if the evidence passes a bar, and the effects are corrected for that too.
    That errs towards no difference, as the folds' rules are poorer than the final one. The final
    rule's own patients err the other way, so each interval spans both.
    """
    values = {marker.name: marker.values for marker in markers}
    favoured = np.array([rule.favours(values).to_numpy(float, na_value=np.nan) for rule in rules])
    sides = learned.held_out(favoured) == 1, learned.held_out(favoured) == 0
    effects = corrected_sides(estimator, sides, 1.0, p_value, check.LEVEL)
    rows = []
    for text, side, effect in zip(rules[-1].texts(), (1, 0), effects, strict=True):
        own = estimator.within(members := favoured[-1] == side)
        flattering = estimator.described(own.main, own.absolute)
        for _, low, high in (ENDS, ABSOLUTE_ENDS):
            effect[low] = np.minimum(effect[low], flattering[low])
            effect[high] = np.maximum(effect[high], flattering[high])
        rows.append({"rule": text, "patients": estimator.patients(members)} | effect)
    names = ["more benefit", "less benefit"]
    if higher_is_better is None:
        names = ["higher effect", "lower effect"]
    return pd.DataFrame(rows, pd.Index(names, name="group")).drop(columns="uncorrected")


def _predictor(
    markers: list[Marker], factors: MarkerFactors, model: BenefitModel, rule: Rule | None
) -> Predictor:
    owner = side_by_side(markers)[1]
    used = np.union1d(model.prognosis.columns, model.modifier.columns)
    scoring = factors.scoring & factors.loadings.any(axis=0)
    needed = {*owner[used[used < len(owner)]], *owner[scoring]}
    named = [each.marker for each in rule.conditions] if rule else []
    codings = [
        MarkerCoding.of(marker, int(owner.searchsorted(j)))
        for j, marker in enumerate(markers)
        if j in needed or marker.name in named
    ]
    return Predictor(codings, factors, model, rule)
