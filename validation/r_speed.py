"""What a warm call costs from R, over the same call from Python. Install the R package first."""

import os
import subprocess
import sys
from pathlib import Path

from validation.checks import Sheet


def warm_calls(sheet: Sheet) -> None:
    """Least of several CPU times, in turns, in one process. The bound is 10% or 50 ms."""
    command = ["Rscript", Path(__file__).with_name("time_bridge.R"), str(sheet.options.runs or 7)]
    env = os.environ | {"OPENBLAS_NUM_THREADS": "1", "RETICULATE_PYTHON": sys.executable}
    for line in subprocess.check_output(command, env=env, text=True).splitlines():
        what, in_python, in_r = line.split("\t")
        base, extra = 1000 * float(in_python), 1000 * (float(in_r) - float(in_python))
        sheet.check(f"{what}: ms over Python's {base:,.0f}", extra, most=max(base / 10, 50))
