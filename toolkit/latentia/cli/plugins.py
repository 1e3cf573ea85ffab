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
    rows = [("KIND", "NAME", "FROM", "SUMMARY")]
    rows += sorted((o.kind, o.plugin.name, o.source, o.plugin.summary) for o in catalogue.offers)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    clashes = {catalogue.clash(offer.kind, offer.plugin.name) for offer in catalogue.offers}
    for problem in [*sorted(filter(None, clashes)), *catalogue.failures]:
        print(f"Problem: {problem}", file=sys.stderr)
