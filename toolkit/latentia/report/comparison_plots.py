"""The plot of a comparison of subpopulations."""

from typing import Any

import numpy as np

from latentia.report.drawing import Picture, in_margin, label, message, number, panels, picked
from latentia.report.feature_plots import as_sets
from latentia.trials.compare import Differences

_COMPARISONS, _VARIABLES = 10, 25
_CLEAREST = 8  # −log10 q, beyond which the colour gets no darker


def effects(found: Differences, columns: Any = None) -> Picture:
    """Each variable has its own scale of effects, so the colour is the evidence, not the size."""
    if found.effect_size.isna().all(axis=None):
        return message("There are not two subpopulations large enough to compare.")
    q, names = found.q_value.to_numpy().T, found.p_value.columns
    evidence = np.nan_to_num(-np.log10(np.maximum(q, 1e-300)))
    # The outcome is never tested, and always shown.
    strength = np.where(np.isnan(q).all(axis=1), np.inf, evidence.max(axis=1))
    rows = picked(names, columns, np.argsort(-strength, kind="stable")[:_VARIABLES])
    pairs = np.sort(np.argsort(-evidence[rows].sum(axis=0), kind="stable")[:_COMPARISONS])
    cells = np.ix_(rows, pairs)
    size, clear = found.effect_size.to_numpy().T[cells], q[cells] <= found.fdr
    shade = np.nan_to_num(np.sign(size)) * evidence[cells]
    figure, (axis,) = panels(height=2.7 + 0.22 * len(rows))
    image = axis.imshow(
        shade, cmap="RdBu_r", clim=(-_CLEAREST, _CLEAREST), aspect="auto", interpolation="nearest"
    )
    style = {"ha": "center", "va": "center", "size": 7.5, "in_layout": False}
    for (row, pair), value in np.ndenumerate(size):
        text = number(round(value, 2) + 0)
        colour = "white" if abs(shade[row, pair]) > 0.6 * _CLEAREST else "black"
        axis.text(pair, row, text + "*" * int(clear[row, pair]), color=colour, **style)
    scales = [kind.replace("difference in the share", "Δ share") for kind in found.effect_kind]
    in_margin(axis, range(len(rows)), [label(scales[row], 28) for row in rows])
    axis.set_yticks(range(len(rows)), [label(name, 24) for name in names[rows]])
    titles = [label(as_sets(name)) for name in found.p_value.index[pairs]]
    axis.set_xticks(range(len(pairs)), titles, rotation=35, ha="right", rotation_mode="anchor")
    axis.set_xlabel("Groups, by the features that they hold")
    shown = f"{len(rows)} of {len(q):,} variables, {len(pairs)} of {q.shape[1]:,} comparisons"
    axis.set_title(f"Effect sizes: {shown}. * q ≤ {found.fdr:g}", fontsize=10)
    bar = figure.colorbar(image, location="bottom", aspect=50, shrink=0.8, pad=0.02, extend="both")
    bar.set_ticks([-8, -4, 0, 4, 8], labels=["1e-8", "1e-4", "1", "1e-4", "1e-8"], size=8)
    bar.set_label("First group lower  ←  q  →  first group higher", size=9)
    return figure
