"""Print measured figures beside their targets, and exit with 1 if any is missed."""

import argparse
import os
import platform
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import Any

from threadpoolctl import threadpool_limits


@dataclass
class Sheet:
    options: argparse.Namespace
    misses: list[str] = field(default_factory=list)

    def show(self, what: str, value: object) -> None:
        print(f"  {what:<66} {f'{value:.4g}' if isinstance(value, float) else value}", flush=True)

    def check(
        self, what: str, value: float, *, least: float | None = None, most: float | None = None
    ) -> None:
        met = (least is None or value >= least) and (most is None or value <= most)
        bounds = [f"{sign} {v:.4g}" for sign, v in (("≥", least), ("≤", most)) if v is not None]
        self.show(what, f"{value:<9.4g} {'ok  ' if met else 'MISS'} ({', '.join(bounds)})")
        if not met:
            self.misses.append(what)

    def has(self, option: str, what: str) -> bool:
        """Whether an optional input was given. What needs it is otherwise listed as not run."""
        if getattr(self.options, option) is None:
            self.show(what, f"not run (needs --{option.replace('_', '-')})")
            return False
        return True


def timed(job: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The median of the seconds taken, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = perf_counter()
        result = job()
        seconds.append(perf_counter() - start)
    return sorted(seconds)[len(seconds) // 2], result


def rscript(script: str, *arguments: object) -> float:
    """Run one of this folder's R scripts on one thread, and return the last number it prints."""
    command = ["Rscript", *map(str, (Path(__file__).with_name(script), *arguments))]
    one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    return float(subprocess.check_output(command, env=one_thread, text=True).split()[-1])


def run(description: str | None, parts: list[Callable[[Sheet], None]], **folders: str) -> None:
    """Run the parts on one thread. `folders` names the optional inputs, with their help."""
    names = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=names, default=list(names))
    parser.add_argument("--seed", type=int, default=1000, help="first seed")
    parser.add_argument("--runs", type=int, help="replicates, in place of each part's default")
    for name, text in folders.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=Path, help=text)
    sheet = Sheet(parser.parse_args())
    print(f"{platform.platform()}, Python {platform.python_version()}, seed {sheet.options.seed}")
    with threadpool_limits(1):
        for name in sheet.options.only:
            print(f"\n{name}: {names[name].__doc__}")
            names[name](sheet)
    print(f"\nMissed: {len(sheet.misses)}")
    sys.exit(bool(sheet.misses))


def seeds(sheet: Sheet, default: int) -> range:
    return range(sheet.options.seed, sheet.options.seed + (sheet.options.runs or default))
