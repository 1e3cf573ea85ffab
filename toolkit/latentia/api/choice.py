"""Choose among BFR's settings by cross-validation."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid

from latentia.api.arguments import fresh_seed, whole_number
from latentia.api.base import Plots, Result, part
from latentia.api.bfr import BFR
from latentia.api.bfr_fitting import read_within_limits
from latentia.api.schedule import progress_bar, read_jobs
from latentia.bfr.analysis.choice import Ranking, rank
from latentia.bfr.settings import work_of
from latentia.contracts import Array, InputError, Plugin
from latentia.contracts.errors import counted, listing
from latentia.encoding.matching import align
from latentia.encoding.rows import Rows
from latentia.encoding.schema import read_choices
from latentia.io.annotated import design_of
from latentia.io.stored import Stored
from latentia.sampling.folds import scorable, stratified_folds
from latentia.sampling.jobs import Watch, job_count, run_jobs

if TYPE_CHECKING:
    from latentia.report.page import Report

_PRIORS = ["mom", "spike_slab", "laplace_mom", "laplace", "gaussian"]
_FIXED = {"types", "events", "missing", "init", "n_jobs", "random_state", "progress"}


class Choice(Result):
    """What `choose_bfr` returns."""

    _kind = "choice"

    table: pd.DataFrame = part("table", "The candidates by held-out log density a row, best first.")
    best_params: dict[str, Any] = part("best_params", "The settings in the table's first row.")
    folds: pd.Series = part("folds", "The fold that held out each sample, or 0 if none could.")

    def _repeat(self) -> dict[str, Any]:
        return super()._repeat() | {"best": self.best._call()}

    @property
    def best(self) -> BFR:
        """The best candidate, fitted to all samples."""
        return BFR._restored(self._fitted.result.best)

    def _plots(self) -> tuple[Any, Plots]:
        from latentia.report.factor_plots import candidates

        return self._fitted.result, {"candidates": candidates}

    def _report(self) -> Report:
        from latentia.report.factor_report import choice_report

        return choice_report(self._fitted.result)


def choose_bfr(
    X: Any,
    candidates: Mapping[str, Any] | None = None,
    *,
    batch: Any = None,
    covariates: Any = None,
    size_factor: Any = None,
    n_folds: int = 5,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: bool | None = None,
    **settings: Any,
) -> Choice:
    """Fit every combination of `candidates` on folds stratified by batch, and refit the best.

    `candidates` maps parameters of `BFR` to the values to try; by default, the proper priors.
    Other keywords are parameters that all share. Each fold is fitted from its own rows alone.
    """
    grid, n_folds = _grid(candidates, settings), whole_number("n_folds", n_folds, 2)
    seed = fresh_seed(random_state)
    models = [BFR(**settings | own, n_jobs=1, random_state=seed, progress=False) for own in grid]
    plugins: list[Plugin] = [model._prior() for model in models]
    rows = _Rows.of(X, design_of(X, batch, covariates, size_factor), settings)
    folds = stratified_folds(rows.labels[0], n_folds, np.random.default_rng(seed))
    held_out = [scorable(folds == fold, rows.labels) for fold in range(n_folds)]
    if not all(out.any() for out in held_out):
        raise InputError(f"There are too few samples for {n_folds} folds. Lower n_folds.")
    with progress_bar(progress, "fits", len(models) * n_folds) as bar:
        jobs = product((model.get_params() for model in models), held_out)
        count = job_count(read_jobs(n_jobs), rows.work)
        scored = run_jobs(rows.score, jobs, count, plugins + rows.plugins, bar.update)
    densities = np.concatenate([density for density, _ in scored]).reshape(len(models), -1)
    table = rank(
        grid, densities, np.reshape([k for _, k in scored], (len(models), -1)).mean(axis=1)
    )
    best = models[table.index[0]].set_params(n_jobs=n_jobs, progress=progress)
    fitted = best._fit_quietly(X, batch, covariates, size_factor).fitted_
    used = pd.Series(np.arange(1, n_folds + 1) @ held_out, fitted.result.samples, name="fold")
    notes = list(fitted.notes)
    if needed := int((used == 0).sum()):
        notes.append(
            f"{counted(needed, 'sample')} with a rare batch or label could not be held out: "
            f"{listing(used.index[used == 0])}."
        )
    ranking = Ranking(table.reset_index(drop=True), grid[table.index[0]], used, fitted)
    params = settings | {"candidates": grid, "n_folds": n_folds, "random_state": seed}
    return Choice()._store(ranking, fitted.plugins, notes, **params)._announce()


def _grid(candidates: Any, settings: dict[str, Any]) -> list[dict[str, Any]]:
    candidates = {"prior": _PRIORS} if candidates is None else candidates
    if not isinstance(candidates, Mapping) or not candidates:
        raise InputError('candidates must be a dict such as {"prior": ["mom", "laplace"]}.')
    known = BFR().get_params()
    if unknown := [name for name in [*candidates, *settings] if name not in known]:
        raise InputError(f"BFR has no parameter {listing(unknown)}. It has {listing(known, 20)}.")
    if fixed := [name for name in candidates if name in _FIXED or name in settings]:
        raise InputError(f"{listing(fixed)} cannot both be fixed and vary between candidates.")
    values = {name: list(v) if np.ndim(v) else [v] for name, v in candidates.items()}
    if not all(values.values()):
        raise InputError("Each parameter in candidates needs at least one value.")
    return list(ParameterGrid(values))


@dataclass(frozen=True)
class _Rows:
    """The data, matched up by position so that any rows can be taken."""

    X: Any
    design: list[pd.DataFrame | None]
    labels: list[Array]
    """Codes that a fit must have seen: the batch first."""
    types: Any
    plugins: list[Plugin]
    work: int

    @classmethod
    def of(cls, X: Any, given: tuple[Any, ...], settings: dict[str, Any]) -> _Rows:
        types, events, labels = settings.get("types"), settings.get("events"), list[Array]()
        data = read_within_limits(X, *given, types, events, settings.get("missing"))
        index, labelled = data.index, data.labelled
        X = data.source.as_dask() if isinstance(data.source, Stored) else data.source.table
        if data.typed is not None:
            types = _types(X, data.typed, types)
            for block, cells in zip(data.typed.blocks, data.typed.cells, strict=True):
                labels += list(cells.values.T) if block.likelihood.labels != "none" else []
        parts = [None if value is None else align(value, index, labelled, "") for value in given]
        for _, column in parts[1].items() if parts[1] is not None else ():
            if column.nunique() == 2 or not pd.api.types.is_numeric_dtype(column):
                labels.append(pd.factorize(column)[0])
        labels.insert(0, data.design.batch)
        return cls(X, parts, labels, types, data.plugins, work_of(X.shape, data.typed))

    def score(self, job: tuple[dict[str, Any], Array], watch: Watch) -> tuple[Array, int]:
        params, out = job
        settled: dict[str, Any] = {"types": self.types, "missing": []}
        model = BFR(**params | settled)._fit_quietly(*self._take(~out))
        watch.step()
        return model._new_rows(*self._take(out)).log_density(), model.n_factors_

    def _take(self, rows: Array) -> tuple[Any, Any, Any, Any]:
        batch, covariates, size = (None if part is None else part[rows] for part in self.design)
        return self.X[rows], batch, covariates, size


def _types(table: pd.DataFrame, typed: Rows, chosen: Any) -> dict[Any, Any]:
    """Fixed for all folds, since a count with few values could look binary in one of them."""
    found = {c.name: c.likelihood for block in typed.blocks for c in block.columns}
    return found | read_choices(table, chosen)
