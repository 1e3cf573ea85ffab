"""Show whether a sampler's chains agree."""

from matplotlib.figure import Figure

from latentia.contracts import Array
from latentia.output.drawing import COLOURS, panels
from latentia.output.page import Section
from latentia.sampling.convergence import MOST_R_HAT, diagnose

_MOST_PANELS = 4


def trace_plot(traces: dict[str, Array]) -> Figure:
    figure, _ = panels(min(len(traces), _MOST_PANELS), 2.4)
    for axis, (name, chains) in zip(figure.axes, traces.items(), strict=False):
        axis.set_prop_cycle(color=COLOURS)
        axis.plot(chains.T, linewidth=0.7)
        axis.set_title(name, fontsize=10)
        axis.set_xlabel("Draw")
    return figure


def convergence_section(traces: dict[str, Array]) -> Section:
    table = diagnose(traces).map("{:.3g}".format).replace("nan", "–").reset_index(names="Quantity")
    text = f"Each colour is a chain. They should overlap, with R-hat below {MOST_R_HAT}."
    return Section("Convergence", text, trace_plot(traces), table)
