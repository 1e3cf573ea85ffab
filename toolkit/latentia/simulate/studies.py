"""Simulated multi-study data with a known truth."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from latentia.contracts import Array, InputError


@dataclass(frozen=True)
class SimulatedStudies:
    """`X`, `batch` and `covariates` go to `BFR.fit`. The rest is the truth."""

    X: pd.DataFrame
    batch: pd.Series | None
    covariates: pd.DataFrame | None
    scores: Array
    """Samples × factors."""
    loadings: Array
    """Variables × factors."""
    mean: Array
    """X without its noise."""
    noise_variance: Array
    """Variables × batches."""


def band_loadings(n_variables: int, n_factors: int = 10) -> Array:
    """Bands of ones, each overlapping the next by about a quarter."""
    width = int((n_variables + n_factors - 1) / (0.75 * n_factors + 0.25))
    loadings = np.zeros((n_variables, n_factors))
    for k, first in enumerate(np.linspace(0, max(n_variables - width, 0), n_factors)):
        loadings[round(first) : round(first) + width, k] = 1
    return loadings


def simulate_studies(
    n_samples: int = 200,
    n_variables: int = 250,
    n_factors: int = 10,
    *,
    n_batches: int = 2,
    loadings: Literal["bands", "dense"] | ArrayLike = "bands",
    noise: ArrayLike = 1.0,
    random_state: int | np.random.Generator | None = None,
) -> SimulatedStudies:
    """Draw from the designs of Avalos-Pacheco, Rossell and Savage, or a variation of them.

    With `n_batches=0` there is no batch or covariate, and the noise variance is 1. Otherwise one
    covariate, uniform on (0, 3), has the coefficient −2 for the first half of the variables and 2
    for the rest. Batches are equally likely, with means from 2 down to 0 and noise variances
    from 0.5 up to 0.75.

    `loadings` is "bands", "dense" (uniform on ±1) or a variables × factors matrix, which then
    sets both sizes. `noise` multiplies the noise variance: one number, or one a variable.
    """
    rng = np.random.default_rng(random_state)
    if not isinstance(loadings, str):
        truth = np.asarray(loadings, dtype=float)
    elif loadings == "bands":
        truth = band_loadings(n_variables, n_factors)
    elif loadings == "dense":
        truth = rng.uniform(-1, 1, (n_variables, n_factors))
    else:
        raise InputError(f"loadings must be 'bands', 'dense' or a matrix, not {loadings!r}.")
    n, (p, q) = n_samples, truth.shape
    samples = pd.Index([f"s{i + 1}" for i in range(n)], name="sample")
    scores = rng.standard_normal((n, q))
    mean = scores @ truth.T
    batch = covariates = None
    codes, levels = np.zeros(n, dtype=int), np.ones(1)
    if n_batches:
        codes, levels = rng.integers(n_batches, size=n), np.linspace(0.5, 0.75, n_batches)
        dose = rng.uniform(0, 3, n)
        mean += np.outer(dose, np.where(np.arange(p) < round(p / 2), -2, 2))
        mean += np.linspace(2, 0, n_batches)[codes, None]
        batch = pd.Series([f"study{code + 1}" for code in codes], index=samples, name="batch")
        covariates = pd.DataFrame({"dose": dose}, index=samples)
    variance = np.outer(np.broadcast_to(noise, p), levels)
    values = mean + rng.standard_normal((n, p)) * np.sqrt(variance.T)[codes]
    X = pd.DataFrame(values, index=samples, columns=[f"x{j + 1}" for j in range(p)], copy=False)
    return SimulatedStudies(X, batch, covariates, scores, truth, mean, variance)
