"""Plots of a factor regression, and of a choice among several."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.bfr.analysis.choice import Ranking
from latentia.bfr.result import FactorFit
from latentia.contracts import Array, InputError
from latentia.report.chains import trace_plot
from latentia.report.charts import MOST_NAMED, forest, grouped, heat_map, percent, whole_ticks
from latentia.report.drawing import COLOURS, MARKERS, Picture, label, message, panels, picked

_NO_FACTORS = "No factors were found."


def loadings(fit: FactorFit, columns: Any = None) -> Picture:
    return _by_variable(fit, fit.model.loadings, columns, "Standardised loading", False)


def inclusion(fit: FactorFit, columns: Any = None) -> Picture:
    return _by_variable(fit, fit.model.inclusion, columns, "Inclusion probability", True)


def _by_variable(fit: FactorFit, values: Array, columns: Any, name: str, shares: bool) -> Picture:
    if not len(fit.factors):
        return message(_NO_FACTORS)
    rows = picked(fit.columns, columns, grouped(fit.model.loadings.T))
    return heat_map(pd.DataFrame(values.T[rows], fit.columns[rows]), "Factor", name, shares)


def batches(fit: FactorFit) -> Picture:
    """The samples on the fitted mean's leading components, with and without the batch shifts."""
    model, design, used = fit.model, fit.design, fit.model.scale > 0
    member = design.batch[:, None] == np.arange(len(fit.batches))
    terms = np.hstack([fit.scores, design.covariates, member])
    shifts = model.means - model.batch_shares @ model.means
    effects = np.vstack([model.coef, shifts])[:, used] / model.scale[used]
    weights = np.vstack([model.loadings[:, used], effects])
    before, after = (_leading_pair(terms[:, :k], weights[:k]) for k in (None, -len(shifts)))
    # Past the colours that can be told apart, only the batches most clearly off centre get one.
    sizes = np.bincount(design.batch)  # a batch from `adapt` has no samples here
    offsets = np.hypot(*(before.T @ member[:, : len(sizes)])) / np.sqrt(sizes)
    named = np.sort(np.argsort(-offsets, kind="stable")[: len(COLOURS)])
    others = ~member[:, named].any(axis=1)
    figure, axes = panels(2, 3.8)
    size = np.clip(35 / len(member) ** (1 / 3), 2.5, 7)
    dots = {"linestyle": "", "markersize": size, "markeredgewidth": 0, "alpha": 0.75}
    for axis, title, points in zip(axes, ("Before", "After"), (before, after), strict=True):
        if others.any():
            name = f"{len(sizes) - len(named):,} more"
            axis.plot(*points[others].T, color="#c8c8c8", marker="o", label=name, **dots)
        for k, colour, marker in zip(named, COLOURS, MARKERS, strict=False):
            name = label(fit.batches[k], 18, 2)
            axis.plot(*points[member[:, k]].T, color=colour, marker=marker, label=name, **dots)
        axis.set(title=f"{title} correction", xlabel="Component 1", ylabel="Component 2")
    figure.legend(
        handles=axes[0].lines,
        title="Batch",
        loc="outside right upper",
        frameon=False,
        markerscale=7 / size,
    )
    return figure


def _leading_pair(terms: Array, weights: Array) -> Array:
    """Two principal components of terms · weights, without forming that product."""
    basis, triangle = np.linalg.qr(terms - terms.mean(axis=0))
    values, vectors = np.linalg.eigh(triangle @ (weights @ weights.T) @ triangle.T)
    points = (basis @ vectors * np.sqrt(np.maximum(values, 0)))[:, :-3:-1]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def variance_explained(fit: FactorFit) -> Picture:
    if not (count := len(fit.factors)):
        return message(_NO_FACTORS)
    figure, (axis,) = panels(height=2.4)
    axis.bar(np.arange(count) + 1, fit.variance_explained, color=COLOURS[0])
    axis.set(xlabel="Factor", ylabel="Variance explained", xlim=(0.4, count + 0.6))
    whole_ticks(axis)
    percent(axis.yaxis)
    return figure


def objective(fit: FactorFit) -> Picture:
    figure, (axis,) = panels(height=2.4)
    axis.plot(np.arange(len(fit.objective)) + 1, fit.objective, ".-", color=COLOURS[0])
    axis.set(xlabel="Iteration", ylabel="Objective")
    axis.yaxis.set_major_formatter("{x:,.10g}")
    whole_ticks(axis)
    return figure


def traces(fit: FactorFit) -> Picture:
    if fit.draws is None:
        raise InputError('Only a fit with method="gibbs" has traces. Plot its "objective".')
    return trace_plot(fit.draws.traces)


def candidates(ranking: Ranking) -> Picture:
    table = ranking.table.head(MOST_NAMED)
    names = [
        ", ".join(f"{key}={value}" for key, value in row.items())
        for row in table[list(ranking.best_params)].to_dict("records")
    ]
    gap, reach = 0 - table["behind"], 2 * table["behind_error"]
    return forest(
        pd.concat([gap, gap - reach, gap + reach], axis=1).set_axis(names),
        gap + reach >= 0,
        "held-out log density a sample, against the best",
        False,
        ("The best, or within two standard errors", "Worse"),
    )


PLOTS = {
    "loadings": loadings,
    "inclusion": inclusion,
    "batches": batches,
    "variance": variance_explained,
    "objective": objective,
    "traces": traces,
}
