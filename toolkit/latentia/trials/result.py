"""Everything that a search for biomarkers found."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.contracts.errors import counted, listing
from latentia.encoding.trial import Arms, Response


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
    heterogeneity_p: float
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

    def finding(self) -> str:
        arms = " and ".join(map(self._arm, self.counts.index))
        effect, what = self.treatment_effect, self.response.column
        if self.response.positive is not None:
            what = f"{what} being {self.response.positive}"
        overall = f"{effect['scale']} {interval(effect)}, {p_text(effect['p_value'])}"
        if np.isnan(effect["estimate"]):
            overall = f"no finite {effect['scale']}, as an arm has no events or only events, "
            overall += p_text(effect["p_value"])
        lines = [
            f"Compared {arms}.",
            f"Overall effect of {self.arms.treated} on {what}: {overall}.",
        ]
        for name, table in (("predictive", self.predictive), ("prognostic", self.prognostic)):
            if len(called := table.index[table["selected"]]):
                lines.append(
                    f"{counted(len(called), f'{name} marker')} at a false discovery rate of "
                    f"{100 * self.fdr:g}%: {listing(called, 10)}."
                )
            elif table["p_value"].isna().all():
                lines.append(f"No marker could be tested for being {name}. Its row says why.")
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

    def _arm(self, label: Any) -> str:
        row = self.counts.loc[label]
        events = f" ({counted(int(row['events']), 'event')})" if "events" in row else ""
        return f"{counted(int(row['patients']), 'patient')} on {label}{events}"


def interval(row: Any, names: tuple[str, str, str] = ("estimate", "ci_low", "ci_high")) -> str:
    estimate, low, high = (row[name] for name in names)
    return "–" if np.isnan(estimate) else f"{estimate:.3g} (95% CI {low:.3g} to {high:.3g})"


def p_text(p: float) -> str:
    return "no p-value" if np.isnan(p) else "p < 0.0001" if p < 1e-4 else f"p = {p:.2g}"
