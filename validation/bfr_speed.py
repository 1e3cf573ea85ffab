"""Benchmarks of factor regression."""

import contextlib
import io
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

import latentia as lt
from latentia.contracts.registry import resolve
from latentia.data.design import learn_design
from latentia.data.simulate import SimulatedStudies
from latentia.factors.fit import Settings, StartValues, fit_factors
from validation import bfr_cases as cases
from validation.checks import Sheet, rscript, timed


def _bfr_be_seconds(source: Path, X: pd.DataFrame, batch: Any, covariates: Any) -> float:
    """The fit alone, with its default MoM prior and at most 100 factors."""
    tables = X, covariates, None if batch is None else pd.get_dummies(batch)
    with tempfile.TemporaryDirectory() as folder:
        paths = ["-" if table is None else f"{folder}/{i}.csv" for i, table in enumerate(tables)]
        for path, table in zip(paths, tables, strict=True):
            if table is not None:
                np.savetxt(path, table.to_numpy(float), delimiter=",")
        return rscript("time_bfr_be.R", source, *paths, 100)


def _mofa(X: pd.DataFrame, batch: pd.Series, mode: str) -> None:
    from mofapy2.run.entry_point import entry_point

    with contextlib.redirect_stdout(io.StringIO()):
        mofa = entry_point()
        mofa.set_data_matrix(
            [[rows.to_numpy(copy=True) for _, rows in X.groupby(batch)]], ["gaussian"]
        )
        mofa.set_model_options(factors=30)
        mofa.set_train_options(convergence_mode=mode, seed=0)
        mofa.build()
        mofa.run()


def bfr_published(sheet: Sheet) -> None:
    """Whole fits of the published designs, at most 100 factors."""
    for n, p, batches in cases.PUBLISHED:
        truth = lt.simulate_studies(n, p, n_batches=batches, random_state=sheet.options.seed)
        ours, _ = timed(partial(cases.fit, truth), 7)
        sheet.show(f"{n} × {p}: seconds", ours)
        if sheet.has("bfr_be", "BFR.BE"):
            theirs = _bfr_be_seconds(sheet.options.bfr_be, truth.X, **cases.design_of(truth))
            sheet.check(f"{n} × {p}: times BFR.BE ({theirs:.1f} s)", theirs / ours, least=50)


def bfr_ovarian(sheet: Sheet) -> None:
    """A whole fit of the ovarian studies."""
    if not sheet.has("data", "ovarian"):
        return
    X, meta = cases.real_studies(sheet.options.data, "ovarian")
    ours, _ = timed(lambda: lt.BFR().fit(X, batch=meta["batch"]), 3)
    sheet.show("seconds", ours)
    for mode in ("fast", "medium"):
        theirs, _ = timed(partial(_mofa, X, meta["batch"], mode))
        sheet.check(f"times mofapy2, 30 factors, {mode} ({theirs:.1f} s)", theirs / ours, least=5)
    if sheet.has("bfr_be", "BFR.BE"):
        theirs = _bfr_be_seconds(sheet.options.bfr_be, X, meta["batch"], None)
        sheet.check(f"times BFR.BE ({theirs:.0f} s)", theirs / ours, least=200)


def _iteration_seconds(truth: SimulatedStudies) -> float:
    """From the engine's own progress calls, which leaves the start out."""
    _, design = learn_design(truth.batch, truth.covariates, truth.X.index, True)
    prior, stamps = resolve("prior", "mom"), []
    settings = Settings(100, prior, "variational", False, True, 12, 0.0, StartValues())
    fit_factors(truth.X.to_numpy(), design, True, settings, lambda: stamps.append(perf_counter()))
    return float(np.median(np.diff(stamps)))


def bfr_large(sheet: Sheet) -> None:
    """1,000 × 20,000 in two batches."""
    for count in (10, 50):
        truth = lt.simulate_studies(1000, 20_000, count, random_state=sheet.options.seed)
        x = truth.X.to_numpy()
        whole, model = timed(partial(cases.fit, truth))
        sheet.show(
            f"{count} factors: seconds to find {model.n_factors_} in {model.n_iter_} iterations",
            whole,
        )
        products, _ = timed(lambda x=x, t=truth: (t.scores.T @ x, t.loadings.T @ x.T), 9)
        each = _iteration_seconds(truth)
        name = f"{count} factors: an iteration ({each * 1e3:.0f} ms) over its two products"
        sheet.check(name, each / products, most=3)
        tracemalloc.start()
        cases.fit(truth)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        sheet.check(
            f"{count} factors: peak memory, input included, over the input",
            1 + peak / x.nbytes,
            most=3,
        )
