"""The report of a search for biomarkers."""

import numpy as np
import pandas as pd

from latentia.contracts.errors import counted
from latentia.report import biomarker_plots
from latentia.report.benefit_report import benefit_sections
from latentia.report.biomarker_plots import ENDS, strongest, with_units
from latentia.report.drawing import Picture, intervals
from latentia.report.effect_report import effects_section, prespecified_sections
from latentia.report.page import Report, Section, p_cells
from latentia.trials.effects import ABSOLUTE_ENDS
from latentia.trials.result import Findings, p_text
from latentia.trials.tables import PER_UNIT_ENDS

_BOTH_ARMS = (
    " The estimate and p are from both arms, and a selected marker is also confirmed among the "
    "controls."
)
_LEAST_BALANCED = 6


def biomarker_report(found: Findings) -> Report:
    effect = found.treatment_effect
    text = "As observed, without any adjustment."
    if len(found.subgroups):
        text += " The subgroups were chosen for differing, so this picture flatters them."
    results = [
        *prespecified_sections(found),
        _marker_section(
            "Predictive markers",
            f"Does the treatment's {effect['scale']} change with the marker? A marker that only "
            "correlates with the cause counts too, and another scale can give another answer.",
            found.predictive,
            biomarker_plots.predictive(found),
        ),
        *_subgroups(found),
        Section("Outcome by arm", text, biomarker_plots.outcome(found)),
        _marker_section(
            "Prognostic markers",
            "Is the marker linked to the outcome under control treatment?"
            + _BOTH_ARMS * (found.effects is not None),
            found.prognostic,
            biomarker_plots.prognostic(found),
        ),
        *_features(found.features),
    ]
    read = [_patients(found), _columns(found)]
    title = "Prognostic and predictive biomarkers"
    answer = [effects_section(found), *benefit_sections(found)]
    return Report(title, found.finding(), read, results, _checks(found), answer)


def _patients(found: Findings) -> Section:
    how, arms = found.response, found.arms
    text = (
        f"In '{arms.column}', '{arms.control}' is the control and '{arms.treated}' the treatment. "
        f"The outcome '{how.column}' was read as {how.kind}"
    )
    if how.event is not None:
        text += f", with its events in '{how.event}'"
    if how.positive is not None:
        text += f", and '{how.positive}' as the event"
    if (exposure := found.column_with_role("exposure")) is not None:
        text += f", over the time in '{exposure}'"
    if "clusters" in found.counts:
        text += ". Every interval and test allows for the clusters"
    table = found.counts.rename(index=str).reset_index().rename(columns=str.capitalize)
    return Section("Patients", f"{text}.", table=table.rename(columns={"Mean": "Mean outcome"}))


def _columns(found: Findings) -> Section:
    """Markers come last, those with most gaps first, since a long table is cut short."""
    roles = found.columns["role"]
    markers = found.predictive.reindex(roles.index)
    unit, tested = markers["unit"].fillna(""), roles == "marker"
    table = pd.DataFrame(
        {
            "Column": roles.index.map(str),
            "Role": roles,
            "Read as": np.select([unit == "", unit.str.contains(" vs ")], ["", "labels"], "ranks"),
            "Gaps": markers["n_missing"].astype(object),
        }
    )
    gaps = markers["n_missing"].fillna(0).to_numpy(dtype=int)
    text = (
        f"{counted(int(tested.sum()), 'marker')} of {counted(len(roles), 'column')}, with "
        f"{counted(int(gaps.sum()), 'gap')}. A gap is filled without a look at arm or outcome. "
        "Numbers and ordered labels enter by their ranks, as normal scores with an SD of 1."
    )
    return Section("Columns", text, table=table.iloc[np.lexsort((-gaps, tested))])


def _marker_section(title: str, text: str, markers: pd.DataFrame, figure: Picture) -> Section:
    top = strongest(markers)
    through = np.where(top["via"] == "marker", "", ", through " + top["via"])
    reading = (top["direction"] + "; " + top["note"]).str.strip("; ")
    table = pd.DataFrame(
        {
            "Marker": with_units(top),
            "Estimate (95% CI)": intervals(top[ENDS]),
            "p": p_cells(top["p_value"]),
            "q": p_cells(top["q_value"]),
            "Selected": np.where(
                top["selected"],
                "Yes" + through + " – " + reading,
                ("No – " + top["note"]).str.rstrip(" –"),
            ),
        }
    )
    if PER_UNIT_ENDS[0] in top and (scored := top["unit"].str.startswith("per SD")).any():
        per_unit = np.where(scored, intervals(top[list(PER_UNIT_ENDS)]), "")
        table.insert(2, "Per own unit or level", per_unit)
    if "conditional_p_value" in top and top["selected"].sum() > 1:
        table.insert(table.shape[1] - 1, "p given others", p_cells(top["conditional_p_value"]))
        text += " A small p given the other selected markers shows that one adds to them."
    if len(top) < (tested := (markers["scale"] != "").sum()):
        text += f" These are the strongest {len(top)} of {tested:,}, so their estimates flatter."
    text += (
        " The q-value allows for the number of markers; p and the intervals do not. A marker of "
        "several labels shows one contrast, and its p is for all."
    )
    if (top["selected"] & (through != "")).any():
        text += " One selected through a feature owes its q to that feature's test."
    return Section(title, text, figure, table)


def _subgroups(found: Findings) -> list[Section]:
    parts, effect = found.subgroups, found.treatment_effect
    if not len(parts):
        return []
    table = pd.DataFrame(
        {
            "Subgroup": parts["subgroup"],
            "Patients": parts["patients"],
            f"{effect['scale'].capitalize()} (95% CI)": intervals(parts[ENDS]),
            "Before correction": parts["uncorrected"],
            # On a linear scale this is the same column again, and shows once.
            f"{effect['absolute_scale'].capitalize()} (95% CI)": intervals(
                parts[list(ABSOLUTE_ENDS)]
            ),
        }
    )
    text = "The treatment effect on either side of each finding, corrected for selection."
    return [Section("Subgroups that were found", text, biomarker_plots.subgroups(found), table)]


def _features(features: pd.DataFrame) -> list[Section]:
    table = pd.DataFrame(
        {
            "Feature": features.index,
            "Markers": features["description"],
            "Patients": features["share"].map("{:.0%}".format),
            "Predictive q": p_cells(features["predictive_q_value"]),
            "Prognostic q": p_cells(features["prognostic_q_value"]),
        }
    )
    if "kind" in features:
        table["Patients"] = table["Patients"].mask(features["kind"] == "graded", "all, by degrees")
    text = "Markers that move together, learned blind to arm and outcome."
    return [Section("Features", text, table=table)] if len(table) else []


def _checks(found: Findings) -> list[Section]:
    tests = [f"Test of {name}: {p_text(p)}." for name, p in found.assumptions.items()]
    balance = found.balance.sort_values("p_value").head(_LEAST_BALANCED)
    table = pd.DataFrame(
        {
            "Marker": balance.index.map(str),
            "Standardised difference": balance["standardised_difference"].round(2),
            "p": p_cells(balance["p_value"]),
        }
    )
    if (balance["flag"] != "").any():
        table["Doubt"] = balance["flag"]
    text = "The markers that differ most between the arms. Some always do, by chance."
    doubt = " A small p-value casts doubt on the assumption."
    assumptions = [Section("Assumptions", " ".join(tests) + doubt)] if tests else []
    return [*assumptions, Section("Balance", text, table=table)] if len(table) else assumptions
