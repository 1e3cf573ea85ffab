"""The self-contained HTML page that every report fills in."""

import base64
import io
from dataclasses import dataclass
from os import PathLike
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from latentia.output.atomic import replacing


@dataclass(frozen=True)
class Section:
    title: str
    text: str = ""
    figure: Figure | None = None
    table: pd.DataFrame | None = None
    """Already formatted. Its index is not shown."""


@dataclass(frozen=True)
class Report:
    title: str
    finding: str
    sections: list[Section]


def write_page(
    path: str | PathLike[str], report: Report, notes: list[str], settings: dict[str, Any]
) -> None:
    pages = Environment(
        loader=PackageLoader("latentia.output"), autoescape=True, undefined=StrictUndefined
    )
    pages.filters["png"] = _png
    page = pages.get_template("report.html").render(report=report, notes=notes, settings=settings)
    with replacing(path) as file:
        file.write(page.encode())


def _png(figure: Figure) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=130, metadata={"Software": None})
    return base64.b64encode(image.getvalue()).decode()
