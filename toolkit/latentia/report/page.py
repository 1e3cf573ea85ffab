"""The self-contained HTML page that every report fills in."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from latentia.io.atomic import replacing
from latentia.report.drawing import Picture, number

_MOST_ROWS = 300


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    figure: Picture | None = None
    table: pd.DataFrame | None = None
    """Its floats are rounded, and its index is not shown. A long one is cut short."""


@dataclass(frozen=True)
class Report:
    title: str
    finding: str
    read: list[Section]
    results: list[Section]
    diagnostics: list[Section]
    answer: Sequence[Section] = ()
    """What a reader came for, which goes before all else."""


def write_page(
    path: str | PathLike[str], report: Report, notes: list[str], settings: dict[str, str]
) -> None:
    pages = Environment(
        loader=PackageLoader("latentia.report"), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["png"] = lambda figure: base64.b64encode(figure._repr_png_()).decode()
    pages.filters["cell"] = _cell
    page = pages.get_template("report.html").render(
        report=report, notes=notes, settings=settings, most_rows=_MOST_ROWS
    )
    with replacing(path) as file:
        file.write(page.encode())


def _cell(value: Any) -> str:
    return "–" if value is pd.NA else number(value) if isinstance(value, float) else str(value)


def p_cells(values: pd.Series) -> pd.Series:
    return values.map(lambda p: "–" if pd.isna(p) else "< 0.0001" if p < 1e-4 else f"{p:.2g}")


def largest(values: pd.Series, most: int = 6) -> str:
    """Such as "age (+1.20), weight (-0.85)"."""
    top = values.iloc[(-values.abs().to_numpy()).argsort(kind="stable")[:most]]
    return ", ".join(f"{name} ({value:+.2f})" for name, value in top.items())
