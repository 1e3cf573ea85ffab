"""Who benefits: the picture of predicted against observed benefit, and the report's sections."""

import pandas as pd

from latentia.contracts import InputError
from latentia.report.drawing import COLOURS, Picture, intervals, label, message, number, panels
from latentia.report.page import Section
from latentia.trials.effects import ABSOLUTE_ENDS, ENDS
from latentia.trials.result import Findings, interval


def benefit_plot(found: Findings) -> Picture:
    """In groups of patients, from the lowest predicted benefit to the highest."""
    if found.benefit is None:
        raise InputError("An earlier latentia made this fit, without `benefit`. Refit it.")
    groups, effect, arms = found.benefit.groups, found.treatment_effect, found.arms
    if groups["observed"].isna().all():
        return message("The groups are too small for an effect of their own.")
    figure, (axis,) = panels(height=3.8)
    axis.axhline(0, color="black", lw=0.8)
    axis.axhline(effect["absolute"], color="grey", ls="--", lw=1, label="All patients")
    axis.vlines(groups.index, groups["ci_low"], groups["ci_high"], color="black", lw=1.2)
    axis.plot(groups["observed"], "o", color="black", label="Observed, with 95% interval")
    axis.plot(groups.index + 0.1, groups["predicted"], "D", color=COLOURS[0], label="Predicted")
    axis.set_xticks(groups.index, [f"{k}\nn = {n:,}" for k, n in groups["patients"].items()])
    axis.set(
        xlabel="Patients in groups, by their prediction out of sample",
        ylabel=f"{label(effect['absolute_scale'], 40, 2)}\n'{label(arms.treated, 18)}' minus "
        f"'{label(arms.control, 18)}'",
        xlim=(0.5, len(groups) + 0.5),
    )
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return figure


def benefit_sections(found: Findings) -> list[Section]:
    if found.benefit is None:
        return []
    rule, effect, checked = found.benefit.rule, found.treatment_effect, found.benefit.check
    table = pd.DataFrame(
        {
            "Group": rule.index.str.capitalize(),
            "Rule": rule["rule"],
            "Patients": rule["patients"],
            f"{effect['scale'].capitalize()} (95% CI)": intervals(rule[list(ENDS)]),
            # On a linear scale this is the same column again, and shows once.
            f"{effect['absolute_scale'].capitalize()} (95% CI)": intervals(
                rule[list(ABSOLUTE_ENDS)]
            ),
        }
    )
    text = found.who_benefits()[-1]
    if len(rule) > 1:
        text += (
            " The rule was learned from this trial, and its effects are corrected for that. "
            "Confirm it in another trial before it decides anyone's treatment."
        )
    low, high = map(number, found.benefit.patients["estimate"].quantile([0.1, 0.9]))
    spread = f"from {low} to {high} for the middle 80% of patients" if low != high else low
    about = (
        f"Each patient was predicted by a model that had not seen them. The predicted "
        f"{effect['absolute_scale']} is {spread}."
    )
    if pd.notna(checked["slope"]):
        slope = interval(checked, ("slope", "slope_low", "slope_high"))
        about += f" Observed rises with predicted by a slope of {slope}, where 1 is ideal."
    return [
        Section("Who benefits", text, table=table),
        Section("Predicted against observed benefit", about, benefit_plot(found)),
    ]
