"""The search for prognostic and predictive markers, on arrays."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from latentia.contracts import Array, OutcomeModel
from latentia.trials.adjustment import prognostic_columns
from latentia.trials.calls import Calls, predictive_calls, prognostic_calls
from latentia.trials.design import TrialDesign
from latentia.trials.marker_tests import MarkerTests
from latentia.trials.markers import Marker, filled_from
from latentia.trials.modules import Module, memberships
from latentia.trials.related import related_markers

type LearnModules = Callable[[list[Marker], Array], list[Module]]
_MOST_REFITTED = 100


@dataclass(frozen=True)
class Baseline:
    """All that is learned blind to arm and outcome."""

    markers: list[Marker]
    """With their gaps filled from the features."""
    related: Array
    modules: list[Module]
    membership: Array

    @classmethod
    def learn(cls, markers: list[Marker], n_rows: int, learn_modules: LearnModules) -> Self:
        related = related_markers(markers)
        modules = learn_modules(markers, related)
        membership = memberships(modules, n_rows)
        return cls(
            [filled_from(each, membership) for each in markers], related, modules, membership
        )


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
    def interaction_tests(self) -> MarkerTests:
        markers, related = self.baseline.markers, self.baseline.related
        shared = prognostic_columns(self.model, self.design, markers, related)
        return MarkerTests(self.model, self.design, shared, interaction=True)

    @cached_property
    def _main_effect_tests(self) -> list[tuple[MarkerTests, list[Marker]]]:
        """Adjusting a marker for its own feature, or for itself, would erase it."""
        groups = [(self.design, self.baseline.markers), *((d, [m]) for m, d in self.forced)]
        return [(MarkerTests(self.model, d, d.with_arm), markers) for d, markers in groups]

    def predictive(self, estimates: bool = True) -> Calls:
        modules = self.baseline.modules
        return predictive_calls(self.interaction_tests, self.markers, modules, estimates)

    def prognostic(self) -> Calls:
        return prognostic_calls(self._main_effect_tests, self.baseline.modules)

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
