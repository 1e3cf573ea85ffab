"""The charts that several analyses use: heat map, forest plot and survival curves."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator, PercentFormatter

from latentia.contracts import Array
from latentia.contracts.errors import counted
from latentia.numerics.survival import kaplan_meier, survival_band
from latentia.report.drawing import (
    COLOURS,
    GREY,
    LINES,
    Picture,
    in_margin,
    intervals,
    label,
    message,
    panels,
)

MOST_NAMED = 60
_DARKEST = 3  # a label can have a far larger weight, which would wash out the rest
_MOST_STRIPS = 400  # fewer than the pixels, so that drawing drops none


def grouped(values: Array) -> Array:
    """An order of the rows: by their strongest column, and then by its value."""
    strongest = np.abs(values).argmax(axis=1)
    return np.lexsort((-values[np.arange(len(values)), strongest], strongest))


def heat_map(table: pd.DataFrame, across: str, quantity: str, shares: bool = False) -> Picture:
    """Variables × numbered factors or features. Too many variables go unnamed."""
    values, (count, width) = table.to_numpy(), table.shape
    step = -(-count // _MOST_STRIPS)
    starts = np.arange(0, count, step)
    high, low = np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)
    # The largest keeps a lone loading visible. Of probabilities, it would nearly always be 1.
    means = np.add.reduceat(values, starts) / np.diff(starts, append=count)[:, None]
    rule, strips = ("mean", means) if shares else ("largest", np.where(high > -low, high, low))
    largest = np.abs(values).max() or 1
    reach = min(largest, _DARKEST)
    figure, (axis,) = panels(height=1.3 + 0.17 * max(count, 5) if count <= MOST_NAMED else 5.4)
    image = axis.imshow(
        strips,
        cmap="Blues" if shares else "RdBu_r",
        clim=(0, 1) if shares else (-reach, reach),
        aspect="auto",
        interpolation="nearest",
        interpolation_stage="data",
        extent=(0.5, width + 0.5, count, 0),
    )
    if count <= MOST_NAMED:
        axis.set_yticks(np.arange(count) + 0.5, list(map(label, table.index)))
    else:
        pooled = f"\nA line shows the {rule} of {step}" * (step > 1)
        axis.set_ylabel(f"{count:,} variables, by their strongest {across.lower()}{pooled}")
    axis.set_xlabel(across)
    whole_ticks(axis)
    figure.colorbar(
        image, label=quantity, aspect=30, pad=0.02, extend="both" if largest > reach else "neither"
    )
    return figure


def whole_ticks(axis: Any) -> None:
    axis.xaxis.set_major_locator(MaxNLocator(16, integer=True, steps=[1, 2, 5], min_n_ticks=1))


def forest(
    ends: pd.DataFrame,
    marked: Any,
    scale: str,
    ratio: bool,
    meaning: tuple[str, str] = ("Selected", "Not selected"),
) -> Picture:
    """`ends` holds an estimate and its interval in each row. `meaning` says what is `marked`."""
    values = ends.to_numpy(dtype=float)
    drawn = drawable(ends, ratio)
    if not drawn.any():
        return message("There is no finite estimate to show.")
    names = [label(name, 40, 2) for name in ends.index]
    inches = 0.23 + 0.15 * np.array([name.count("\n") for name in names])
    places = inches.cumsum() - inches / 2
    figure, (axis,) = panels(height=1.2 + inches.sum())
    axis.axvline(float(ratio), color="black", linewidth=0.8)
    for kind, colour, face in ((0, COLOURS[0], COLOURS[0]), (1, GREY, "white")):
        if (rows := drawn & (np.asarray(marked) != kind)).any():
            middle, low, high = values[rows].T
            axis.hlines(places[rows], low, high, colour)
            axis.plot(middle, places[rows], "o", color=colour, mfc=face, label=meaning[kind])
    effect_axis(axis, scale, ratio)
    axis.set_yticks(places, names)
    axis.set_ylim(inches.sum(), 0)
    in_margin(axis, places, intervals(ends))
    figure.legend(loc="outside upper center", ncols=2, frameon=False, fontsize=9)
    return figure


def drawable(ends: pd.DataFrame, ratio: bool) -> Array:
    """The rows whose estimate and interval have a place on the axis."""
    values = ends.to_numpy(dtype=float)
    return (np.isfinite(values) & ((values > 0) | (not ratio))).all(axis=1)


def effect_axis(axis: Any, scale: str, ratio: bool) -> None:
    """The horizontal axis of a forest plot, once its intervals are drawn."""
    if ratio:
        axis.set_xscale("log")
        span = np.divide(*axis.get_xlim()[::-1])
        steps = LogLocator(subs=(1, 2, 5) if span < 300 else (1,))
        axis.xaxis.set_major_locator(MaxNLocator(6) if span < 6 else steps)
        axis.xaxis.set_major_formatter("{x:g}")
        axis.xaxis.set_minor_locator(NullLocator())
    axis.set_xlabel(label(f"{scale[:1].upper()}{scale[1:]}, with 95% interval", 72, 2))


def survival_curves(
    axis: Any, times: Array, censored: Array, groups: Mapping[str, Array], bands: bool = True
) -> None:
    """Kaplan–Meier curves of each group, with 95% bands, above the numbers still at risk."""
    end = np.nanmax(times) or 1
    ticks = [t for t in MaxNLocator(6, steps=[1, 2, 5]).tick_values(0, end) if 0 <= t <= end]
    for k, (name, rows) in enumerate(groups.items()):
        own, lost, colour = times[rows], censored[rows], COLOURS[k]
        text = f"{label(name, 20)}: {counted(int((~lost).sum()), 'event')} in {len(own):,}"
        steps, free = kaplan_meier(own, lost)
        axis.step(steps, free, where="post", color=colour, linestyle=LINES[k], label=text)
        if bands:
            axis.fill_between(steps, *survival_band(own, lost), step="post", fc=colour, alpha=0.15)
        marks = np.unique(own[lost])
        axis.plot(marks, free[steps.searchsorted(marks, "right") - 1], "|", color=colour, ms=4)
        for tick in ticks:
            at_risk, height = f"{(own >= tick).sum():,}", -0.1 * (k + 1)
            axis.text(tick, height, at_risk, color=colour, ha="center", size=8, in_layout=False)
    floor = -0.1 * len(groups) - 0.04
    axis.set(xticks=ticks, xlim=(-0.06 * end, 1.04 * end), ylim=(floor, 1.02))
    axis.set_yticks([0, 0.5, 1, floor / 2], ["0%", "50%", "100%", "At risk"])
    axis.axhline(0, color="#cccccc", linewidth=0.6)
    axis.legend(fontsize=8, framealpha=0.7, edgecolor="none", loc="best")


def percent(axis: Any) -> None:
    axis.set_major_formatter(PercentFormatter(1))
