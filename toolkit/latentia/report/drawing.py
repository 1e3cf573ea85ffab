"""What all plots share: the figure, its colours, and the treatment of users' names."""

import io
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from latentia.contracts import Array, InputError
from latentia.io.frames import names_in

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#000000")
"""Okabe and Ito's palette, which colour-blind readers can tell apart."""
MARKERS = "os^DvPX"
LINES = ("-", "--", ":", "-.")
GREY = "#767676"


class Picture(Figure):
    """pyplot does not track it, so it needs no screen and no closing. A notebook still shows it."""

    def _repr_png_(self) -> bytes:
        image = io.BytesIO()
        options: dict[str, Any] = {
            "metadata": {"Software": None},
            "pil_kwargs": {"compress_level": 3},
        }
        self.savefig(image, format="png", dpi=120, **options)
        return image.getvalue()


def panels(
    columns: int = 1, height: float = 3.4, rows: int = 1, **sharing: Any
) -> tuple[Picture, list[Any]]:
    figure = Picture(figsize=(9, height), layout="constrained")
    figure.subplots(rows, columns, **sharing)
    for axis in figure.axes:
        axis.spines[["top", "right"]].set_visible(False)
        axis.tick_params(labelsize=9)
    return figure, list(figure.axes)


def message(text: str) -> Picture:
    """In place of a plot that has nothing to show."""
    figure = Picture(figsize=(9, 1))
    figure.text(0.5, 0.5, text, ha="center", va="center", color=GREY)
    return figure


def label(value: object, most: int = 30, lines: int = 1) -> str:
    """A user's text, never read as mathematics or as a hidden legend entry.

    A long one loses its middle, since names tend to differ at their ends.
    """
    text, room = " ".join(str(value).split()), most * lines
    if len(text) > room:
        text = f"{text[: room // 2]}…{text[1 + room // 2 - room :]}"
    return (" " * text.startswith("_") + textwrap.fill(text, most)).replace("$", r"\$")


def number(value: float) -> str:
    if np.isnan(value):
        return "–"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"


def intervals(ends: pd.DataFrame) -> list[str]:
    """From an estimate, a lower and an upper end in each row."""
    rows = ends.to_numpy(dtype=float)
    return ["–" if np.isnan(row[0]) else "{} ({} to {})".format(*map(number, row)) for row in rows]


def in_margin(axis: Any, heights: Iterable[float], texts: Iterable[str], offset: float = 8) -> None:
    """A column of text, `offset` points to the right of the plot."""
    for height, text in zip(heights, texts, strict=True):
        axis.annotate(
            text,
            (1, height),
            (offset, 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            va="center",
            size=8.5,
        )


def picked(names: pd.Index, columns: Any, default: Iterable[int]) -> Array:
    """The positions of the `columns` that a user asked for. "stage" stands for "stage[II]" too."""
    if columns is None:
        return np.array(default, dtype=int)
    places: dict[Any, list[int]] = {}
    for place, name in enumerate(names):
        source = name.partition("[")[0] if isinstance(name, str) else name
        for key in {name, source} if source not in names else {name}:
            places.setdefault(key, []).append(place)
    if not (wanted := names_in(pd.DataFrame(columns=list(places)), columns, "columns")):
        raise InputError("columns must name at least one.")
    return np.array([place for name in wanted for place in places[name]], dtype=int)
