"""Plots of a feature model."""

import re
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, Cells
from latentia.encoding.columns import Column
from latentia.glfm import chains
from latentia.glfm.result import FeatureFit, pattern_name
from latentia.numerics.survival import kaplan_meier
from latentia.report.chains import trace_plot
from latentia.report.charts import MOST_NAMED, grouped, heat_map
from latentia.report.drawing import COLOURS, Picture, label, message, number, panels, picked

_PATTERNS, _PANELS, _ACROSS, _LEVELS = 8, 9, 3, 6


def as_sets(text: str) -> str:
    """ "0110 vs 0000" as "{2,3} vs {}", which stays short however many features there are."""

    def held(pattern: re.Match[str]) -> str:
        return "{" + ",".join(str(k) for k, on in enumerate(pattern[0], 1) if on == "1") + "}"

    return re.sub("[01]+", held, text)


def named_weights(fit: FeatureFit) -> pd.DataFrame:
    """A column of two labels is named with the one that a positive weight makes likelier."""
    columns = map(fit.schema.column, fit.schema.names)
    pairs = {c.name: c.label(1) for c in columns if c.levels is not None and len(c.levels) == 2}
    return fit.mean_weights().rename(columns={name: f"{name}[{to}]" for name, to in pairs.items()})


def weights(fit: FeatureFit, columns: Any = None) -> Picture:
    """By default, of the columns that the features move most."""
    if not len(fit.names):
        return message("No features were found.")
    table = named_weights(fit).T
    top = np.argsort(-table.abs().to_numpy().max(axis=1), kind="stable")[:MOST_NAMED]
    rows = picked(table.index, columns, top[grouped(table.to_numpy()[top])])
    figure = heat_map(table.iloc[rows], "Feature", "Weight")
    if len(rows) < len(table):
        figure.axes[0].set_title(f"{len(rows)} of {len(table):,} columns", fontsize=10)
    return figure


def distributions(fit: FeatureFit, columns: Any = None) -> Picture:
    """The observed values among the rows of some common patterns. Gaps are left out."""
    schema, latent = fit.schema, fit.schema.latent_columns()
    size = np.abs(fit.mean_weights().to_numpy()).max(axis=0, initial=0)
    names = pd.Index(latent["column"].iloc[np.argsort(-size, kind="stable")].unique())
    names = names[picked(names, columns, range(min(len(names), _PANELS)))]
    own = np.array(list(map(pattern_name, fit.features.membership > 0.5)))
    patterns = fit.patterns()
    # Each feature's commonest pattern goes first, so that a rarer feature is seen too.
    firsts = [patterns.index[0], *patterns[fit.names].idxmax()]
    shown = list(dict.fromkeys([*firsts, *patterns.index]))[:_PATTERNS]
    counts = patterns["count"][patterns.index.isin(shown)]
    groups = [own == pattern for pattern in counts.index]
    ticks = [f"{label(as_sets(p) or '{}', 16)} ({n:,})" for p, n in counts.items()]
    rows, across = -(-len(names) // _ACROSS), min(len(names), _ACROSS)
    figure, axes = panels(across, 0.4 + rows * (1.1 + 0.19 * len(groups)), rows, sharey=True)
    blocks = schema.read(fit.table)
    for axis, name in zip(axes, names, strict=False):
        b, j = schema.find(name)
        _distribution(axis, schema.column(name), Cells(*(p[:, j] for p in blocks[b])), groups)
        axis.set_title(label(name, 26), fontsize=10)
    for axis in axes[len(names) :]:
        axis.set_visible(False)
    axes[0].set_yticks(range(len(groups)), ticks)
    axes[0].set_ylim(len(groups) - 0.5, -0.5)
    figure.supylabel("Features held (rows)", fontsize=10)
    return figure


def _distribution(axis: Any, column: Column, cells: Cells, groups: list[Array]) -> None:
    values, seen = cells.values, ~np.isnan(cells.values)
    groups = [rows & seen for rows in groups]
    if column.likelihood.censoring:
        times = np.unique(np.quantile(values[seen], [0.2, 0.4, 0.6, 0.8], method="lower"))
        shares = [_event_free(values[rows], cells.censored[rows], times) for rows in groups]
        _share_grid(axis, np.array(shares), list(map(number, times)))
        axis.set_xlabel("Without an event, at each time", fontsize=8)
    elif column.levels is not None:
        pools = _pooled(column)
        counts = np.array([[np.isin(values[g], p).sum() for p in pools.values()] for g in groups])
        totals = counts.sum(axis=1, keepdims=True)
        _share_grid(axis, counts / np.where(totals, totals, np.nan), list(pools))
    else:
        places = [k for k, rows in enumerate(groups) if rows.any()]
        ends = [np.percentile(values[groups[k]], [5, 25, 50, 75, 95]) for k in places]
        low, first, median, third, high = np.reshape(ends, (-1, 5)).T
        axis.hlines(places, low, high, COLOURS[0], linewidth=1)
        axis.hlines(places, first, third, COLOURS[4], linewidth=7)
        axis.plot(median, places, "|", color="black", markersize=9)
        axis.locator_params("x", nbins=4, integer=column.likelihood.discrete)


def _event_free(times: Array, censored: Array, at: Array) -> Array:
    """NaN past the end of the group's follow-up."""
    steps, free = kaplan_meier(times, censored)
    unknown = (at > times.max(initial=-1)) & (free[-1] > 0)
    return np.where(unknown, np.nan, free[steps.searchsorted(at, "right") - 1])


def _pooled(column: Column) -> dict[str, Array]:
    """A few groups of codes: runs of ordered labels, or the commonest labels and the rest."""
    codes = np.arange(len(column.levels if column.levels is not None else ()))
    if len(codes) <= _LEVELS or column.likelihood.labels == "ordered":
        runs = np.array_split(codes, min(len(codes), _LEVELS))
        return {"–".join(map(column.label, np.unique(run[[0, -1]]))): run for run in runs}
    common, rest = np.split(codes, [_LEVELS - 1])
    return {column.label(c): np.array([c]) for c in common} | {f"{len(rest)} others": rest}


def _share_grid(axis: Any, shares: Array, names: list[str]) -> None:
    axis.imshow(shares, cmap="Blues", clim=(0, 1.2), aspect="auto", interpolation="nearest")
    for (row, place), share in np.ndenumerate(shares):
        text, colour = "" if np.isnan(share) else f"{share:.0%}", "wk"[int(not share > 0.7)]
        axis.text(place, row, text, color=colour, ha="center", va="center", size=8, in_layout=False)
    crowded = len(names) * max(map(len, names)) > 28
    tilt = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_xticks(range(len(names)), [label(name, 16) for name in names], size=8, **tilt)


def traces(fit: FeatureFit) -> Picture:
    return trace_plot(chains.traces(fit.chains))


PLOTS = {"weights": weights, "distributions": distributions, "traces": traces}
