"""Split rows for cross-validation."""

import numpy as np

from latentia.contracts import Array


def stratified_folds(strata: Array, n_folds: int, rng: np.random.Generator) -> Array:
    """Each row's fold. Every stratum is dealt out evenly."""
    folds = np.empty(len(strata), dtype=int)
    folds[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata)) % n_folds
    return folds


def scorable(held_out: Array, labels: list[Array]) -> Array:
    """Without the rows that hold a label which the others lack: no fit could score those."""
    held_out = held_out.copy()
    for codes in labels:
        held_out &= np.isin(codes, codes[~held_out]) | np.isnan(codes)
    return held_out
