"""Data sets for factor regression, and measures of a fit against the truth."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

import latentia as lt
from latentia.contracts import Array
from latentia.data.simulate import SimulatedStudies, band_loadings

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
    left, values, right = np.linalg.svd(x - fitted, full_matrices=False)
    return float(
        np.linalg.norm(fitted + left[:, :rank] * values[:rank] @ right[:rank] - truth.mean)
    )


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
