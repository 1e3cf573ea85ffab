"""Plots of a factor regression."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from latentia.contracts import Array
from latentia.factors.result import FactorFit
from latentia.output.drawing import COLOURS, MARKERS, label, panels

_MOST_IN_LEGEND = 14
_MOST_STRIPS = 900


def batches(fit: FactorFit) -> Figure:
    """The samples on the fitted mean's leading components, with and without the batch shifts."""
    model, design, used = fit.model, fit.design, fit.model.scale > 0
    member = design.batch[:, None] == np.arange(len(fit.batches))
    terms = np.hstack([fit.scores, design.covariates, member])
    shifts = model.means - model.batch_shares @ model.means
    effects = np.vstack([model.coef, shifts])[:, used] / model.scale[used]
    weights = np.vstack([model.loadings[:, used], effects])
    figure, axes = panels(2, 3.8)
    for axis, title, count in zip(axes, ("Before", "After"), (None, -len(shifts)), strict=True):
        points = _leading_pair(terms[:, :count], weights[:count])
        for index, name in enumerate(fit.batches):
            axis.scatter(
                *points[member[:, index]].T,
                s=14,
                alpha=0.7,
                linewidths=0,
                color=COLOURS[index % len(COLOURS)],
                marker=MARKERS[index % len(MARKERS)],
                label=label(name) if count is None else None,
            )
        axis.set(title=f"{title} correction", xlabel="Component 1", ylabel="Component 2")
    if len(fit.batches) <= _MOST_IN_LEGEND:
        figure.legend(loc="outside right upper", frameon=False)
    return figure


def _leading_pair(terms: Array, weights: Array) -> Array:
    """Two principal components of terms · weights, without forming that product."""
    basis, triangle = np.linalg.qr(terms - terms.mean(axis=0))
    values, vectors = np.linalg.eigh(triangle @ (weights @ weights.T) @ triangle.T)
    points = (basis @ vectors * np.sqrt(np.maximum(values, 0)))[:, :-3:-1]
    return np.pad(points, ((0, 0), (0, 2 - points.shape[1])))


def loadings(fit: FactorFit) -> Figure:
    """A heat map, with the variables grouped by their strongest factor."""
    values = fit.model.loadings
    size = np.abs(values)
    values = values[:, np.lexsort((-size.max(axis=0), size.argmax(axis=0)))]
    count, p = values.shape
    # A strip of several variables shows the largest, so that sparse factors stay visible.
    starts = np.arange(0, p, -(-p // _MOST_STRIPS))
    high, low = np.maximum.reduceat(values, starts, 1), np.minimum.reduceat(values, starts, 1)
    figure, axis = panels(height=min(1.8 + 0.16 * count, 6))
    image = axis.imshow(
        np.where(high > -low, high, low),
        cmap="RdBu_r",
        vmin=-size.max(),
        vmax=size.max(),
        aspect="auto",
        interpolation="nearest",
        extent=(0, p, count + 0.5, 0.5),
    )
    axis.set(xlabel="Variables, grouped by their strongest factor", ylabel="Factor")
    axis.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    figure.colorbar(image, label="Standardised loading")
    return figure


def variance_explained(fit: FactorFit) -> Figure:
    figure, axis = panels(height=2.4)
    axis.bar(np.arange(len(fit.factors)) + 1, fit.variance_explained, color=COLOURS[0])
    axis.set(xlabel="Factor", ylabel="Variance explained", xlim=(0.4, len(fit.factors) + 0.6))
    axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axis.yaxis.set_major_formatter(PercentFormatter(1))
    return figure


def objective(fit: FactorFit) -> Figure:
    figure, axis = panels(height=2.4)
    axis.plot(np.arange(len(fit.objective)) + 1, fit.objective, ".-", color=COLOURS[0])
    axis.set(xlabel="Iteration", ylabel="Objective")
    axis.ticklabel_format(useOffset=False)
    axis.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return figure
