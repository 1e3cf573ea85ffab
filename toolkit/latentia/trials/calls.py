"""Share one error budget between features and single markers, and make the calls."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentia.numerics.multiplicity import benjamini_hochberg, holm
from latentia.trials.markers import Marker
from latentia.trials.modules import Module
from latentia.trials.terms import Question

FEATURE_SHARE = 0.3
_STILL_THERE = 0.05


@dataclass(frozen=True)
class Calls:
    """Each table is that of `Question.ask`, with `q_value`, the least fdr that selects the row."""

    markers: pd.DataFrame
    """Also `via`, the route to that q-value, and `own_q`, that of the marker's own test."""
    features: pd.DataFrame

    @property
    def p_value(self) -> float:
        """For the hypothesis that no marker or feature has the effect."""
        return float(np.nanmin([1.0, *self.markers["q_value"], *self.features["q_value"]]))


def make_calls(question: Question, markers: list[Marker], modules: list[Module]) -> Calls:
    features, singles = question.ask([module.marker for module in modules]), question.ask(markers)
    share = FEATURE_SHARE if features["p_value"].notna().any() else 0.0
    features["q_value"] = np.minimum(holm(features["p_value"].to_numpy()) / FEATURE_SHARE, 1)
    own = np.minimum(benjamini_hochberg(singles["p_value"].to_numpy()) / (1 - share), 1)
    q, via = own.copy(), np.where(np.isnan(own), "", "marker").astype(object)
    for module, feature_q in zip(modules, features["q_value"], strict=True):
        if feature_q < 1:
            for j in _carried(question, module, markers, singles["p_value"]):
                if feature_q < q[j]:
                    q[j], via[j] = feature_q, module.marker.name
    return Calls(singles.assign(q_value=q, own_q=own, via=via), features)


def _carried(question: Question, module: Module, markers: list[Marker], p: pd.Series) -> list[int]:
    """The feature's markers, or its best one alone if that says more than the feature does."""
    tested = p[module.members].dropna()
    if tested.empty:
        return []
    best = tested.idxmin()
    beyond = question.given(module.marker).ask([markers[best]])["p_value"][0]
    return [best] if beyond * len(tested) < _STILL_THERE else list(tested.index)
