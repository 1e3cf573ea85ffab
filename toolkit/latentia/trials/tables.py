"""The calls as tables for a reader: on the reported scale, and in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from latentia.contracts import Array, OutcomeModel
from latentia.encoding.trial import Response
from latentia.trials.calls import Calls
from latentia.trials.effects import ENDS, reported
from latentia.trials.markers import Marker
from latentia.trials.modules import Module, describe

PER_UNIT_ENDS = "per_unit", "per_unit_low", "per_unit_high"


@dataclass(frozen=True)
class CallTables:
    model: OutcomeModel
    response: Response
    higher_is_better: bool | None
    fdr: float
    degrees_of_freedom: float
    """Of the intervals."""

    def _ends(self, tests: pd.DataFrame, names: tuple[str, ...]) -> pd.DataFrame:
        margin = stdtrit(self.degrees_of_freedom, 0.975) * tests["error"]
        ends = tests["coefficient"], tests["coefficient"] - margin, tests["coefficient"] + margin
        return reported(pd.DataFrame(dict(zip(names, ends, strict=True))), self.model.ratio)

    def _estimates(self, tests: pd.DataFrame) -> pd.DataFrame:
        table = self._ends(tests, ENDS).join(tests[["p_value", "q_value"]])
        return table.assign(selected=tests["q_value"] <= self.fdr)

    def _direction(self, marker: Marker, column: int, coefficient: float, interaction: bool) -> str:
        """Such as "higher age: less benefit"."""
        if np.isnan(coefficient):
            return ""
        who = f"higher {marker.name}" if marker.ordered else marker.split(column)[1][0]
        raises = (coefficient > 0) != (self.response.kind == "survival")  # a hazard shortens time
        if self.higher_is_better is not None:
            words = (
                ("more benefit", "less benefit")
                if interaction
                else ("better outlook", "worse outlook")
            )
            return f"{who}: {words[raises != self.higher_is_better]}"
        what = str(self.response.column)
        if self.response.positive is not None:
            what = f"odds that {what} is {self.response.positive}"
        size = "higher" if raises else "lower"
        return f"{who}: {size} {'treatment effect on the ' * interaction}{what}"

    def markers(
        self,
        calls: Calls,
        per_unit: pd.DataFrame,
        given_the_others: Array,
        markers: list[Marker],
        untested: dict[Any, str],
        interaction: bool,
    ) -> pd.DataFrame:
        """Strongest first. Markers that could not be tested come last, each with its reason."""
        tests, scale = calls.markers, self.model.scale
        if interaction:
            scale = f"{'ratio of' if self.model.ratio else 'difference in'} {scale}s"
        triples = list(zip(markers, tests["column"], tests["coefficient"], strict=True))
        table = self._estimates(tests).assign(
            via=tests["via"],
            scale=scale,
            unit=[marker.unit(column) for marker, column, _ in triples],
            direction=[self._direction(*triple, interaction) for triple in triples],
            n_missing=[int((~marker.seen).sum()) for marker in markers],
            note=self._notes(tests, interaction),
        )
        table = table.join(self._ends(per_unit, PER_UNIT_ENDS))
        table["conditional_p_value"] = given_the_others
        if not interaction:
            table["controls_p_value"] = tests["controls_p_value"]
        table = table.set_axis([marker.name for marker in markers])
        table = table.sort_values(["q_value", "p_value"])
        table = table.reindex([*table.index, *untested]).rename_axis("marker")
        table.loc[list(untested), "note"] = [
            f"not tested: {reason}" for reason in untested.values()
        ]
        words = dict.fromkeys(("via", "scale", "unit", "direction"), "")
        return (
            table.fillna(words)
            .assign(selected=table["q_value"] <= self.fdr)
            .astype({"n_missing": "Int64"})
        )

    def _notes(self, tests: pd.DataFrame, interaction: bool) -> Any:
        where = "an arm" if interaction else "the control arm"
        notes = {
            f"not tested: no variation, or no events, in {where} after adjustment": tests[
                "q_value"
            ].isna(),
            "separates the outcome, so its estimate is infinite": tests["coefficient"].isna(),
        }
        if not interaction:
            strong = tests["p_value"] * tests["p_value"].count() < self.fdr
            notes["from the controls alone, since treatment changes the link"] = tests[
                "controls_only"
            ]
            notes["not confirmed among the controls"] = strong & (tests["q_value"] > self.fdr)
        return np.select(list(notes.values()), list(notes), "")

    def features(
        self, modules: list[Module], markers: list[Marker], **calls: Calls
    ) -> pd.DataFrame:
        table = pd.DataFrame(
            {
                "description": [describe(module, markers) for module in modules],
                "share": [module.membership.mean() for module in modules],
                "markers": [[markers[j].name for j in module.members] for module in modules],
            }
        )
        for name, found in calls.items():
            table = table.join(self._estimates(found.features).add_prefix(f"{name}_"))
        table["kind"] = [module.kind for module in modules]
        return table.set_axis(pd.Index([m.marker.name for m in modules], name="feature", dtype=str))
