"""Share one error budget between features and single markers, and make the calls."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.numerics.multiplicity import benjamini_hochberg, holm
from latentia.trials.marker_tests import MarkerTests
from latentia.trials.markers import Marker
from latentia.trials.modules import Module

FEATURE_SHARE = 0.3
_STILL_THERE = 0.05
# A prognostic call is false if the marker does nothing, or if it acts only under treatment. These
# are the shares of the budget for the test in both arms, for its confirmation among the controls,
# and for the test among the controls alone. The first and last add up to what features leave.
_BOTH_ARMS, _CONFIRMATION, _CONTROLS_ALONE = 0.55, 0.85, 0.15
_SCREEN = 0.05
_WORTH_SHOWING = 0.25


@dataclass(frozen=True)
class Calls:
    """Each table is that of `MarkerTests.run`, with `q_value`, the least fdr that selects a row."""

    markers: pd.DataFrame
    """Also `via`, the route to that q-value, and `own_q`, that of the marker's own test."""
    features: pd.DataFrame

    @property
    def p_value(self) -> float:
        """For the hypothesis that no marker or feature has the effect."""
        return float(np.nanmin([1.0, *self.markers["q_value"], *self.features["q_value"]]))


def predictive_calls(tests: MarkerTests, markers: list[Marker], modules: list[Module]) -> Calls:
    singles, features = tests.run(markers), tests.run([module.marker for module in modules])
    share = FEATURE_SHARE if features["p_value"].notna().any() else 0.0
    singles["own_q"] = benjamini_hochberg(singles["p_value"].to_numpy()) / (1 - share)
    features["q_value"] = holm(features["p_value"].to_numpy()) / FEATURE_SHARE
    return _through_features(tests, singles, features, markers, modules)


def prognostic_calls(
    groups: list[tuple[MarkerTests, list[Marker]]], modules: list[Module]
) -> Calls:
    """Each group is some markers and their tests in both arms. Features go with the first."""
    tests, markers = groups[0]
    singles = pd.concat([_in_both_ways(*group) for group in groups], ignore_index=True)
    features = _in_both_ways(tests, [module.marker for module in modules])
    singles["own_q"] = benjamini_hochberg(_prognostic_evidence(singles))
    features["q_value"] = holm(_prognostic_evidence(features)) / FEATURE_SHARE
    singles, features = _as_shown(singles, "own_q"), _as_shown(features, "q_value")
    return _through_features(tests, singles, features, markers, modules)


def _in_both_ways(tests: MarkerTests, markers: list[Marker]) -> pd.DataFrame:
    """In both arms, and in the controls alone."""
    controls = replace(tests, controls_only=True).run(markers).add_prefix("controls_")
    single = [marker.design.shape[1] == 1 for marker in markers]
    return tests.run(markers).join(controls).assign(single=np.array(single, dtype=bool))


def _prognostic_evidence(tests: pd.DataFrame) -> Array:
    """A p-value for each marker that has had its shares of the budget applied.

    A marker passes in both arms, and is then confirmed among the controls by a one-sided test.
    That is corrected only for the markers that got so far, as in Bogomolov and Heller's test of
    replicability. Treatment may also hide or reverse prognosis, so the controls alone can suffice.
    """
    both, controls = (tests[name].to_numpy() for name in ("p_value", "controls_p_value"))
    agreement = np.sign(tests["coefficient"] * tests["controls_coefficient"]) * tests["single"]
    one_sided = np.select([agreement > 0, agreement < 0], [controls / 2, 1], controls)
    screened = (benjamini_hochberg(both) <= _SCREEN).sum()
    screened_share = np.maximum(screened, tests["p_value"].rank(method="max").to_numpy())
    screened_share /= max(tests["p_value"].count(), 1)
    confirmed = np.maximum(both / _BOTH_ARMS, one_sided * screened_share / _CONFIRMATION)
    return np.minimum(np.minimum(confirmed, controls / _CONTROLS_ALONE), 1)


def _as_shown(tests: pd.DataFrame, q_value: str) -> pd.DataFrame:
    """Where the evidence is from the controls alone, so are the estimate and the p-value."""
    stronger = tests["controls_p_value"] / _CONTROLS_ALONE < tests["p_value"] / _BOTH_ARMS
    opposed = tests["coefficient"] * tests["controls_coefficient"] < 0
    alone = (stronger | (opposed & tests["single"])) & (tests[q_value] <= _WORTH_SHOWING)
    names = "coefficient", "error", "p_value", "column"
    shown = {name: tests[name].mask(alone, tests[f"controls_{name}"]) for name in names}
    return tests.assign(**shown, controls_only=alone)


def _through_features(
    tests: MarkerTests,
    singles: pd.DataFrame,
    features: pd.DataFrame,
    markers: list[Marker],
    modules: list[Module],
) -> Calls:
    """A marker takes the q-value of a feature that brings it in, if that is the lower."""
    own = np.minimum(singles["own_q"].to_numpy(), 1)
    q, via = own.copy(), np.where(np.isnan(own), "", "marker").astype(object)
    for module, feature_q in zip(modules, features["q_value"], strict=True):
        if feature_q < 1:
            for j in _carried(tests, module, markers, singles["p_value"]):
                if feature_q < q[j]:
                    q[j], via[j] = feature_q, module.marker.name
    features = features.assign(q_value=np.minimum(features["q_value"], 1))
    return Calls(singles.assign(q_value=q, own_q=own, via=via), features)


def _carried(tests: MarkerTests, module: Module, markers: list[Marker], p: pd.Series) -> list[int]:
    """The feature's markers, or its best one alone if that says more than the feature does."""
    tested = p[module.members].dropna()
    if tested.empty:
        return []
    best = tested.idxmin()
    beyond = tests.given(module.marker).run([markers[best]])["p_value"][0]
    return [best] if beyond * len(tested) < _STILL_THERE else list(tested.index)
