"""Every public operation, on an input of the usual size and on one with ten times the cells."""

import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import latentia as lt
from latentia.io.csv_writer import write_csv
from validation.catalogue import Operation, every_operation, studies_at
from validation.checks import Sheet, timed
from validation.command_lines import command_of
from validation.r_speed import check_overhead, race

_SCALES = (1, 10)
_MOST_GROWTH = 15  # ten times the cells, and some room for caches and logarithms
_LATENTIA = ("-c", "from latentia.cli.main import main; main()")


def _tabulate(sheet: Sheet, small: dict[str, float], large: dict[str, float]) -> None:
    rows = [[name, f"{small[name]:.3g}", f"{large[name]:.3g}"] for name in small]
    sheet.table(["Operation", "Usual", "Ten times"], rows)
    worst = max(small, key=lambda name: large[name] / small[name])
    sheet.check(f"Steepest growth ({worst})", large[worst] / small[worst], most=_MOST_GROWTH)


def _measured(
    sheet: Sheet, measure: Callable[[Operation, int, Path], float | None], scale: int
) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        operations = every_operation(scale, sheet.options.seed, Path(name))
        found = {each.name: measure(each, scale, Path(name)) for each in operations}
    return {name: seconds for name, seconds in found.items() if seconds is not None}


def _call_seconds(operation: Operation, scale: int, folder: Path) -> float:
    if operation.on is not None:
        _ = operation.on.result  # the fit is not part of the time
    return timed(operation.run, 3 if scale == 1 else 1)[0]


def in_python(sheet: Sheet) -> None:
    """Seconds, without imports. BFR has 300 × 1,000 and 600 × 5,000 cells, and a single likelihood
    300 × 100 and 1,000 × 300. The mixed table has 500 and 5,000 rows of 36 columns, and a trial 200
    and 2,000 patients with 60 markers. A sampler runs one chain of 200 sweeps, and `compare` sets
    four groups against the rest."""
    _tabulate(sheet, *(_measured(sheet, _call_seconds, scale) for scale in _SCALES))


def from_r(sheet: Sheet) -> None:
    """The same calls through the R package, in seconds of CPU time. Each is raced against Python
    as in `r_speed.warm_calls`."""
    small, large = (race(sheet, 3, "operations", scale) for scale in _SCALES)
    _tabulate(sheet, *({name: pair[1] for name, pair in each.items()} for each in (small, large)))
    for size, times in (("usual", small), ("ten times", large)):
        check_overhead(sheet, times, size)


def _seconds(*arguments: object, repeats: int = 1) -> float:
    command = [sys.executable, *map(str, arguments)]
    return timed(partial(subprocess.run, command, check=True, capture_output=True), repeats)[0]


def _command_seconds(operation: Operation, scale: int, folder: Path) -> float | None:
    line = command_of(operation, folder)
    return None if line is None else _seconds(*_LATENTIA, *line)


def commands(sheet: Sheet) -> None:
    """Seconds for the whole `integrate`, `adapt`, `impute`, `features` or `biomarkers` on the
    same inputs: start, read, fit, correct or fill, write, save and report."""
    ratio = _seconds(*_LATENTIA, "--help", repeats=9) / _seconds("-c", "import numpy", repeats=9)
    sheet.check("`latentia --help` over importing NumPy", ratio, most=2)
    imports = _seconds("-c", "from latentia import BFR, GLFM", repeats=3)
    sheet.show("Seconds to import the estimators", imports)
    small, large = (_measured(sheet, _command_seconds, scale) for scale in _SCALES)
    _tabulate(sheet, small, large)
    with tempfile.TemporaryDirectory() as name:
        path = Path(name) / "x.csv"
        files = timed(partial(write_csv, studies_at(10, sheet.options.seed).X, path))[0]
        files += timed(partial(lt.read_table, path, index=True))[0]
    what = "Share of the larger `integrate` spent on its two big files"
    sheet.check(what, files / large["BFR"], most=0.5)
