"""The forest plot of a trial's prespecified subgroups."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import InputError
from latentia.report.charts import drawable, effect_axis
from latentia.report.drawing import (
    COLOURS,
    GREY,
    Picture,
    in_margin,
    intervals,
    label,
    message,
    panels,
)
from latentia.report.page import p_cells
from latentia.trials.effects import ENDS
from latentia.trials.prespecified import SHRUNKEN_ENDS
from latentia.trials.result import Findings

_BETWEEN_FACTORS = 0.5


def forest_plot(found: Findings) -> Picture:
    """The effect in all patients, then each subgroup's own and shrunken effect."""
    if found.prespecified is None:
        raise InputError("An earlier latentia made this fit, without subgroups. Refit it.")
    effect, parts, arms = found.treatment_effect, found.prespecified, found.arms
    overall = pd.DataFrame([effect[list(ENDS)].tolist()], columns=ENDS)
    if not drawable(overall, found.is_ratio).any():
        return message("There is no finite estimate to show.")
    first = ~parts["source"].duplicated().to_numpy()
    places = np.arange(1, len(parts) + 1) + _BETWEEN_FACTORS * first.cumsum()
    bottom = places.max(initial=0) + 0.7
    figure, (axis,) = panels(height=1.5 + 0.33 * (bottom + 1))
    axis.axvline(float(found.is_ratio), color="black", linewidth=0.8)
    axis.axvline(effect["estimate"], color=GREY, linewidth=0.8, linestyle=":")
    _draw(axis, overall, np.zeros(1), found.is_ratio, color="black", marker="D", label="Overall")
    if len(parts):
        own = {"color": COLOURS[0], "marker": "s", "label": "Subgroup alone"}
        shrunken = {"color": COLOURS[1], "marker": "o", "label": "Shrunk toward the overall effect"}
        _draw(axis, parts[list(ENDS)], places - 0.16, found.is_ratio, **own)
        _draw(axis, parts[list(SHRUNKEN_ENDS)], places + 0.16, found.is_ratio, **shrunken)
    effect_axis(axis, f"{effect['scale']}, {arms.treated} against {arms.control}", found.is_ratio)

    names = ["All patients", *parts["subgroup"]]
    counts = [found.counts["patients"].sum(), *parts["patients"]]
    ticks = [
        f"{label(name, 36)}  (n = {count:,})" for name, count in zip(names, counts, strict=True)
    ]
    axis.set_yticks([0, *places], ticks)
    axis.set_ylim(bottom, -1.3)
    in_margin(
        axis,
        [-1, 0, *places],
        ["Estimate (95% CI)", *intervals(overall), *intervals(parts[list(ENDS)])],
    )
    if len(parts):
        p_values = p_cells(parts["interaction_p"][first])
        in_margin(axis, [-1, *places[first]], ["Interaction p", *p_values], offset=130)
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9)
    return figure


def _draw(axis: Any, ends: pd.DataFrame, places: Any, ratio: bool, **style: Any) -> None:
    rows = drawable(ends, ratio)
    middle, low, high = ends.to_numpy(dtype=float)[rows].T
    axis.hlines(places[rows], low, high, style["color"])
    axis.plot(middle, places[rows], linestyle="none", markersize=5, **style)
