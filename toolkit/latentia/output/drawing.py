"""What all plots share."""

from typing import Any

from matplotlib.figure import Figure

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
MARKERS = "os^Dv"


def panels(columns: int = 1, height: float = 3.4, rows: int = 1) -> tuple[Figure, Any]:
    """A figure that pyplot does not track, so that it needs no screen and no closing."""
    figure = Figure(figsize=(9, height), layout="constrained")
    axes = figure.subplots(rows, columns)
    for axis in figure.axes:
        axis.spines[["top", "right"]].set_visible(False)
    return figure, axes


def label(value: object, most: int = 28) -> str:
    """A user's text, shortened, and never read as mathematics or as a hidden legend entry."""
    text = str(value)
    text = text if len(text) <= most else f"{text[: most - 1]}…"
    return (" " * text.startswith("_") + text).replace("$", r"\$")
