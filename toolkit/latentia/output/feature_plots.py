"""Plots of a feature model."""

import numpy as np
from matplotlib.figure import Figure

from latentia.features.result import FeatureFit
from latentia.output.drawing import label, panels

_MOST_COLUMNS = 60


def weights(fit: FeatureFit) -> Figure:
    """A heat map of the columns that the features move most, grouped by feature."""
    table = fit.mean_weights()
    size = table.abs().to_numpy()
    shown = np.argsort(-size.max(axis=0), kind="stable")[:_MOST_COLUMNS]
    table = table.iloc[:, shown[np.argsort(size.argmax(axis=0)[shown], kind="stable")]]
    figure, axis = panels(height=min(2.4 + 0.22 * len(table), 11))
    image = axis.imshow(table, cmap="RdBu_r", vmin=-size.max(), vmax=size.max(), aspect="auto")
    axis.set_xticks(range(table.shape[1]), list(map(label, table.columns)), rotation=90, fontsize=8)
    axis.set_yticks(range(len(table)), table.index, fontsize=8)
    figure.colorbar(image, label="Weight")
    return figure
