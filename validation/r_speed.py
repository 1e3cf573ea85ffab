"""What a warm call costs from R, over the same call from Python. Install the R package first."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import latentia as lt
from latentia_r.session.results import ToR
from latentia_r.session.wire import pack
from validation.catalogue import bfr_and_its_uses, every_operation
from validation.checks import Sheet

Times = dict[str, tuple[float, float]]
"""Of each operation, in Python and from R."""


def for_r(folder: str, seed: int, group: str, *size: int) -> Iterator[dict[str, Any]]:
    """What time_bridge.R needs of each operation."""
    if group == "operations":
        operations = every_operation(size[0], seed, Path(folder))
    else:
        operations = bfr_and_its_uses(lt.simulate_studies(*size, random_state=seed), Path(folder))
    for each in operations:
        given = {"arguments": list(each.arguments), "options": each.options}
        described = {"name": each.name, "called": each.function, "on": each.on and each.on.name}
        yield described | {"given": pack(ToR().to_r(given)), "run": lambda e=each: e.run() is None}


def race(sheet: Sheet, runs: int, group: str, *size: int) -> Times:
    arguments = map(str, (group, sheet.options.runs or runs, sheet.options.seed, *size))
    command = ["Rscript", Path(__file__).with_name("time_bridge.R"), *arguments]
    env = os.environ | {"RETICULATE_PYTHON": sys.executable}
    output = subprocess.check_output(command, env=env, cwd=Path(__file__).parents[1], text=True)
    lines = (line.split("\t") for line in output.splitlines())
    return {name: (float(in_python), float(in_r)) for name, in_python, in_r in lines}


def check_overhead(sheet: Sheet, times: Times, size: str) -> None:
    for name, (in_python, in_r) in times.items():
        base, extra = 1000 * in_python, 1000 * (in_r - in_python)
        sheet.check(f"{name}, {size}: ms over Python's {base:,.0f}", extra, most=max(base / 10, 50))


def warm_calls(sheet: Sheet) -> None:
    """Least of several CPU times, in turns, in one process. The bound is 10% or 50 ms."""
    for n, p in ((200, 250), (1000, 20_000)):
        check_overhead(sheet, race(sheet, 7, "bfr", n, p), f"{n:,} × {p:,}")
