"""Call a copy of GLFM whose R package the user has installed."""

import contextlib
import ctypes
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import latentia_r
from latentia.contracts import Array

_FIT = """
for (name in c("matrixStats", "RcppGSLExample")) library(name, character.only = TRUE)
for (file in c("GLFM_infer.R", "GLFM_computeMAP.R")) source(file)
x[is.na(x)] <- NaN
took <- system.time(fit <- GLFM_infer(list(X = x, C = kinds), list(z, settings)))
# Its helper sources six files at each call, and takes one row at a time. Rows share patterns.
z <- fit$hidden$Z
pattern <- apply(z, 1, paste, collapse = "")
for (j in seq_len(ncol(x) * fill)) {
  for (rows in split(which(is.nan(x[, j])), pattern[is.nan(x[, j])])) {
    x[rows, j] <- GLFM_computeMAP(kinds, z[rows[1], , drop = FALSE], fit$hidden, fit$params, j)
  }
}
list(took[["elapsed"]], z[, -1, drop = FALSE], x)
"""


class Fit(NamedTuple):
    seconds: float
    membership: Array
    """The last draw, without the bias."""
    filled: Array
    finished: bool
    """It returns early, with only a printed note, when a variance stops being finite."""


def evaluate(folder: Path, code: str, **variables: Any) -> Any:
    """In the folder of its R code, whose functions source each other by relative paths."""
    with contextlib.chdir(folder / "src" / "GLFMR"):
        return latentia_r.evaluate(code, **variables)


def first_features(n_rows: int, seed: int) -> Array:
    """The start that it would draw for itself."""
    return (np.random.default_rng([seed, 1]).random((n_rows, 2)) < 0.2) * 1.0


def fit(folder: Path, x: Any, letters: str, z: Array, sweeps: int, fill: bool = True) -> Fit:
    """In a process of its own, since its C++ prints freely and aborts on a numerical error."""
    # Unless the columns of labels come first, its recoding merges labels of the wrong column.
    order = np.argsort([letter not in "oc" for letter in letters], kind="stable")
    arguments = np.asarray(x)[:, order], [letters[j] for j in order], z * 1.0, sweeps, fill
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        found = pool.submit(_fit, folder, *arguments).result()
    return found._replace(filled=found.filled[:, np.argsort(order)])


def _fit(folder: Path, x: Array, kinds: list[str], z: Array, sweeps: int, fill: bool) -> Fit:
    settings = {"bias": 1, "Niter": sweeps, "missing": -1e9}  # its default, −1, can be a value
    with tempfile.TemporaryFile() as log:
        os.dup2(log.fileno(), 1)
        found = evaluate(folder, _FIT, x=x, kinds=kinds, z=z, settings=settings, fill=fill)
        ctypes.CDLL(None).fflush(None)
        log.seek(0)
        return Fit(*found, finished=b"After IT loop" in log.read())
