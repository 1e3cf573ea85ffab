"""Benchmarks of factor regression."""

import tracemalloc
from functools import partial
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA

import latentia as lt
from latentia.bfr.fit import fit_factors
from latentia.bfr.settings import Settings, StartValues
from latentia.contracts.registry import resolve
from latentia.encoding.design import learn_design
from latentia.sampling.jobs import Schedule
from latentia.simulate.studies import SimulatedStudies
from validation import bfr_be, peers
from validation import bfr_cases as cases
from validation.checks import Sheet, timed


def _bfr_be_seconds(folder: Path, X: pd.DataFrame, most: int, **design: Any) -> float:
    """The fit alone, with its default MoM prior."""
    bfr_be.functions(folder)
    return timed(lambda: bfr_be.fit(folder, X, "mom", **design, q=most))[0]


def published(sheet: Sheet) -> None:
    """Whole fits of the published designs, with the MoM prior."""
    live, rows, ratios = sheet.has("bfr_be", "BFR.BE"), [], {}
    for (n, p, batches), most in product(cases.PUBLISHED, (10, 100)):
        truth = lt.simulate_studies(n, p, n_batches=batches, random_state=sheet.options.seed)
        ours, _ = timed(partial(cases.fit, truth, n_factors=most), 7)
        cells = ["–", "–"]
        if live:
            theirs = _bfr_be_seconds(sheet.options.bfr_be, truth.X, most, **cases.design_of(truth))
            cells, ratios[p, most] = [f"{theirs:.1f} s", f"{theirs / ours:.0f}"], theirs / ours
        rows.append([f"{n} × {p:,}", str(most), f"{ours * 1e3:.0f} ms", *cells])
    sheet.table(["Design", "Most factors", "latentia", "BFR.BE", "Ratio"], rows)
    for cap in (10, 100) if live else ():
        least = min(ratio for (_, most), ratio in ratios.items() if most == cap)
        sheet.check(f"Least ratio at {cap} factors", least, least=100)


def ovarian(sheet: Sheet) -> None:
    """A whole fit of the ovarian studies. Each ratio is the peer's time over ours."""
    if not sheet.has("data", "ovarian"):
        return
    X, meta = cases.real_studies(sheet.options.data, "ovarian")
    batch = meta["batch"]
    ours, _ = timed(lambda: lt.BFR().fit(X, batch=batch), 3)
    sheet.show("Seconds", ours)
    for name, job in (
        ("PCA, 10 components", lambda: PCA(10, random_state=0).fit(X)),
        ("ComBat, then FactorAnalysis with 30", lambda: peers.combat_then_factors(X, batch)),
    ):
        theirs, _ = timed(job, 3)
        sheet.show(f"{name} ({theirs:.2g} s)", theirs / ours)
    for mode in ("fast", "medium"):
        theirs, _ = timed(partial(peers.mofa, X, batch, mode))
        sheet.check(f"mofapy2, 30 factors, {mode} ({theirs:.1f} s)", theirs / ours, least=5)
    if sheet.has("bfr_be", "BFR.BE"):
        theirs = _bfr_be_seconds(sheet.options.bfr_be, X, 100, batch=batch)
        sheet.check(f"BFR.BE, at most 100 factors ({theirs:.0f} s)", theirs / ours, least=200)


def _iteration_seconds(truth: SimulatedStudies) -> float:
    """From the engine's own progress calls, which leaves the start out."""
    _, design = learn_design(truth.batch, truth.covariates, truth.X.index, True)
    prior, stamps = resolve("prior", "mom"), []
    settings = Settings(100, prior, "variational", False, True, 12, 0.0, StartValues())
    schedule = Schedule(0, 0, 1, lambda: stamps.append(perf_counter()))
    fit_factors(truth.X.to_numpy(), None, design, True, settings, schedule, 0)
    return float(np.median(np.diff(stamps)))


def large(sheet: Sheet) -> None:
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
