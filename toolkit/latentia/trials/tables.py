"""The calls as tables for a reader: on the reported scale, and in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import OutcomeModel
from latentia.encoding.trial import Response
from latentia.numerics.survival import Z
from latentia.trials.calls import Calls
from latentia.trials.markers import Marker
from latentia.trials.modules import Module
from latentia.trials.subgroups import reported

_NAMED = 5


@dataclass(frozen=True)
class Wording:
    model: OutcomeModel
    response: Response
    higher_is_better: bool | None
    fdr: float

    def _estimates(self, tests: pd.DataFrame) -> pd.DataFrame:
        coefficient, margin = tests["coefficient"], Z * tests["error"]
        ends = {
            "estimate": coefficient,
            "ci_low": coefficient - margin,
            "ci_high": coefficient + margin,
        }
        table = reported(self.model, pd.DataFrame(ends)).join(tests[["p_value", "q_value"]])
        return table.assign(selected=tests["q_value"] <= self.fdr)

    def direction(self, marker: Marker, column: int, coefficient: float, interaction: bool) -> str:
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
        self, calls: Calls, markers: list[Marker], untested: dict[Any, str], interaction: bool
    ) -> pd.DataFrame:
        """Strongest first. Markers that could not be tested come last, each with its reason."""
        tests, scale = calls.markers, self.model.scale
        if interaction:
            scale = f"{'ratio of' if self.model.ratio else 'difference in'} {scale}s"
        triples = list(zip(markers, tests["column"], tests["coefficient"], strict=True))
        where = "an arm" if interaction else "the control arm"
        table = self._estimates(tests).assign(
            via=tests["via"],
            scale=scale,
            unit=[marker.unit(column) for marker, column, _ in triples],
            direction=[self.direction(*triple, interaction) for triple in triples],
            n_missing=[int((~marker.seen).sum()) for marker in markers],
            note=np.select(
                [tests["p_value"].isna(), tests["coefficient"].isna()],
                [
                    f"not tested: no variation, or no events, in {where} after adjustment",
                    "separates the outcome, so its estimate is infinite",
                ],
                "",
            ),
        )
        table = table.set_axis([marker.name for marker in markers]).sort_values(
            ["q_value", "p_value"]
        )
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

    def features(
        self, modules: list[Module], markers: list[Marker], **calls: Calls
    ) -> pd.DataFrame:
        table = pd.DataFrame(
            {
                "description": [describe(module, markers) for module in modules],
                "share": [module.marker.design.mean() for module in modules],
                "markers": [[markers[j].name for j in module.members] for module in modules],
            }
        )
        for name, found in calls.items():
            table = table.join(self._estimates(found.features).add_prefix(f"{name}_"))
        return table.set_axis(pd.Index([m.marker.name for m in modules], name="feature", dtype=str))


def describe(module: Module, markers: list[Marker]) -> str:
    """Such as "high CRP, low albumin, smoker is yes"."""
    parts = [
        f"{'high' if sign > 0 else 'low'} {markers[j].name}"
        if markers[j].ordered
        else markers[j].split(column)[1][sign < 0]
        for j, column, sign in zip(module.members, module.columns, module.signs, strict=True)
    ]
    return ", ".join(parts[:_NAMED]) + f" and {len(parts) - _NAMED} more" * (len(parts) > _NAMED)
