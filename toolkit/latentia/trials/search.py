"""The search for prognostic and predictive markers, on arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from latentia.contracts import Array, OutcomeModel
from latentia.trials.adjustment import information, prognostic_columns
from latentia.trials.calls import Calls, predictive_calls, prognostic_calls
from latentia.trials.design import TrialDesign
from latentia.trials.factors import MarkerFactors
from latentia.trials.marker_tests import MarkerTests
from latentia.trials.markers import Marker
from latentia.trials.modules import Module, find_modules
from latentia.trials.related import related_markers, side_by_side

_MOST_REFITTED = 100
_MOST_TOGETHER, _PATIENTS_A_MARKER = 20, 10


@dataclass(frozen=True)
class Baseline:
    """All that is learned blind to arm and outcome."""

    markers: list[Marker]
    """With their gaps filled from the factors."""
    factors: MarkerFactors
    modules: list[Module]

    @classmethod
    def learn(cls, markers: list[Marker], n_rows: int) -> Self:
        x = np.hstack([np.empty((n_rows, 0)), *(marker.with_gaps for marker in markers)])
        owner = side_by_side(markers)[1] if markers else np.empty(0, dtype=int)
        factors = MarkerFactors.learn(x, np.flatnonzero(np.isin(owner, related_markers(markers))))
        scores, covariance = factors.scores(x)
        filled = np.split(
            factors.completed(x)[0], owner.searchsorted(range(1, len(markers) + 1)), 1
        )
        markers = [replace(m, design=d) for m, d in zip(markers, filled[:-1], strict=True)]
        errors = np.sqrt(np.einsum("nkk->nk", covariance))
        return cls(markers, factors, find_modules(markers, scores, errors))


@dataclass(frozen=True)
class Search:
    model: OutcomeModel
    design: TrialDesign
    baseline: Baseline
    forced: list[tuple[Marker, TrialDesign]]
    """The design's own columns as markers, each with the design that lacks it."""

    @property
    def markers(self) -> list[Marker]:
        """In the order of the rows of each table of calls."""
        return self.baseline.markers + [marker for marker, _ in self.forced]

    @cached_property
    def _adjustment(self) -> tuple[Array, Array]:
        features = [module.marker for module in self.baseline.modules]
        return prognostic_columns(self.model, self.design, self.baseline.markers, features)

    @cached_property
    def interaction_tests(self) -> MarkerTests:
        return MarkerTests(self.model, self.design, self._adjustment[0], interaction=True)

    @cached_property
    def _main_effect_tests(self) -> list[tuple[MarkerTests, list[Marker]]]:
        """Adjusting a marker for its own feature, or for itself, would erase it."""
        groups = [(self.design, self.baseline.markers), *((d, [m]) for m, d in self.forced)]
        return [(MarkerTests(self.model, d, d.with_arm), markers) for d, markers in groups]

    def predictive(self, estimates: bool = True) -> Calls:
        # A protocol forces a column into the model because it is known to matter.
        likely = np.insert(self._adjustment[1], len(self.baseline.markers), [1] * len(self.forced))
        modules = self.baseline.modules
        return predictive_calls(self.interaction_tests, self.markers, modules, likely, estimates)

    def prognostic(self) -> Calls:
        return prognostic_calls(self._main_effect_tests, self.baseline.modules)

    def given_the_others(self, calls: Calls, fdr: float, interaction: bool) -> Array:
        """Each selected marker's p-value with the strongest other selected ones in the model."""
        tests, markers = calls.markers, self.markers
        selected = tests[tests["q_value"] <= fdr].sort_values("p_value").index[:_MOST_REFITTED]
        room = information(self.model, self.design.outcome) // _PATIENTS_A_MARKER
        result = np.full(len(markers), np.nan)
        own_tests = [each for each, members in self._main_effect_tests for _ in members]
        for j in selected:
            given = self.interaction_tests if interaction else own_tests[j]
            if not interaction:
                given = replace(given, controls_only=bool(tests["controls_only"][j]))
            for other in selected.drop(j)[: min(room, _MOST_TOGETHER)]:
                given = given.given(markers[other])
            result[j] = given.p_values([markers[j]])[0]
        return result

    def per_unit(self, calls: Calls, fdr: float, interaction: bool) -> pd.DataFrame:
        """Each coefficient and error for one of the marker's own units, or one of its levels.

        That takes another fit, so only the selected and the strongest markers get one.
        """
        tests, markers = calls.markers, self.markers
        ordered = np.array([marker.ordered for marker in markers])
        result = tests[["coefficient", "error"]].mask(pd.Series(ordered), axis=0)
        rank = tests["p_value"].rank(method="first")
        wanted = ordered & ((rank <= _MOST_REFITTED) | (tests["q_value"] <= fdr))
        groups = [(self.interaction_tests, markers)] if interaction else self._main_effect_tests
        group_of = np.repeat(range(len(groups)), [len(members) for _, members in groups])
        alone = tests.get("controls_only", pd.Series(False, tests.index))
        for (group, controls_only), rows in tests[wanted].groupby(
            [group_of[wanted], alone[wanted]]
        ):
            rescaled, units = zip(*(markers[j].in_own_units() for j in rows.index), strict=True)
            found = replace(groups[group][0], controls_only=controls_only).run(list(rescaled))
            result.loc[rows.index] = found[["coefficient", "error"]].to_numpy() / np.c_[list(units)]
        return result
