"""Share one error budget between features and single markers, and make the calls."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.numerics.multiplicity import benjamini_hochberg, holm
from latentia.trials.marker_tests import MarkerTests
from latentia.trials.markers import Marker
from latentia.trials.modules import Module

# Of the predictive budget: for the features, and for the features and markers that clearly have a
# main effect. Most that change a treatment's effect have one. All markers share what is left.
_FEATURES, _LIKELY, _MOST_FOR_ONE = 0.15, 0.6, 0.3
# A feature that acts only under treatment has a main effect and an interaction of one sign. So
# that side of its test gets this much of the share for its main effect.
_SAME_SIGN = 0.7
_PROGNOSTIC_FEATURES = 0.3
_STILL_THERE = 0.05
_ENOUGH_FOR_T = 15
_SUPPORT = 0.15  # a member's own one-sided p-value, in the direction of its feature
# A prognostic call is false if the marker does nothing, or if it acts only under treatment. These
# are the shares of the budget for the test in both arms, for its confirmation among the controls,
# and for the test among the controls alone. The second guards against the second kind of error.
_BOTH_ARMS, _CONFIRMATION, _CONTROLS_ALONE = 0.4, 0.9, 0.1
_SCREEN = 0.05
_WORTH_SHOWING = 0.25


@dataclass(frozen=True)
class Calls:
    """Each table has a `p_value`, and a `q_value`, which is the least fdr that selects the row."""

    markers: pd.DataFrame
    """Also `via`, the route to that q-value, and `own_q`, that of the marker's own test."""
    features: pd.DataFrame

    @property
    def p_value(self) -> float:
        """For the hypothesis that no marker or feature has the effect."""
        return float(np.nanmin([1.0, *self.markers["q_value"], *self.features["q_value"]]))


def predictive_calls(
    tests: MarkerTests, markers: list[Marker], modules: list[Module], likely: Array, estimates: bool
) -> Calls:
    """`likely` flags the markers, then the features, that clearly have a main effect.

    With `estimates`, the markers' table also has the columns of `MarkerTests.run`.
    """
    singles = (
        tests.run(markers) if estimates else pd.DataFrame({"p_value": tests.p_values(markers)})
    )
    features = tests.run(scores := [module.marker for module in modules])
    if not tests.model.ratio and tests.design.outcome.cluster is None:
        # The score test gives up power to be safe for rare markers, far in the tail.
        common = np.array([_is_common(each, tests.design.outcome.arm) for each in modules], bool)
        features.loc[common, "p_value"] = tests.wald_p_values(features)[common]
    p_values = np.append(singles["p_value"], features["p_value"])
    tested, is_feature = ~np.isnan(p_values), np.arange(len(p_values)) >= len(markers)
    shares = _FEATURES * _evenly(tested & is_feature)
    extra = np.minimum(_LIKELY * _evenly(tested & likely), _MOST_FOR_ONE)
    shares += extra + (1 - shares.sum() - extra.sum()) * _evenly(tested & ~is_feature)
    main_effects = MarkerTests(tests.model, tests.design, tests.design.with_arm)
    agreement = main_effects.signs(scores) * np.nan_to_num(np.sign(features["coefficient"]))
    shares[is_feature] += extra[is_feature] * agreement * (2 * _SAME_SIGN - 1)
    weighted = p_values / np.where(tested, shares, 1)
    # Weighted Benjamini–Hochberg for the markers. A feature brings several in, so Bonferroni.
    own = np.minimum(weighted[~is_feature] / max(singles["p_value"].count(), 1), 1)
    # A large weight among many calls must not select a marker whose own p-value is poor.
    singles["own_q"] = np.maximum(benjamini_hochberg(own), singles["p_value"])
    features["q_value"] = weighted[is_feature]
    return _through_features(tests, singles, features, markers, modules)


def _is_common(module: Module, arm: Array) -> bool:
    """Whether each arm has enough patients on either side of it for a t test."""
    sides = np.bincount(2 * arm + (module.membership > 0.5), minlength=4)
    return bool(sides.min() >= _ENOUGH_FOR_T)


def _evenly(flags: Array) -> Array:
    return flags / max(flags.sum(), 1)


def prognostic_calls(
    groups: list[tuple[MarkerTests, list[Marker]]], modules: list[Module]
) -> Calls:
    """Each group is some markers and their tests in both arms. Features go with the first."""
    tests, markers = groups[0]
    singles = _prognostic_table(groups, benjamini_hochberg).rename(columns={"q_value": "own_q"})
    # A feature's markers have two routes, which share their budget.
    members = list({j for module in modules for j in module.members})
    singles.loc[members, "own_q"] /= 1 - _PROGNOSTIC_FEATURES
    features = _prognostic_table(
        [(tests, [module.marker for module in modules])], lambda p: holm(p) / _PROGNOSTIC_FEATURES
    )
    return _through_features(tests, singles, features, markers, modules)


def _prognostic_table(
    groups: list[tuple[MarkerTests, list[Marker]]], adjusted: Callable[[Array], Array]
) -> pd.DataFrame:
    table = pd.concat([_in_both_ways(*group) for group in groups], ignore_index=True)
    table["q_value"] = adjusted(_prognostic_evidence(table))
    # Where the evidence is from the controls alone, so are the estimate and the p-value.
    stronger = table["controls_p_value"] / _CONTROLS_ALONE < table["p_value"] / _BOTH_ARMS
    alone = (stronger | (table["agreement"] < 0)) & (table["q_value"] <= _WORTH_SHOWING)
    everyone = [(tests, marker) for tests, markers in groups for marker in markers]
    for j in np.flatnonzero(alone):
        tests, marker = everyone[j]
        found = replace(tests, controls_only=True).run([marker])
        for name, values in found.items():
            table.loc[j, name] = values[0]
    return table.assign(controls_only=alone)


def _in_both_ways(tests: MarkerTests, markers: list[Marker]) -> pd.DataFrame:
    """In both arms and in the controls alone. `agreement` is 1 if their signs agree, −1 if not."""
    controls = replace(tests, controls_only=True)
    table = tests.run(markers).assign(
        controls_p_value=controls.p_values(markers),
        agreement=tests.signs(markers) * controls.signs(markers),
    )
    # A ratio's score test gives up power to be safe far in the tail. Confirming needs no such tail.
    p_value, agreement = table["controls_p_value"].to_numpy(copy=True), table["agreement"]
    promising = (table["p_value"] < _SCREEN) & (agreement > 0) & (p_value < 0.5)
    promising = np.flatnonzero(promising & tests.model.ratio)
    wald = controls.wald_p_values(controls.run([markers[j] for j in promising]))
    p_value[promising] = np.fmin(p_value[promising], wald)
    one_sided = np.select([agreement > 0, agreement < 0], [p_value / 2, np.inf], p_value)
    return table.assign(confirmation=one_sided)


def _prognostic_evidence(tests: pd.DataFrame) -> Array:
    """A p-value for each marker that has had its shares of the budget applied.

    A marker passes in both arms, and is then confirmed among the controls by a one-sided test.
    That is corrected only for the markers that got so far, as in Bogomolov and Heller's test of
    replicability. Treatment may also hide or reverse prognosis, so the controls alone can suffice.
    """
    both, controls, one_sided = tests[["p_value", "controls_p_value", "confirmation"]].to_numpy().T
    screened = (benjamini_hochberg(both) <= _SCREEN).sum()
    screened_share = np.maximum(screened, tests["p_value"].rank(method="max").to_numpy())
    screened_share /= max(tests["p_value"].count(), 1)
    confirmed = np.maximum(both / _BOTH_ARMS, one_sided * screened_share / _CONFIRMATION)
    return np.minimum(np.minimum(confirmed, controls / _CONTROLS_ALONE), 1)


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
    """The members whose own data support the feature, or the best alone if it says more."""
    members = zip(module.members, module.columns, module.signs, strict=True)
    columns = [
        module.marker.design[:, 0],
        *(sign * markers[j].design[:, c] for j, c, sign in members),
    ]
    signs, own = tests.slope_signs(np.array(columns)), p[module.members]
    supporting = own[(own / 2 <= _SUPPORT) & (signs[1:] == signs[0])]
    if supporting.empty:
        return []
    best = supporting.idxmin()
    beyond = tests.given(module.marker).p_values([markers[best]])[0]
    return [best] if beyond * own.count() < _STILL_THERE else list(supporting.index)
