"""Show whether a sampler's chains agree."""

import numpy as np

from latentia.contracts import Array
from latentia.report.drawing import COLOURS, Picture, panels
from latentia.report.page import Section
from latentia.sampling.convergence import MOST_R_HAT, diagnose

_MOST_PANELS = 4
_TITLES = {"n_features": "Number of features", "alpha": "Concentration α"}


def _title(name: str) -> str:
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def trace_plot(traces: dict[str, Array]) -> Picture:
    """Of the quantities on which the chains agree least."""
    worst = diagnose(traces)["r_hat"].fillna(np.inf).nlargest(_MOST_PANELS).index
    figure, axes = panels(2, 2 * -(-len(worst) // 2), -(-len(worst) // 2), sharex=True)
    for axis, name in zip(axes, [name for name in traces if name in worst], strict=False):
        axis.set_prop_cycle(color=COLOURS)
        axis.plot(traces[name].T, linewidth=0.7)
        axis.set_title(_title(name), fontsize=10)
    for axis in axes[len(worst) :]:
        axis.set_visible(False)
    figure.supxlabel("Draw, after warm-up. Each line is a chain.", fontsize=10)
    return figure


def convergence_section(traces: dict[str, Array], title: str = "Convergence") -> Section:
    table = diagnose(traces).rename(index=_title).reset_index()
    table.columns = ["Quantity", "Mean", "Standard deviation", "R-hat", "Effective draws"]
    text = (
        f"The chains should overlap, with R-hat below {MOST_R_HAT}. Where they differ by enough "
        "to matter, a warning at the top says so."
    )
    return Section(title, text, trace_plot(traces), table)
