"""Data sets for factor regression, and measures of a fit against the truth."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import latentia as lt
from latentia.contracts import Array
from latentia.simulate.studies import SimulatedStudies, band_loadings
from latentia.simulate.tables import observe

KINDS = ("real", "binary", "ordinal", "count", "censored", "categorical", "positive")
PUBLISHED = ((200, 250, 2), (200, 500, 2), (100, 1000, 0), (100, 1500, 0))
"""Samples, variables and batches of the published simulations."""


def overlapping(count: int, width: int, step: int) -> Array:
    position = np.arange(width + (count - 1) * step)[:, None] - step * np.arange(count)
    return ((position >= 0) & (position < width)).astype(float)


SHAPES: dict[str, Callable[[np.random.Generator], dict[str, Any]]] = {
    "dense": lambda rng: {"loadings": "dense"},
    "dense, p > n, no batch": lambda rng: {
        "loadings": rng.normal(0, 0.5, (1000, 5)),
        "n_samples": 100,
        "n_batches": 0,
    },
    "dense, n > p": lambda rng: {"loadings": rng.normal(0, 1, (30, 3)), "n_samples": 600},
    "mixed signs": lambda rng: {"loadings": band_loadings(300) * rng.choice([-1, 1], (300, 10))},
    "three wide bands": lambda rng: {"n_factors": 3},
    "three overlapping by 60%": lambda rng: {"loadings": overlapping(3, 150, 60)},
    "five overlapping by half": lambda rng: {"loadings": overlapping(5, 100, 50)},
    "scattered": lambda rng: {"loadings": (rng.random((400, 8)) < 0.1) * rng.normal(size=(400, 8))},
    "unequal strength and noise": lambda rng: {
        "loadings": band_loadings(500, 8) * np.geomspace(0.5, 3, 8),
        "noise": np.exp(rng.uniform(-1.5, 1.5, 500)),
    },
    "few variables a factor": lambda rng: {"n_samples": 1000, "n_variables": 40},
    "five batches": lambda rng: {"n_batches": 5},
    "one factor": lambda rng: {"loadings": np.arange(200)[:, None] < 40},
}


def design_of(truth: SimulatedStudies) -> dict[str, Any]:
    return {"batch": truth.batch, "covariates": truth.covariates}


def fit(truth: SimulatedStudies, **settings: Any) -> lt.BFR:
    return lt.BFR(**settings).fit(truth.X, **design_of(truth))


def mean_error(model: lt.BFR, truth: SimulatedStudies) -> float:
    return float(np.linalg.norm(model.reconstruct(truth.X, **design_of(truth)) - truth.mean))


def design_matrix(truth: SimulatedStudies) -> Array:
    if truth.batch is None:
        return np.ones((len(truth.X), 1))
    return np.column_stack([pd.get_dummies(truth.batch), truth.covariates]).astype(float)


def yardstick(truth: SimulatedStudies) -> float:
    """The error of least squares with the support known."""
    terms = truth.scores.size + np.count_nonzero(truth.loadings)
    terms += truth.X.shape[1] * design_matrix(truth).shape[1]
    return float(np.sqrt(truth.noise_variance.mean() * terms))


def pca_error(truth: SimulatedStudies) -> float:
    """Of least squares on the design, then PCA of its residuals at the true rank."""
    x, design, rank = truth.X.to_numpy(), design_matrix(truth), truth.loadings.shape[1]
    fitted = design @ np.linalg.lstsq(design, x)[0]
    axes = np.linalg.eigh((x - fitted) @ (x - fitted).T)[1][:, -rank:]
    return float(np.linalg.norm(fitted + axes @ (axes.T @ (x - fitted)) - truth.mean))


def match(model: lt.BFR, truth: SimulatedStudies) -> tuple[Array, Array]:
    """For each true factor, the fitted one and their loadings' correlation: 0 if there is none."""
    count = truth.loadings.shape[1]
    correlation = np.corrcoef(truth.loadings, model.loadings_, rowvar=False)[:count, count:]
    correlation = np.pad(correlation, ((0, 0), (0, max(count - model.n_factors_, 0))))
    rows, columns = linear_sum_assignment(-np.abs(correlation))
    return np.minimum(columns, model.n_factors_ - 1), correlation[rows, columns]


def support_scores(model: lt.BFR, truth: SimulatedStudies) -> tuple[float, float, float]:
    """Precision and recall of the support, and the mean estimate of the true non-zero loadings."""
    columns, correlation = match(model, truth)
    support, real = model.inclusion_.to_numpy() > 0.5, truth.loadings != 0
    hits = (support[:, columns] & real)[:, correlation != 0].sum()
    estimates = model.loadings_.to_numpy()[:, columns] * np.sign(correlation)
    return hits / support.sum(), hits / real.sum(), float(estimates[real].mean())


def real_studies(folder: Path, name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Samples × genes, and the metadata in the same order."""
    X = lt.read_table(next(folder.glob(f"{name}_expr.csv*")), index=True)
    return X, lt.read_table(folder / f"{name}_meta.csv", index=True).loc[X.index]


def with_gaps(truth: SimulatedStudies, share: float, seed: int) -> SimulatedStudies:
    hidden = np.random.default_rng([seed, 1]).random(truth.X.shape) < share
    return replace(truth, X=truth.X.mask(hidden))


def with_lacking(truth: SimulatedStudies, share: float, seed: int) -> SimulatedStudies:
    """Each study lacks that share of the variables, and no two lack the same one."""
    lacker = np.random.default_rng([seed, 1]).random(truth.X.shape[1]) // share
    return replace(truth, X=truth.X.mask(pd.factorize(truth.batch)[0][:, None] == lacker))


def gap_error(model: lt.BFR, gappy: SimulatedStudies, truth: SimulatedStudies) -> float:
    """The root mean square error of the imputed cells, over that of their true means."""
    hidden, x = gappy.X.isna().to_numpy(), truth.X.to_numpy()
    filled = model.impute(gappy.X, **design_of(truth)).to_numpy()
    return float(np.linalg.norm((filled - x)[hidden]) / np.linalg.norm((truth.mean - x)[hidden]))


def with_types(
    truth: SimulatedStudies, kinds: Sequence[str]
) -> tuple[SimulatedStudies, dict[str, Any]]:
    """The columns seen as these types in turn, and the settings that say so."""
    latent = (truth.X - truth.X.mean()).to_numpy(copy=True)
    if truth.covariates is not None:  # at full strength it would decide most labels alone
        dose = (truth.covariates - truth.covariates.mean()).to_numpy()
        latent -= 0.8 * dose @ np.linalg.lstsq(dose, latent)[0]
    # A third label follows another variable's mean, with noise of its own.
    noise = np.random.default_rng(0).permuted((truth.X - truth.mean).to_numpy(), axis=0)
    third = (
        np.roll(latent - (truth.X - truth.mean).to_numpy(), latent.shape[1] // 2, axis=1) + noise
    )
    columns, types, events = {}, {}, {}
    for j, (name, kind) in enumerate(zip(truth.X, cycle(kinds))):
        y, types[name] = latent[:, j] - j % 3 * 0.75, kind
        if kind == "censored":
            columns[name], columns[f"{name}_event"] = np.exp(np.minimum(y, 0.5)), y < 0.5
            events[name] = f"{name}_event"
        else:
            columns[name] = observe(np.column_stack([y, third[:, j]]), kind)
    table = pd.DataFrame(columns).set_axis(truth.X.index)
    return replace(truth, X=table), {"types": types, "events": events}


def as_codes(mixed: SimulatedStudies) -> SimulatedStudies:
    """As a normal model would take it: numbers for ordered labels, indicators for the others."""
    table = mixed.X[[name for name in mixed.X if not name.endswith("_event")]]
    ordered = [name for name, kind in table.dtypes.items() if getattr(kind, "ordered", False)]
    table = table.assign(**{name: table[name].cat.codes for name in ordered})
    return replace(mixed, X=pd.get_dummies(table, drop_first=True).astype(float))


def with_counts(
    truth: SimulatedStudies, level: float, seed: int
) -> tuple[SimulatedStudies, pd.Series]:
    """Negative binomial counts whose log mean is a third of the true mean, and their depths."""
    rng, (n, p) = np.random.default_rng([seed, 2]), truth.X.shape
    depth = pd.Series(10 ** rng.uniform(-0.5, 0.5, n), truth.X.index)
    signal = (truth.mean - truth.mean.mean(axis=0)) / 3 + rng.standard_normal(p)
    rate = level * depth.to_numpy()[:, None] * np.exp(signal) * rng.gamma(10, 0.1, (n, p))
    return replace(truth, X=pd.DataFrame(rng.poisson(rate), depth.index, truth.X.columns)), depth


def recovered(truth: SimulatedStudies, model: lt.BFR) -> float:
    """The mean squared correlation of each true factor's scores with its best match."""
    design, count = design_matrix(truth), truth.scores.shape[1]
    scores = truth.scores - design @ np.linalg.lstsq(design, truth.scores)[0]
    if not model.n_factors_:
        return 0.0
    squares = np.corrcoef(scores, model.scores_, rowvar=False)[:count, count:] ** 2
    return float(squares[linear_sum_assignment(-squares)].sum() / count)
