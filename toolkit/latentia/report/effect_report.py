"""The sections of a trial's report on the treatment effect: overall, and in named subgroups."""

import pandas as pd

from latentia.report.drawing import intervals
from latentia.report.forest_plot import forest_plot
from latentia.report.page import Section, p_cells
from latentia.trials.effects import ABSOLUTE_ENDS, ENDS
from latentia.trials.prespecified import SHRUNKEN_ENDS
from latentia.trials.result import Findings, interval

_TITLE = "Treatment effect"


def effects_section(found: Findings) -> Section:
    effects, arms = found.effects, found.arms
    if effects is None:
        effect = found.treatment_effect
        text = f"Overall {effect['absolute_scale']}: {interval(effect, ABSOLUTE_ENDS)}."
        doubt = " An earlier latentia computed this, and it may be wrong. Refit the trial."
        return Section(_TITLE, text + doubt * found.has_wrong_absolute_effects)
    scales = effects.index.to_series().str.capitalize()
    if "horizon" in effects:
        scales += effects["horizon"].map(" at {:g}".format, na_action="ignore").fillna("")
    table = pd.DataFrame(
        {
            "Scale": scales,
            "Estimate (95% CI)": intervals(effects[list(ENDS)]),
            "p": p_cells(effects["p_value"]),
            "Estimand": effects["estimand"],
            "Under control": effects["control"],
            "Under treatment": effects["treated"],
        }
    )
    text = (
        f"'{arms.treated}' against '{arms.control}'. A marginal effect compares all patients under "
        "one arm with the same patients under the other."
    )
    roles = found.columns["role"]
    if len(forced := roles.index[roles.isin(["adjust", "strata"])]):
        text += f" It is standardised over {', '.join(map(str, forced))}."
        if (effects["estimand"] == "conditional").any():
            text += " A conditional effect compares patients who are alike in those."
    return Section(_TITLE, text, table=table)


def prespecified_sections(found: Findings) -> list[Section]:
    parts, effect = found.prespecified, found.treatment_effect
    if parts is None or parts.empty:
        return []
    table = pd.DataFrame(
        {
            "Subgroup": parts["subgroup"],
            "Patients": parts["patients"],
            "Events": parts["events"].astype(object),
            f"{effect['scale'].capitalize()} (95% CI)": intervals(parts[list(ENDS)]),
            "Shrunken (95% CI)": intervals(parts[list(SHRUNKEN_ENDS)]),
            # On a linear scale this is the same column again, and shows once.
            f"{effect['absolute_scale'].capitalize()} (95% CI)": intervals(
                parts[list(ABSOLUTE_ENDS)]
            ),
            "Interaction p": p_cells(parts["interaction_p"]).mask(parts["source"].duplicated(), ""),
        }
    )
    text = (
        "Subgroups differ by chance too. The interaction p asks whether they differ by more, and "
        "does not allow for the number of tests. The shrunken effect is the better guess for a "
        "subgroup."
    )
    table = table.dropna(axis=1, how="all")
    return [Section("Prespecified subgroups", text, forest_plot(found), table)]
