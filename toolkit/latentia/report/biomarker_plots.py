"""Plots of a search for biomarkers."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from scipy.stats import t as student

from latentia.contracts import Array
from latentia.encoding.columns import numbers_in
from latentia.encoding.trial import read_outcome
from latentia.report.benefit_report import benefit_plot
from latentia.report.charts import forest, percent, survival_curves
from latentia.report.drawing import COLOURS, MARKERS, Picture, in_margin, label, panels, picked
from latentia.report.forest_plot import forest_plot
from latentia.trials.result import Findings

ENDS = ["estimate", "ci_low", "ci_high"]
_EVERYONE = "All patients"
_LEAST_SHOWN, _MOST_SHOWN = 12, 30


def strongest(markers: pd.DataFrame) -> pd.DataFrame:
    """All that were selected, and the next best if those are few."""
    return markers[markers["scale"] != ""].head(max(_LEAST_SHOWN, markers["selected"].sum()))


def with_units(markers: pd.DataFrame) -> list[str]:
    units = markers["unit"].str.removesuffix(" of normal scores")
    return [f"{name} ({unit or 'not tested'})" for name, unit in units.items()]


def predictive(found: Findings, columns: Any = None) -> Picture:
    return _markers(found, found.predictive, columns)


def prognostic(found: Findings, columns: Any = None) -> Picture:
    return _markers(found, found.prognostic, columns)


def _markers(found: Findings, markers: pd.DataFrame, columns: Any) -> Picture:
    default = range(min(len(strongest(markers)), _MOST_SHOWN))
    shown = markers.iloc[picked(markers.index, columns, default)]
    names, scale = with_units(shown), markers["scale"].iloc[0]
    return forest(shown[ENDS].set_axis(names), shown["selected"], scale, found.is_ratio)


def subgroups(found: Findings) -> Picture:
    """The treatment effect in everyone, and on either side of each finding."""
    effect, parts, arms = found.treatment_effect, found.subgroups, found.arms
    ends = pd.DataFrame([effect[ENDS].tolist(), *parts[ENDS].to_numpy().tolist()])
    return forest(
        ends.set_axis([_EVERYONE, *parts["subgroup"]]),
        ends.index == 0,
        f"{effect['scale']}, {arms.treated} against {arms.control}",
        found.is_ratio,
        ("Overall", "Subgroup, corrected for selection"),
    )


def outcome(found: Findings) -> Picture:
    """As observed in each arm: in everyone, and on either side of each finding."""
    how, arms = found.response, found.arms
    _, values, censored = read_outcome(
        found.table, how.column, how.event, how.event_value, how.kind
    )
    treated = ~found.table[arms.column].astype(object).isin([arms.control]).to_numpy()
    # An interval for one arm would take the rows of a cluster for independent.
    with_intervals = "clusters" not in found.counts
    by_arm = {str(arms.control): ~treated, str(arms.treated): treated}
    sides = {_EVERYONE: np.ones(len(values), dtype=bool)}
    if found.sides is not None:
        sides |= dict(zip(found.subgroups["subgroup"], found.sides, strict=True))
    groups = {
        name: {arm: rows & own for arm, own in by_arm.items()} for name, rows in sides.items()
    }
    name = label(how.column)
    if how.kind == "survival":
        return _curves(groups, values, censored, name, with_intervals)
    if how.kind == "binary":
        title = f"Share with {name} = {label(how.positive)}"
        return _means(groups, values, title, True, with_intervals)
    if (exposure := found.column_with_role("exposure")) is not None:
        values, name = values / numbers_in(found.table[exposure]), f"{name} per {label(exposure)}"
    return _means(groups, values, f"Each patient's {name}, and the mean", False, with_intervals)


def _curves(
    groups: dict[str, dict[str, Array]], times: Array, censored: Array, name: str, bands: bool
) -> Picture:
    rows = (len(groups) + 1) // 2
    figure, axes = panels(min(len(groups), 2), 1 + 2.7 * rows, rows)
    if len(axes) > 1:  # everyone has a row alone, so that each finding's two sides share one
        axes.pop(1).set_visible(False)
    for axis, (title, arms) in zip(axes, groups.items(), strict=True):
        survival_curves(axis, times, censored, arms, bands)
        axis.set_title(label(title, 48, 2), fontsize=10)
    figure.supxlabel(name, fontsize=10)
    figure.supylabel("Without an event" + ", with 95% band" * bands, fontsize=10)
    return figure


def _means(
    groups: dict[str, dict[str, Array]],
    values: Array,
    name: str,
    binary: bool,
    with_intervals: bool,
) -> Picture:
    figure, (axis,) = panels(height=1.3 + 0.55 * len(groups))
    jitter = np.random.default_rng(0).uniform(-0.1, 0.1, len(values))
    for place, arms in enumerate(groups.values()):
        for k, (arm, rows) in enumerate(arms.items()):
            height, own, colour = place + 0.4 * k - 0.2, values[rows], COLOURS[k]
            in_margin(axis, [height], [f"n = {len(own):,}"])
            if not binary:
                axis.plot(own, height + jitter[rows], ".", color=colour, alpha=0.3, ms=4, mew=0)
            if len(own) > 1:
                if with_intervals:
                    axis.plot(_mean_interval(own, binary), [height] * 2, color="black", lw=1.2)
                legend = None if place else label(arm)
                axis.plot(own.mean(), height, MARKERS[k], mfc=colour, mec="black", label=legend)
    axis.set_yticks(range(len(groups)), [label(title, 40, 2) for title in groups])
    axis.set(xlabel=name + ", with 95% interval" * with_intervals, ylim=(len(groups) - 0.5, -0.5))
    if binary:
        axis.set_xlim(-0.02, 1.02)
        percent(axis.xaxis)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    return figure


def _mean_interval(values: Array, binary: bool) -> Any:
    count = len(values)
    if binary:
        return binomtest(int(values.sum()), count).proportion_ci(method="wilson")
    reach = student.ppf(0.975, count - 1) * values.std(ddof=1) / count**0.5
    return values.mean() - reach, values.mean() + reach


PLOTS = {
    "predictive": predictive,
    "prognostic": prognostic,
    "forest": forest_plot,
    "benefit": benefit_plot,
    "subgroups": subgroups,
    "outcome": outcome,
}
