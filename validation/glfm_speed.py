"""Benchmarks of the feature model."""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path
from statistics import median

import latentia as lt
from latentia.glfm.chains import sample
from latentia.simulate.tables import SimulatedTable
from validation import glfm_cases as cases
from validation import glfm_r
from validation.checks import Sheet, timed

_LETTERS = {"real": "g", "positive": "p", "count": "n", "ordinal": "o"}
_FIRST_USE = """
import time, latentia as lt
table, model = lt.simulate_table(20, 6, 1, random_state=0).table, lt.GLFM(n_sweeps=2, n_chains=1)
def seconds():
    start = time.perf_counter()
    model.fit(table).transform(table)
    return time.perf_counter() - start
print(seconds() - seconds())
"""


def reference_sweep(folder: Path, truth: SimulatedTable) -> float:
    """Seconds, from the true Z, as the difference between a short run and a longer one."""
    letters = "".join(_LETTERS.get(kind, "c") for kind in truth.types.values())
    x = cases.coded(truth.table, letters)
    extra = max(4, 600_000 // x.size)
    short, long = (
        glfm_r.fit(folder, x, letters, truth.membership, n, fill=False) for n in (1, 1 + extra)
    )
    if not long.finished:
        raise RuntimeError("GLFM's sampler stopped early, so its time means nothing. Run it again.")
    return (long.seconds - short.seconds) / extra


def _sweep_seconds(truth: SimulatedTable, sweeps: int) -> float:
    """Whole sweeps from the true Z, with the moves, the kept draws and their summaries."""
    model, state, rng = cases.at_truth(truth)
    sample(model, state, 2, rng, lambda: None)  # compiles
    return timed(lambda: sample(model, state, sweeps, rng, lambda: None))[0] / sweeps


def sweep(sheet: Sheet) -> None:
    """A sweep from the same Z, on mixed tables with a tenth missing. The two sides take turns, and
    each figure is the median of three."""
    live = sheet.has("glfm", "GLFM")
    for n, d, k in cases.SIZES:
        truth = lt.simulate_table(n, d, k, random_state=sheet.options.seed)
        rounds = [
            (_sweep_seconds(truth, 1000), live and reference_sweep(sheet.options.glfm, truth))
            for _ in range(3)
        ]
        ours, theirs = map(median, zip(*rounds, strict=True))
        sheet.show(f"{n} × {d}: milliseconds", ours * 1e3)
        if live:
            sheet.check(f"{n} × {d}: times GLFM ({theirs * 1e3:.0f} ms)", theirs / ours, least=100)


def scaling(sheet: Sheet) -> None:
    """Threads, rows and sweeps."""
    seed = sheet.options.seed
    table = lt.simulate_table(5000, 60, 8, random_state=seed).table
    one, two = (timed(partial(lt.GLFM(n_chains=c, random_state=0).fit, table))[0] for c in (1, 2))
    sheet.check(f"5000 × 60: two chains over one ({one:.1f} s)", two / one, most=1.25)
    few, many = (
        _sweep_seconds(lt.simulate_table(n, 36, 6, random_state=seed), 40) / n
        for n in (10_000, 100_000)
    )
    sheet.check("time a row, at 100,000 rows over 10,000", many / few, most=1.25)
    peaks = []
    for sweeps in (200, 2000):
        tracemalloc.start()
        lt.GLFM(n_sweeps=sweeps, n_chains=1, random_state=0).fit(table[:1000])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    sheet.check("peak memory, at 2,000 sweeps over 200", peaks[1] / peaks[0], most=1.1)


def first_use(sheet: Sheet) -> None:
    """What the first fit in a process costs over the second."""
    with tempfile.TemporaryDirectory() as cache:
        for what, most in (("compiling", 15), ("with the cache", 1)):
            command = [sys.executable, "-c", _FIRST_USE]
            settings = os.environ | {"NUMBA_CACHE_DIR": cache}
            sheet.check(
                f"seconds, {what}", float(subprocess.check_output(command, env=settings)), most=most
            )


def time_to_error(sheet: Sheet) -> None:
    """How soon one chain's imputation of german is as good as the reference's best."""
    if not (sheet.has("data", "german") and sheet.has("glfm", "GLFM")):
        return
    table, hidden, letters = cases.hidden_table(sheet.options.data, "german", sheet.options.seed)
    start, runs = glfm_r.first_features(len(table), sheet.options.seed), []
    for sweeps in (10, 30, 100, 300):
        fit = glfm_r.fit(sheet.options.glfm, hidden, letters, start, sweeps)
        runs.append((cases.imputation_error(fit.filled, table, hidden), fit.seconds, sweeps))
    best, theirs, sweeps = min(runs)
    sheet.show(f"GLFM's best error, after {sweeps} sweeps and {theirs:.1f} s", best)
    for sweeps in (10, 30, 100, 300, 1000):
        model = lt.GLFM(letters, n_sweeps=sweeps, n_chains=1, random_state=0)
        ours, filled = timed(lambda model=model: model.fit(hidden)._filled_from_features(), 3)
        if (error := cases.imputation_error(filled, table, hidden)) <= best:
            break
    sheet.check(f"our error, after {sweeps} sweeps and {ours:.2f} s", error, most=best)
