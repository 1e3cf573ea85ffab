"""Plots of an imputation."""

from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.ticker import PercentFormatter

from latentia.contracts import Array
from latentia.encoding.columns import Column
from latentia.imputation.result import Imputation
from latentia.report.drawing import (
    COLOURS,
    GREY,
    Picture,
    in_margin,
    label,
    message,
    panels,
    picked,
)

_MOST_COLUMNS, _MOST_PATTERNS, _MOST_PANELS, _MOST_LABELS = 30, 15, 9, 8


def _gappiest(fit: Imputation, columns: Any, most: int) -> Array:
    gaps = fit.errors["gaps"].to_numpy()
    default = np.argsort(-gaps, kind="stable")[: min(most, (gaps > 0).sum() or most)]
    return picked(fit.coding.names, columns, default)


def errors(fit: Imputation, columns: Any = None) -> Picture:
    shown = fit.errors.iloc[_gappiest(fit, columns, _MOST_COLUMNS)]
    figure, (axis,) = panels(height=1.1 + 0.26 * len(shown))
    places = np.arange(len(shown))
    colours = np.where(shown.index.isin(fit.unpredicted), GREY, COLOURS[0])
    axis.barh(places, shown["relative_error"].fillna(0), color=colours)
    axis.axvline(1, color="black", lw=1)
    axis.set_yticks(places, map(label, shown.index))
    axis.set(xlabel="Error on held-out cells, over that of the mean or mode")
    axis.set_ylim(len(shown) - 0.5, -0.5)
    axis.xaxis.set_major_formatter(PercentFormatter(1))
    in_margin(axis, places, [f"{count:,} gaps" for count in shown["gaps"]])
    return figure


def gaps(fit: Imputation, columns: Any = None) -> Picture:
    """The commonest patterns of gaps."""
    shown = _gappiest(fit, columns, _MOST_COLUMNS)
    if not (missing := np.isnan(fit.fitted_cases.values[:, shown])).any():
        return message("There are no gaps.")
    packed = np.ascontiguousarray(np.packbits(missing, axis=1))
    _, first, counts = np.unique(packed.view(f"V{packed.shape[1]}"), True, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:_MOST_PATTERNS]
    figure, (axis,) = panels(height=1.9 + 0.24 * len(order))
    colours = ListedColormap(["#e8edf2", COLOURS[1]])
    axis.pcolormesh(missing[first[order]], cmap=colours, vmin=0, vmax=1, edgecolors="white")
    names = [label(name, 20) for name in fit.coding.names[shown]]
    axis.set_xticks(np.arange(len(shown)) + 0.5, names, rotation=45, ha="right")
    axis.set_yticks(np.arange(len(order)) + 0.5, [f"{count:,}" for count in counts[order]])
    axis.set(ylabel="Rows with this pattern", ylim=(len(order), 0))
    return figure


def filled(fit: Imputation, columns: Any = None) -> Picture:
    """Each column's observed values beside its fills."""
    values, shown = fit.fitted_cases.values, _gappiest(fit, columns, _MOST_PANELS)
    figure, axes = _grid(len(shown))
    for axis, j in zip(axes, shown, strict=False):
        column, fills = fit.coding.columns[j], fit.fitted_fills[np.isnan(values[:, j]), j]
        parts = [each[~np.isnan(each)] for each in (values[:, j], fills)]
        edges = _edges(column, parts[0])
        for part, name, colour in zip(parts, ("Observed", "Filled"), COLOURS, strict=False):
            shares = np.histogram(part, edges)[0] / max(len(part), 1)
            axis.stairs(shares, edges, fill=True, color=colour, alpha=0.55, label=name)
        if column.levels is not None:
            codes = range(len(edges) - 1)
            axis.set_xticks(codes, [label(column.label(k), 10) for k in codes], rotation=30)
        axis.yaxis.set_major_formatter(PercentFormatter(1, 0))
        axis.set_title(label(column.name), fontsize=10)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    return figure


def _edges(column: Column, observed: Array) -> Array:
    if column.levels is not None:
        return np.arange(min(len(column.levels), _MOST_LABELS) + 1) - 0.5
    return np.linspace(observed.min(), observed.max(), min(len(np.unique(observed)), 20) + 1)


def held_out(fit: Imputation, columns: Any = None) -> Picture:
    """Cells that were hidden: the fill against the true value."""
    shown = [
        j for j in _gappiest(fit, columns, _MOST_COLUMNS) if fit.coding.columns[j].levels is None
    ]
    if not (shown := shown[:_MOST_PANELS]):
        return message("None of these columns holds numbers.")
    figure, axes = _grid(len(shown))
    for axis, j in zip(axes, shown, strict=False):
        _, truth, fills = fit.held_out[fit.held_out[:, 0] == j].T
        axis.plot(truth, fills, ".", color=COLOURS[0], alpha=0.6)
        axis.plot(*[np.sort(truth)] * 2, color=GREY, lw=1)
        axis.set_title(label(fit.coding.names[j]), fontsize=10)
    figure.supxlabel("Observed, and hidden from the fit", fontsize=10)
    figure.supylabel("Filled", fontsize=10)
    return figure


def _grid(count: int) -> tuple[Picture, list[Any]]:
    rows = -(-count // 3)
    figure, axes = panels(min(count, 3), 0.8 + 2.1 * rows, rows)
    for axis in axes[count:]:
        axis.set_visible(False)
    return figure, axes


PLOTS = {"errors": errors, "gaps": gaps, "filled": filled, "held_out": held_out}
