"""The report of a search for biomarkers."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from latentia.biomarkers.result import Findings, interval, p_text
from latentia.output.drawing import COLOURS, label, panels
from latentia.output.page import Report, Section

_SHOWN = 12
_ABSOLUTE = ("absolute", "absolute_low", "absolute_high")


def biomarker_report(found: Findings) -> Report:
    effect = found.treatment_effect
    text = (
        f"The outcome '{found.response.column}' was read as {found.response.kind}. Overall "
        f"{effect['absolute_scale']}: {interval(effect, _ABSOLUTE)}."
    )
    sections = [
        Section("What was read", text, table=found.counts.round(3).reset_index()),
        _marker_section(
            "Predictive markers",
            found.predictive,
            f"Does the treatment's {effect['scale']} change with the marker? A marker that only "
            "correlates with the cause counts too, and another scale can give another answer. One "
            "selected through a feature may have an interval that covers no effect.",
        ),
    ]
    if len(subgroups := found.subgroups):
        rows = [row for _, row in subgroups.iterrows()]
        table = pd.DataFrame(
            {
                "Subgroup": subgroups["subgroup"],
                "Patients": subgroups["patients"],
                effect["scale"].capitalize(): list(map(interval, rows)),
                "Uncorrected": subgroups["uncorrected"].map("{:.3g}".format),
                effect["absolute_scale"].capitalize(): [interval(row, _ABSOLUTE) for row in rows],
            }
        )
        text = "The treatment effect on either side of each finding, corrected for selection."
        sections.append(Section("Subgroups", text, table=table))
    text = "Is the marker linked to the outcome under control treatment?"
    sections.append(_marker_section("Prognostic markers", found.prognostic, text))
    if len(features := found.features):
        table = pd.DataFrame(
            {
                "Feature": features.index,
                "Markers": features["description"],
                "Patients": features["share"].map("{:.0%}".format),
                "Predictive q": features["predictive_q_value"].map(_number),
                "Prognostic q": features["prognostic_q_value"].map(_number),
            }
        )
        sections.append(
            Section(
                "Features", "Learned from the markers alone, blind to arm and outcome.", table=table
            )
        )
    checks = [f"Test of {name}: {p_text(p)}." for name, p in found.assumptions.items()]
    balance = found.balance.sort_values("p_value").head(_SHOWN // 2)
    balance = balance.assign(**{name: balance[name].map(_number) for name in balance.columns[:2]})
    text = " ".join(
        [
            *checks,
            "Below, the markers that differ most between the arms. Some always do, by chance.",
        ]
    )
    sections.append(Section("Checks", text, table=balance.reset_index()))
    names = (
        found.columns.index.astype(str)
        .to_series()
        .groupby(found.columns["role"].to_numpy(), sort=False)
    )
    sections.append(
        Section(
            "Columns", table=names.agg(", ".join).rename_axis("Role").reset_index(name="Columns")
        )
    )
    return Report("Prognostic and predictive biomarkers", found.finding(), sections)


def _number(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:.2g}"


def _marker_section(title: str, markers: pd.DataFrame, text: str) -> Section:
    top = markers.head(max(_SHOWN, markers["selected"].sum()))
    table = pd.DataFrame(
        {
            "Marker": top.index,
            "Selected": np.where(top["selected"], "yes, via " + top["via"], "no"),
            "Estimate": [interval(row) for _, row in top.iterrows()],
            "Unit": top["unit"],
            "p": top["p_value"].map(_number),
            "q": top["q_value"].map(_number),
            "Reading": top["note"].where(
                top["note"] != "", top["direction"].where(top["selected"], "")
            ),
        }
    )
    text += f" These are the strongest {len(top)} of {len(markers):,}, so their estimates flatter."
    drawn = top.dropna(subset="estimate").head(2 * _SHOWN)
    return Section(title, text, forest(drawn) if len(drawn) else None, table)


def forest(markers: pd.DataFrame) -> Figure:
    figure, axis = panels(height=1.2 + 0.24 * len(markers))
    scale, places = markers["scale"].iloc[0], np.arange(len(markers))
    for selected, colour, face in ((True, COLOURS[0], COLOURS[0]), (False, "grey", "white")):
        rows = (markers["selected"] == selected).to_numpy()
        part = markers[rows]
        axis.hlines(places[rows], part["ci_low"], part["ci_high"], colour)
        name = "selected" if selected else "not selected"
        axis.plot(
            part["estimate"], places[rows], "o", color=colour, markerfacecolor=face, label=name
        )
    if ratio := "ratio" in scale:
        axis.set_xscale("log")
        wide = markers["ci_high"].max() / markers["ci_low"].min() > 300
        axis.xaxis.set_major_locator(LogLocator(subs=(1,) if wide else (1, 2, 5)))
        axis.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axis.xaxis.set_minor_formatter(NullFormatter())
    axis.axvline(float(ratio), color="black", linewidth=0.8)
    axis.set_yticks(places, list(map(label, markers.index)))
    axis.set(xlabel=f"{scale.capitalize()}, with 95% interval", ylim=(len(markers) - 0.5, -0.5))
    figure.legend(loc="outside right upper", frameon=False)
    return figure
