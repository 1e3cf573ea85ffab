"""Everything that a search for biomarkers found."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.contracts.errors import counted, listing
from latentia.encoding.trial import Arms, Response
from latentia.trials.benefit import check
from latentia.trials.benefit.analysis import Benefit
from latentia.trials.effects import ABSOLUTE_ENDS


@dataclass(frozen=True)
class Findings:
    table: pd.DataFrame
    """The patients and columns that were analysed."""
    arms: Arms
    response: Response
    fdr: float
    counts: pd.DataFrame
    """For each arm, its patients and its events or mean outcome."""
    treatment_effect: pd.Series
    effects: pd.DataFrame | None
    """None in a fit from before effects were standardised, and so is `prespecified`."""
    prespecified: pd.DataFrame | None
    heterogeneity_p: float
    benefit: Benefit | None
    """None in a fit from before benefit was predicted."""
    prognostic: pd.DataFrame
    predictive: pd.DataFrame
    features: pd.DataFrame
    membership: pd.DataFrame
    subgroups: pd.DataFrame
    balance: pd.DataFrame
    assumptions: dict[str, float]
    columns: pd.DataFrame
    sides: list[Array] | None = None
    """For each row of `subgroups`, which patients are in it."""

    def column_with_role(self, role: str) -> Any:
        """The first, or None."""
        return next(iter(self.columns.index[self.columns["role"] == role]), None)

    @property
    def is_ratio(self) -> bool:
        """Whether the outcome model's scale is one."""
        return self.predictive["scale"].iloc[0].startswith("ratio of")

    @property
    def has_wrong_absolute_effects(self) -> bool:
        """An old fit applied the relative effect to the controls' average, which can be far off."""
        adjusted = bool(self.columns["role"].isin(["adjust", "strata"]).any())
        kind = self.response.kind
        return self.effects is None and (kind == "survival" or (adjusted and kind == "binary"))

    def finding(self) -> str:
        arms = " and ".join(map(self._arm, self.counts.index))
        effect, what = self.treatment_effect, self.response.column
        if self.response.positive is not None:
            what = f"{what} being {self.response.positive}"
        overall = f"{effect['scale']} {interval(effect)}, {p_text(effect['p_value'])}"
        if np.isnan(effect["estimate"]):
            overall = f"no finite {effect['scale']}, as an arm has no events or only events, "
            overall += p_text(effect["p_value"])
        if self.effects is not None and self.effects["estimand"].iloc[0] == "conditional":
            overall = f"adjusted {overall}" if np.isfinite(effect["estimate"]) else overall
        lines = [
            f"Compared {arms}.",
            f"Overall effect of {self.arms.treated} on {what}: {overall}.",
            *self._absolute_effect(),
            *self.who_benefits(),
        ]
        for name, table in (("predictive", self.predictive), ("prognostic", self.prognostic)):
            if len(called := table.index[table["selected"]]):
                lines.append(
                    f"{counted(len(called), f'{name} marker')} at a false discovery rate of "
                    f"{100 * self.fdr:g}%: {listing(called, 10)}."
                )
            elif table["p_value"].isna().all():
                lines.append(f"No marker could be tested for being {name}. Its row says why.")
            elif name == "predictive" and self.benefit and len(self.benefit.rule) > 1:
                lines.append(
                    f"No single marker is shown to be predictive ({p_text(self.heterogeneity_p)})."
                )
            elif name == "predictive":
                lines.append(
                    "There is no evidence that any marker predicts the treatment effect "
                    f"({p_text(self.heterogeneity_p)}). That does not show that the effect is "
                    "the same for all."
                )
            else:
                lines.append(
                    "There is no evidence that any marker is prognostic under control treatment."
                )
        return "\n".join(lines)

    def who_benefits(self) -> list[str]:
        if self.benefit is None:
            return []
        checked, rule = self.benefit.check, self.benefit.rule
        lines = [
            f"{group.capitalize()} where {row['rule']} ({counted(row['patients'], 'patient')}): "
            f"{row['absolute_scale']} {interval(row, ABSOLUTE_ENDS)}."
            for group, row in rule.iterrows()
            if len(rule) > 1
        ]
        p_value, ranking = p_text(checked["p_value"]), p_text(checked["ranking_p_value"])
        verdicts = {
            check.MODIFIED: f"The effect differs between patients, also out of sample ({p_value}).",
            check.UNCONFIRMED: "Differences in the effect are not confirmed out of sample "
            f"({p_value}), so treat them as a lead.",
            check.FOLLOWS_RISK: f"The absolute effect follows baseline risk ({ranking}). Every "
            f"patient is predicted the same relative effect, as no other is shown ({p_value}).",
            check.NO_EVIDENCE: "No group of patients is shown to benefit more than another "
            f"({p_value} out of sample).",
        }
        return [*lines, verdicts[checked["verdict"]]]

    def _absolute_effect(self) -> list[str]:
        effect = self.treatment_effect
        if self.has_wrong_absolute_effects:
            return [
                f"An earlier latentia made this fit, and its {effect['absolute_scale']} may be "
                "wrong, overall and in subgroups. Refit it."
            ]
        if self.effects is None or effect["absolute_scale"] == effect["scale"]:
            return []
        found = interval(effect, ABSOLUTE_ENDS)
        known = np.isfinite(effect["absolute_low"])
        return [f"Over all patients, the {effect['absolute_scale']} is {found}."] if known else []

    def _arm(self, label: Any) -> str:
        row, details = self.counts.loc[label], []
        if "clusters" in row:  # a patient's visits, or the patients of a site
            unit = "row" if row["rows"] > row["patients"] else "cluster"
            details.append(counted(int(row[f"{unit}s"]), unit))
        if "events" in row:
            details.append(counted(int(row["events"]), "event"))
        extra = f" ({', '.join(details)})" if details else ""
        return f"{counted(int(row['patients']), 'patient')} on {label}{extra}"


def interval(row: Any, names: tuple[str, str, str] = ("estimate", "ci_low", "ci_high")) -> str:
    estimate, low, high = (row[name] for name in names)
    return "–" if np.isnan(estimate) else f"{estimate:.3g} (95% CI {low:.3g} to {high:.3g})"


def p_text(p: float) -> str:
    return "no p-value" if np.isnan(p) else "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"
