"""The mean of a variable in a batch that did not measure it."""

import numpy as np

from latentia.bfr.predict.model import FactorModel
from latentia.contracts import Array

_ALTERNATIONS = 10
_RIDGES = np.append(np.geomspace(0.01, 1e4, 13), np.inf)


def predict_unmeasured_means(model: FactorModel, means: Array, n_seen: Array) -> Array:
    """`means` (batches, p), with a prediction wherever `n_seen` is 0.

    That is the variable's level in the other batches, plus the batch's shift. Each batch's shifts
    are a ridge regression on a constant and the loadings. Levels and shifts are fitted alternately.
    """
    known, scale = n_seen > 0, model.scale
    if known[:, scale > 0].all():
        return means
    weight = n_seen / np.maximum(n_seen.sum(axis=0), 1)
    compared = known & (known.sum(axis=0) > 1) & (scale > 0)
    terms, shifts = np.vstack([np.ones(len(scale)), model.loadings]), np.zeros_like(means)
    spectra = [np.linalg.eigh(terms[:, own] @ terms[:, own].T) for own in compared]
    for _ in range(_ALTERNATIONS):
        level = (weight * (means - shifts)).sum(axis=0)
        deviations = np.divide(means - level, scale, out=np.zeros_like(means), where=compared)
        for shift, deviation, own, (eigenvalues, vectors) in zip(
            shifts, deviations, compared, spectra, strict=True
        ):
            cross = vectors.T @ (terms @ deviation)
            shift[:] = (
                vectors
                @ _ridge(eigenvalues, cross, deviation @ deviation, own.sum())
                @ terms
                * scale
            )
    return np.where(known, means, (weight * (means - shifts)).sum(axis=0) + shifts)


def _ridge(eigenvalues: Array, cross: Array, squares: float, count: int) -> Array:
    """Coefficients in the eigenbasis, with the penalty chosen by generalised cross-validation."""
    coef = cross / (eigenvalues + _RIDGES[:, None])
    rss = squares - (coef * (2 * cross - eigenvalues * coef)).sum(axis=1)
    df = count - 2 - (eigenvalues / (eigenvalues + _RIDGES[:, None])).sum(axis=1)
    if not (usable := df > 0).any():
        return coef[-1]
    return coef[usable][np.argmin(rss[usable] / df[usable] ** 2)]
