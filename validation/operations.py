"""Every public operation, on an input of the usual size and on one with ten times the cells."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import latentia as lt
from latentia.output.tables import write_csv
from validation import bfr_cases as cases
from validation.checks import Sheet, timed

Jobs = Iterator[tuple[str, Callable[[], Any]]]
ROLES = {"arm": "arm", "control": "placebo", "outcome": "outcome"}
_SPARSE = ("spike_slab", "mom", "laplace", "laplace_mom")
_CHAIN = {"n_sweeps": 200, "n_chains": 1, "random_state": 0}
_MOST_GROWTH = 15  # ten times the cells, and some room for caches and logarithms


def _outputs(name: str, result: Any, folder: Path) -> Jobs:
    yield f"{name}: plot", lambda: result.plot().savefig(folder / "plot.png")
    yield f"{name}: report", partial(result.report, folder / "report.html")
    yield f"{name}: save", partial(result.save, folder / "fit")
    yield f"{name}: load", partial(lt.load, folder / "fit")


def studies_at(large: bool, seed: int, **options: Any) -> Any:
    return lt.simulate_studies(
        *((600, 5000) if large else (300, 1000)), random_state=seed, **options
    )


def _factor_jobs(large: bool, seed: int, folder: Path) -> Jobs:
    truth = studies_at(large, seed)
    X, design, model = truth.X, cases.design_of(truth), cases.fit(truth)
    yield "write CSV", partial(write_csv, X, folder / "x.csv")
    X.to_parquet(folder / "x.parquet")
    for suffix in ("csv", "parquet"):
        yield f"read {suffix}", partial(lt.read_table, folder / f"x.{suffix}", index=True)
    for prior in ("flat", "gaussian", *_SPARSE):
        yield f"BFR, {prior}", partial(cases.fit, truth, prior=prior)
    yield "BFR, em", partial(cases.fit, truth, method="em", n_factors=20)
    yield "BFR, gibbs, 200 sweeps", partial(cases.fit, truth, method="gibbs", **_CHAIN)
    yield "BFR, 100 batches", partial(cases.fit, studies_at(large, seed, n_batches=100))
    gappy = cases.with_gaps(truth, 0.2, seed)
    yield "BFR, 20% gaps", partial(cases.fit, gappy)
    narrow = lt.simulate_studies(*((1000, 300) if large else (300, 100)), 4, random_state=seed)
    for kind in cases.KINDS[1:]:
        mixed, options = cases.with_types(narrow, [kind])
        yield f"BFR, {kind}, a tenth the cells", partial(cases.fit, mixed, **options)
    for method in (model.transform, model.correct, model.score_samples):
        yield f"BFR: {method.__name__}", partial(method, X, **design)
    yield "BFR: impute", partial(model.impute, gappy.X, **design)
    yield "BFR: adapt", partial(model.adapt, X, **design | {"batch": truth.batch + " again"})
    times = np.exp(truth.scores[:, 0] + np.random.default_rng(seed).standard_normal(len(X)))
    yield "BFR: survival", partial(model.survival, times, times < 2, n_jobs=1, random_state=0)
    yield "choose_bfr", partial(lt.choose_bfr, X, n_jobs=1, random_state=0, **design)
    yield from _outputs("BFR", model, folder)


def _feature_jobs(large: bool, seed: int, folder: Path) -> Jobs:
    n_rows = 5000 if large else 500
    table = lt.simulate_table(n_rows, random_state=seed).table
    for prior in ("gaussian", *_SPARSE):
        yield f"GLFM, {prior}, 200 sweeps", partial(lt.GLFM(prior=prior, **_CHAIN).fit, table)
    site = np.random.default_rng(seed).integers(50, size=n_rows).astype(str)
    sited = table.assign(site=np.char.add("site ", site))
    yield "GLFM, a 50-level categorical", partial(lt.GLFM(**_CHAIN).fit, sited)
    yield "BFR, a 50-level categorical", partial(lt.BFR().fit, sited)
    model = lt.GLFM(**_CHAIN).fit(table)
    yield "GLFM: impute", model.impute
    for method in (model.transform, model.score_samples):
        yield f"GLFM: {method.__name__}", partial(method, table)
    yield from _outputs("GLFM", model, folder)


def _trial_jobs(large: bool, seed: int, folder: Path) -> Jobs:
    def finder(n: int, markers: int, outcome: str = "continuous") -> Callable[[], Any]:
        trial = lt.simulate_trial(n, markers, outcome=outcome, missing=0.05, random_state=seed)
        event = "event" if outcome == "survival" else None
        return partial(
            lt.find_biomarkers, trial.table, event=event, n_jobs=1, random_state=0, **ROLES
        )

    scale = 10 if large else 1
    for outcome in ("continuous", "binary", "count", "survival"):
        yield f"find_biomarkers, {outcome}", finder(200 * scale, 60, outcome)
    yield "find_biomarkers, 200 × 500 and 5,000", finder(200, 500 * scale)
    yield "find_biomarkers, 2,000 and 20,000 × 50", finder(2000 * scale, 50)
    yield from _outputs("find_biomarkers", finder(200 * scale, 60)(), folder)
    fit = partial(
        lt.CIBP(**_CHAIN).fit, lt.simulate_trial(200 * scale, random_state=seed).table, **ROLES
    )
    yield "C-IBP, 200 sweeps", fit
    # More patients also make more subpopulations, so the number of comparisons is held fixed.
    patterns = list((model := fit()).subpopulations().index)
    pairs = [(one, [other for other in patterns if other != one]) for one in patterns[:4]]
    yield "C-IBP: compare four groups with the rest", partial(model.compare, pairs)


def all_jobs(large: bool, seed: int) -> Jobs:
    with tempfile.TemporaryDirectory() as folder:
        for jobs in (_factor_jobs, _feature_jobs, _trial_jobs):
            yield from jobs(large, seed, Path(folder))


def in_python(sheet: Sheet) -> None:
    """Seconds on one thread. BFR has 300 × 1,000 and 600 × 5,000 cells, the GLFM 500 and 5,000 rows
    of 36 columns, and a trial 200 and 2,000 patients with 60 markers. Imports are not counted."""
    small = {name: timed(job, 3)[0] for name, job in all_jobs(False, sheet.options.seed)}
    large = {name: timed(job)[0] for name, job in all_jobs(True, sheet.options.seed)}
    rows = [[name, f"{small[name]:.3g}", f"{large[name]:.3g}"] for name in small]
    sheet.table(["Operation", "Usual", "Ten times"], rows)
    worst = max(small, key=lambda name: large[name] / small[name])
    sheet.check(f"Steepest growth ({worst})", large[worst] / small[worst], most=_MOST_GROWTH)


def _seconds(*arguments: object, repeats: int = 1) -> float:
    command = [sys.executable, *map(str, arguments)]
    return timed(partial(subprocess.run, command, check=True, capture_output=True), repeats)[0]


def commands(sheet: Sheet) -> None:
    """Seconds for a whole command on the same inputs: start, read, fit, write and report."""
    latentia = ("-c", "from latentia.cli.main import main; main()")
    rows = []
    seed = sheet.options.seed
    ratio = _seconds(*latentia, "--help", repeats=9) / _seconds("-c", "import numpy", repeats=9)
    sheet.check("`latentia --help` over importing NumPy", ratio, most=2)
    sheet.show(
        "Importing the estimators", _seconds("-c", "from latentia import BFR, GLFM", repeats=3)
    )
    for large in (False, True):
        with tempfile.TemporaryDirectory() as name:
            folder, truth, scale = Path(name), studies_at(large, seed), 10 if large else 1
            x, meta, table, trial = (folder / f"{n}.csv" for n in ("x", "meta", "table", "trial"))
            files = timed(partial(write_csv, truth.X, x))[0]
            files += timed(partial(lt.read_table, x, index=True))[0]
            write_csv(truth.covariates.assign(batch=truth.batch), meta)
            again = folder / "again.csv"
            write_csv(truth.covariates.assign(batch=truth.batch + " again"), again)
            write_csv(lt.simulate_table(500 * scale, random_state=seed).table, table, index=False)
            write_csv(lt.simulate_trial(200 * scale, random_state=seed).table, trial, index=False)
            roles = [part for name, value in ROLES.items() for part in (f"--{name}", value)]
            merge = [x, "--meta", meta, "--batch", "batch", "--covariates", "dose"]
            lines = {
                "integrate": merge,
                "integrate --method gibbs --n-sweeps 200": merge,
                "integrate --prior mom,laplace": merge,
                "adapt": [folder / "0" / "fit.latentia", x, "--meta", again, *merge[3:]],
                "biomarkers": [trial, *roles],
                "impute": [table],
            }
            rows.append(
                [
                    _seconds(*latentia, *line.split(), *more, "--out", folder / str(index))
                    for index, (line, more) in enumerate(lines.items())
                ]
            )
    table = [[f"`{line}`", f"{a:.3g}", f"{b:.3g}"] for line, a, b in zip(lines, *rows, strict=True)]
    sheet.table(["Command", "Usual", "Ten times"], table)
    sheet.check(
        "Share of the larger `integrate` spent on its two big files", files / rows[1][0], most=0.5
    )
