"""Call a copy of BFR.BE that the user supplies."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import latentia_r
from latentia.contracts import Array

PRIORS = {"flat": "Flat", "spike_slab": "Normal", "mom": "N.MOM"}

_LOAD = """
for (name in c("MASS", "Matrix", "matrixcalc", "mvtnorm", "plyr")) {
  suppressPackageStartupMessages(library(name, character.only = TRUE))
}
copy <- new.env(parent = globalenv())
# It takes one formula each from mombf and LaplacesDemon. These are no slower.
copy$dmom <- function(x, tau) x^2 / tau * dnorm(x, sd = sqrt(tau))
copy$logdet <- function(x) 2 * sum(log(diag(chol(x))))
for (file in c("BFR.BE.EM.FUN.R", "BFR.BE.EM.R")) sys.source(file.path(folder, "R", file), copy)
copy$without_traces <- function(...) {
  fit <- copy$BFR.BE.EM(...)
  fit[!startsWith(names(fit), "trace")]
}
as.list(copy)
"""


@cache
def functions(folder: Path) -> dict[str, Any]:
    return latentia_r.evaluate(_LOAD, folder=str(folder))


def fit(
    folder: Path, X: Any, prior: str, batch: Any = None, covariates: Any = None, **settings: Any
) -> dict[str, Array]:
    """`BFR.BE.EM`, whose arguments `settings` are. `sigma` has a column for each batch."""
    found = functions(folder)["without_traces"](
        np.asarray(X),
        None if covariates is None else np.asarray(covariates),
        None if batch is None else pd.get_dummies(batch).to_numpy(float),
        prior=PRIORS[prior],
        varianceBE=batch is not None,
        **settings,
    )
    found = {name: np.asarray(value) for name, value in found.items()}
    return found | {"sigma": found["sigma"].reshape(X.shape[1], -1)}


def start(loadings: Array, coef: Array, slab_weights: Array) -> dict[str, Array]:
    """Its `init`. It logs the last three, and uses none of them."""
    unused = np.full(loadings.shape, 0.5)
    given = {"M": loadings, "theta": coef, "g.theta": slab_weights}
    return given | {"sigma": np.eye(len(loadings)), "D": unused, "p.gamma": unused}
