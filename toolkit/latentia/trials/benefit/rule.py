"""A rule in at most two markers, which parts the patients by their predicted benefit."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.io.cells import as_text
from latentia.trials.benefit.likelihood import Local
from latentia.trials.markers import Marker

_SIGNS = {
    "<=": (operator.le, ">"),
    ">": (operator.gt, "<="),
    "=": (operator.eq, "!="),
    "!=": (operator.ne, "="),
}
"""Each with its opposite."""
_CUTS = np.arange(1, 20) / 20
_MOST_MARKERS = 6
_LEAST_SHARE = 0.1
_ONE_IS_ENOUGH = 0.9  # of what the best two conditions gain
_BETTER_FIT = 3.84  # the rise in χ² for which a selected marker joins a rule


@dataclass(frozen=True)
class Condition:
    marker: Any
    sign: str
    value: float
    """A number, or a label's code."""
    text: str
    opposite: str
    """In words."""

    def holds(self, values: Array) -> Any:
        """Missing for a gap."""
        return pd.arrays.BooleanArray(_SIGNS[self.sign][0](values, self.value), np.isnan(values))

    def __invert__(self) -> Condition:
        return Condition(self.marker, _SIGNS[self.sign][1], self.value, self.opposite, self.text)


@dataclass(frozen=True)
class Rule:
    conditions: list[Condition]
    favours_rest: bool
    """The favoured patients are those who fail a condition, and not those who meet all."""

    def favours(self, values: Mapping[Any, Array]) -> Any:
        """True, False, or missing where a gap leaves it open."""
        met = [each.holds(values[each.marker]) for each in self.conditions]
        return (met[0] & met[-1]) ^ self.favours_rest

    def texts(self) -> list[str]:
        """For the favoured patients, and for the others."""
        return [
            (" or " if rest else " and ").join(
                (~each if rest else each).text for each in self.conditions
            )
            for rest in (self.favours_rest, not self.favours_rest)
        ]


def learn_rules(markers: list[Marker], benefits: Array, promise: Array) -> list[Rule] | None:
    """A rule for each row of `benefits` (folds, n), from the markers most `promise`d in that fold.

    If some clearly gain and others lose, it finds the most that treating one side can gain. If
    not, it parts those who gain more than the average from the rest.
    """
    both_ways = min((benefits[-1] > 0).mean(), (benefits[-1] < 0).mean()) >= _LEAST_SHARE
    gains = benefits if both_ways else benefits - benefits.mean(axis=1, keepdims=True)
    chosen = np.argsort(-promise, axis=1, kind="stable")[:, :_MOST_MARKERS]
    offered = {j: _conditions(markers[j]) for j in np.unique(chosen)}
    rules = []
    for gain, own in zip(gains, chosen, strict=True):
        conditions, met = zip(*(pair for j in own for pair in offered[j]), strict=True)
        if (rule := _best(list(conditions), np.array(met, dtype=float), gain)) is None:
            return None
        rules.append(rule)
    return rules


def with_second_marker(rule: Rule, first: Marker, others: list[Marker], local: Local) -> Rule:
    """Predictions shrink a second modifier hard. One that was selected in its own right has
    passed a test already, so it joins the rule if the outcomes fit better with it.

    `local` is each patient's score and information for the treatment effect.
    """
    (condition,) = rule.conditions
    inside = condition.holds(first.values).to_numpy(bool, na_value=False)
    options, boxes = [rule], [inside]
    for second, met in (pair for marker in others for pair in _conditions(marker)):
        options.append(Rule([condition, second], rule.favours_rest))
        options.append(Rule([~condition, second], not rule.favours_rest))
        boxes += [inside & met, ~inside & first.seen & met]
    members = np.array(boxes, dtype=float)
    share = (members @ local.weight / local.weight.sum()).clip(1e-6, 1 - 1e-6)
    fit = (members @ local.residual) ** 2 / (local.weight.sum() * share * (1 - share))
    fit *= np.abs(members.mean(axis=1) - 0.5) <= 0.5 - _LEAST_SHARE
    fit[0] += _BETTER_FIT
    return options[fit.argmax()]


def _best(conditions: list[Condition], met: Array, gain: Array) -> Rule | None:
    """Pairs of conditions are the cells of a matrix, and single ones its diagonal."""
    inside, sizes = (met * gain) @ met.T, met @ met.T / len(gain)
    advantage = 2 * inside - gain.sum()  # of treating those inside, over treating the rest
    worth = np.where(np.abs(sizes - 0.5) <= 0.5 - _LEAST_SHARE, np.abs(advantage), -np.inf)
    if not np.isfinite(worth).any():
        return None
    best = sorted(set(np.unravel_index(worth.argmax(), worth.shape)))
    # Treating everyone, or no one, needs no rule.
    single, plain = worth.diagonal().argmax(), min(abs(gain.sum()), worth.max())
    if worth[single, single] - plain >= _ONE_IS_ENOUGH * (worth.max() - plain):
        best = [single]
    inside_mean = inside[best[0], best[-1]] / sizes[best[0], best[-1]]
    return Rule([conditions[k] for k in best], bool(inside_mean < gain.sum()))


def _conditions(marker: Marker) -> list[tuple[Condition, Array]]:
    """Each with the patients who meet it."""
    known = np.sort(marker.values[marker.seen])
    signs, values = ["=", "!="], np.unique(known).tolist()
    if marker.ordered:
        signs, cuts = ["<=", ">"], np.unique(np.quantile(known, _CUTS, method="lower")).tolist()
        values = cuts if marker.labels else sorted({_rounded(cut, known) for cut in cuts})
    elif len(values) == 2:
        signs = signs[:1]
    return [
        (_condition(marker, sign, value), _SIGNS[sign][0](marker.values, value) & marker.seen)
        for sign in signs
        for value in values
    ]


def _condition(marker: Marker, sign: str, value: float) -> Condition:
    name, labels = marker.name, marker.labels or []
    label = labels[int(value)] if labels else as_text(value)
    opposite = f"{_SIGNS[sign][1]} {label}"
    if len(labels) == 2 and not marker.ordered:
        opposite = f"= {labels[1 - int(value)]}"
    return Condition(name, sign, value, f"{name} {sign} {label}", f"{name} {opposite}")


def _rounded(cut: float, known: Array) -> float:
    """To the fewest digits that move at most one patient in a hundred."""
    options = np.array([float(f"{cut:.{digits}g}") for digits in range(2, 18)])
    moved = np.abs(known.searchsorted(options, "right") - known.searchsorted(cut, "right"))
    return float(options[(moved <= len(known) / 100).argmax()])
