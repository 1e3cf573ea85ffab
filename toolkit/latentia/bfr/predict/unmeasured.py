"""The mean of a variable in a batch that did not measure it."""

import numpy as np

from latentia.bfr.predict.model import FactorModel
from latentia.contracts import Array

_TURNS = 10
_RIDGES = np.append(np.geomspace(0.01, 1e4, 13), np.inf)


def guess_unmeasured(model: FactorModel, means: Array, n_seen: Array) -> Array:
    """The variable's level in the other batches, plus the shift that this batch's others predict.

    A shift is predicted by a constant and the loadings. Levels and shifts are fitted by turns.
    """
    known, scale = n_seen > 0, model.scale
    if known[:, scale > 0].all():
        return means
    weight = n_seen / np.maximum(n_seen.sum(axis=0), 1)
    compared = known & (known.sum(axis=0) > 1) & (scale > 0)
    terms, shifts = np.vstack([np.ones(len(scale)), model.loadings]), np.zeros_like(means)
    spectra = [np.linalg.eigh(terms[:, own] @ terms[:, own].T) for own in compared]
    for _ in range(_TURNS):
        level = (weight * (means - shifts)).sum(axis=0)
        gaps = np.divide(means - level, scale, out=np.zeros_like(means), where=compared)
        for shift, gap, own, (values, vectors) in zip(shifts, gaps, compared, spectra, strict=True):
            pull = vectors.T @ (terms @ gap)
            shift[:] = vectors @ _ridge(values, pull, gap @ gap, own.sum()) @ terms * scale
    return np.where(known, means, (weight * (means - shifts)).sum(axis=0) + shifts)


def _ridge(values: Array, pull: Array, squares: float, count: int) -> Array:
    """Coefficients in the eigenbasis, with the ridge that generalised cross-validation prefers."""
    coef = pull / (values + _RIDGES[:, None])
    misfit = squares - (coef * (2 * pull - values * coef)).sum(axis=1)
    freedom = count - 2 - (values / (values + _RIDGES[:, None])).sum(axis=1)
    if not (usable := freedom > 0).any():
        return coef[-1]
    return coef[usable][np.argmin(misfit[usable] / freedom[usable] ** 2)]
