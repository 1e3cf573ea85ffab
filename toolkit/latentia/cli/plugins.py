"""`latentia plugins`."""

import sys
from typing import Annotated

import typer


def plugins(
    grid: Annotated[bool, typer.Option("--grid", help="Show what each model takes.")] = False,
) -> None:
    """List the installed plugins, and any that clash or fail to load."""
    from latentia.contracts import pairings
    from latentia.contracts.registry import discover

    if grid:
        print(pairings.grid())
        return
    catalogue = discover()
    rows = [("KIND", "NAME", "FROM", "SUMMARY"), *catalogue.rows()]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths, strict=True)).rstrip())
    for problem in catalogue.problems():
        print(f"Problem: {problem}", file=sys.stderr)
