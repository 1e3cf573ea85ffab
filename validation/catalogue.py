"""Every public operation with its input, described once for Python, R and the command line."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import latentia as lt
from latentia.api.biomarkers import MODELS
from latentia.io.csv_writer import write_csv
from latentia.simulate.studies import SimulatedStudies
from validation import bfr_cases as cases
from validation.trial_cases import ROLES

_SPARSE = ("spike_slab", "mom", "laplace", "laplace_mom")
_SEEDED = {"random_state": 0}
_CHAIN = _SEEDED | {"n_sweeps": 200, "n_chains": 1}


@dataclass(frozen=True)
class Operation:
    name: str
    function: str
    """One of latentia's, an estimator to fit, or a method of what `on` returned."""
    arguments: tuple = ()
    options: dict[str, Any] = field(default_factory=dict)
    on: Operation | None = None

    def run(self) -> Any:
        target = getattr(lt if self.on is None else self.on.result, self.function)
        if self.function == "plot":
            return target().savefig(*self.arguments, dpi=200)
        options = dict(self.options)
        if hasattr(target, "fit"):
            own = [name for name in signature(target).parameters if name in options]
            target = target(**{name: options.pop(name) for name in own}).fit
        return target(*self.arguments, **options)

    @cached_property
    def result(self) -> Any:
        return self.run()

    def then(self, method: str, *arguments: Any, **options: Any) -> Operation:
        return Operation(f"{self.name}: {method}", method, arguments, options, self)


def _outputs(fit: Operation, folder: Path) -> Iterator[Operation]:
    for method, name in (("plot", "plot.png"), ("report", "report.html"), ("save", "fit")):
        yield fit.then(method, str(folder / name))
    yield Operation(f"{fit.name}: load", "load", (str(folder / "fit"),))


def _bfr(name: str, truth: SimulatedStudies, **options: Any) -> Operation:
    # A copy is laid out by columns, as R's matrices are, and as a table that was read is.
    return Operation(name, "BFR", (truth.X.copy(),), cases.design_of(truth) | options)


def studies_at(scale: int, seed: int, **options: Any) -> SimulatedStudies:
    shape = {1: (300, 1000), 10: (600, 5000)}[scale]
    return lt.simulate_studies(*shape, random_state=seed, **options)


def bfr_and_its_uses(truth: SimulatedStudies, folder: Path) -> Iterator[Operation]:
    yield (fit := _bfr("BFR", truth))
    (X,), design = fit.arguments, fit.options
    for method in ("transform", "correct", "reconstruct", "score_samples"):
        yield fit.then(method, X, **design)
    yield fit.then("adapt", X, **design | {"batch": truth.batch + " again"})
    times = np.exp(truth.scores[:, 0] + truth.scores[:, 1])
    yield fit.then("survival", times, times < 2, **_SEEDED)
    yield from _outputs(fit, folder)


def _on_studies(scale: int, seed: int, folder: Path) -> Iterator[Operation]:
    truth = studies_at(scale, seed)
    write_csv(truth.X, folder / "studies.csv")
    truth.X.to_parquet(folder / "studies.parquet")
    for kind in ("csv", "parquet"):
        path = str(folder / f"studies.{kind}")
        yield Operation(f"read {kind}", "read_table", (path,), {"index": True})
    yield from bfr_and_its_uses(truth, folder)
    for prior in ("flat", "gaussian", "spike_slab", "laplace", "laplace_mom"):
        yield _bfr(f"BFR, {prior}", truth, prior=prior)
    yield _bfr("BFR, em", truth, method="em", n_factors=20)
    for prior in ("mom", "laplace"):
        yield _bfr(f"BFR, gibbs, {prior}", truth, method="gibbs", prior=prior, **_CHAIN)
    yield _bfr("BFR, 100 batches", studies_at(scale, seed, n_batches=100))
    yield (gappy := _bfr("BFR, 20% gaps", cases.with_gaps(truth, 0.2, seed)))
    yield gappy.then("impute", *gappy.arguments, **gappy.options)
    options = cases.design_of(truth) | _SEEDED
    yield Operation("choose_bfr", "choose_bfr", (truth.X, {"prior": list(_SPARSE)}), options)


def _on_each_likelihood(scale: int, seed: int) -> Iterator[Operation]:
    shape = {1: (300, 100), 10: (1000, 300)}[scale]
    truth = lt.simulate_studies(*shape, 4, random_state=seed)
    for kind in cases.KINDS:
        mixed, options = cases.with_types(truth, [kind])
        options = {name: value for name, value in options.items() if value}
        yield _bfr(f"BFR, {kind}", mixed, **options, **_SEEDED)
        yield Operation(f"GLFM, {kind}", "GLFM", (mixed.X,), options | _CHAIN)


def _on_a_table(scale: int, seed: int, folder: Path) -> Iterator[Operation]:
    table = lt.simulate_table(500 * scale, random_state=seed).table
    yield (imputer := Operation("Imputer", "Imputer", (table,), _SEEDED))
    yield imputer.then("impute", table)
    yield (fit := Operation("GLFM", "GLFM", (table,), _CHAIN))
    for method in ("transform", "score_samples"):
        yield fit.then(method, table)
    yield from _outputs(fit, folder)
    yield Operation("GLFM, the default chains", "GLFM", (table,), _SEEDED)
    for prior in _SPARSE:
        yield Operation(f"GLFM, {prior}", "GLFM", (table,), _CHAIN | {"prior": prior})
    site = np.random.default_rng(seed).integers(50, size=len(table)).astype(str)
    sited = table.assign(site=np.char.add("site ", site))
    yield Operation("GLFM, a 50-level categorical", "GLFM", (sited,), _CHAIN)
    halves = {"batch": pd.Series(["a", "b"] * (len(table) // 2), name="batch")}
    yield Operation("BFR, a 50-level categorical", "BFR", (sited,), halves | _SEEDED)


def _on_trials(scale: int, seed: int, folder: Path) -> Iterator[Operation]:
    def finder(name: str, n: int, markers: int, outcome: str = "continuous") -> Operation:
        trial = lt.simulate_trial(n, markers, outcome=outcome, missing=0.05, random_state=seed)
        options = ROLES | _SEEDED | ({"event": "event"} if outcome == "survival" else {})
        return Operation(f"find_biomarkers, {name}", "find_biomarkers", (trial.table,), options)

    for outcome in MODELS:
        yield (found := finder(outcome, 200 * scale, 60, outcome))
    yield from _outputs(found, folder)
    yield finder("200 × 500 and 5,000", 200, 500 * scale)
    yield finder("2,000 and 20,000 × 50", 2000 * scale, 50)
    trial = lt.simulate_trial(200 * scale, random_state=seed).table
    yield (fit := Operation("C-IBP", "CIBP", (trial,), ROLES | _CHAIN))
    # More patients also make more subpopulations, so the number of comparisons is held fixed.
    patterns = list(fit.result.subpopulations().index)
    yield fit.then("compare", [(one, [p for p in patterns if p != one]) for one in patterns[:4]])


def every_operation(scale: int, seed: int, folder: Path) -> Iterator[Operation]:
    """On inputs of the usual size, with a `scale` of 1, or ten times that. Run them in order."""
    yield from _on_studies(scale, seed, folder)
    yield from _on_each_likelihood(scale, seed)
    yield from _on_a_table(scale, seed, folder)
    yield from _on_trials(scale, seed, folder)
