"""Measured figures beside their targets."""

import argparse
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

from joblib import parallel_config
from threadpoolctl import threadpool_limits

import latentia_r
from latentia import LatentiaWarning

FOLDERS = {
    "data": "the real data sets",
    "bfr_be": "your copy of BFR.BE",
    "glfm": "your copy of GLFM, whose R package is installed",
}


@dataclass
class Sheet:
    """What one part found. Lines are Markdown, and are printed as they come."""

    options: argparse.Namespace
    figures: list[str] = field(default_factory=list)
    tables: list[str] = field(default_factory=list)
    misses: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)

    def show(self, what: str, value: object) -> None:
        _note(self.figures, f"- {what}: {f'{value:.4g}' if isinstance(value, float) else value}")

    def check(
        self, what: str, value: float, *, least: float | None = None, most: float | None = None
    ) -> None:
        met = (least is None or value >= least) and (most is None or value <= most)
        bounds = [f"{sign} {v:.4g}" for sign, v in (("≥", least), ("≤", most)) if v is not None]
        line = f"{what}: {value:.4g} (target {', '.join(bounds)})"
        _note(*((self.figures, f"- {line}") if met else (self.misses, f"- **Missed.** {line}")))

    def table(self, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        lines = [header, ["---"] * len(header), *rows]
        _note(self.tables, "\n".join(f"| {' | '.join(line)} |" for line in lines))

    def has(self, option: str, what: str) -> bool:
        """Whether an optional input was given. What needs it is otherwise listed as not run."""
        given = getattr(self.options, option) is not None
        if not given:
            self._lacks(what, f"`{_flag(option)}`")
        return given

    def has_r(self, what: str, packages: Sequence[str] = ()) -> bool:
        try:
            installed = latentia_r.evaluate("rownames(installed.packages())" if packages else "''")
        except latentia_r.RUnavailableError:
            self._lacks(what, "R and rpy2")
            return False
        if absent := [name for name in packages if name not in installed]:
            self._lacks(what, f"R's {' and '.join(absent)}")
        return not absent

    def _lacks(self, what: str, need: str) -> None:
        _note(self.not_run, f"- {what}: not run (needs {need})")


Part = Callable[[Sheet], None]


def _note(lines: list[str], line: str) -> None:
    print(line, flush=True)
    lines.append(line)


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _folder(text: str) -> Path:
    if not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder '{text}'")
    return Path(text).resolve()


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--seed", type=int, default=4000, help="first seed")
    parser.add_argument("--runs", type=int, help="replicates, in place of each part's default")
    parser.add_argument("--scheduler", help="address of a Dask cluster, for the replicates")
    for name, text in FOLDERS.items():
        parser.add_argument(_flag(name), type=_folder, help=f"folder of {text}")
    return parser


def measure(part: Part, options: argparse.Namespace) -> Sheet:
    """Run a part with BLAS on one thread, also in an R or a process that starts later."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    sheet = Sheet(options)
    with threadpool_limits(1), ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings(action="ignore", category=LatentiaWarning))
        if options.scheduler:
            from distributed import Client

            client = stack.enter_context(Client(options.scheduler, set_as_default=False))
            stack.enter_context(parallel_config(backend="dask", client=client))
        part(sheet)
    return sheet


def timed(job: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median of the seconds taken, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = perf_counter()
        result = job()
        seconds.append(perf_counter() - start)
    return sorted(seconds)[len(seconds) // 2], result


def seeds(sheet: Sheet, default: int) -> range:
    return range(sheet.options.seed, sheet.options.seed + (sheet.options.runs or default))
