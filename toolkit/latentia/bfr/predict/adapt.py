"""Learn a new batch's shift and noise, with the loadings and coefficients fixed."""

from dataclasses import replace

import numpy as np

from latentia.bfr.methods.noise import PooledNoise
from latentia.bfr.predict.inference import infer
from latentia.bfr.predict.model import FactorModel
from latentia.bfr.predict.unmeasured import predict_unmeasured_means
from latentia.contracts import Array
from latentia.encoding.design import Design
from latentia.encoding.rows import Rows, seen_cells

_STEPS, _STEPS_WITH_LIKELIHOODS = 8, 25


def with_batch(
    model: FactorModel, x: Array, typed: Rows | None, design: Design, shared_noise: bool
) -> FactorModel:
    """The model with one more batch, learned by EM from its plain columns `x` and `typed` ones.

    The new batch gets no share in the average batch, so earlier corrections do not change.
    """
    n_rows, n_plain = x.shape
    x = np.asfortranarray(x)  # as the fitted mean is laid out
    seen = seen_cells(x, typed)
    gaps, n_seen = ~seen, seen.sum(axis=0)
    learns_noise = (model.scale > 0) & (n_seen > 1) & (not shared_noise)
    if typed is not None:
        learns_noise[n_plain:] &= typed.free_noise
    # A variable that was constant in the fit has no model, so it gets no shift.
    learns_mean = (model.scale > 0) | (np.ptp(model.means, axis=0) > 0)

    # Start the new batch at the average of the fitted ones.
    average_mean = model.batch_shares @ model.means
    average_noise = model.batch_shares @ model.noise_variance
    adapted = replace(
        model,
        means=np.vstack([model.means, average_mean]),
        noise_variance=np.vstack([model.noise_variance, average_noise]),
        batch_sizes=np.append(model.batch_sizes, n_rows),
        batch_shares=np.append(model.batch_shares, 0),
    )
    # For pooling the noise, all fitted batches are one group and the new batch is another.
    n_fitted = np.full(learns_noise.sum(), model.batch_sizes.sum())
    counts = np.stack([n_fitted, n_seen[learns_noise] - 1.0])
    fitted_squares, loadings = (
        n_fitted * average_noise[learns_noise],
        model.loadings[:, learns_noise],
    )

    scores, covariance = np.zeros((n_rows, len(model.loadings))), None
    for _ in range(_STEPS if typed is None else _STEPS_WITH_LIKELIHOODS):
        # 1. M-step for the mean. As in a fit, a batch's scores average zero.
        residual, variance = _residuals(adapted, x, typed, scores - scores.mean(axis=0), design)
        residual[gaps] = 0
        shift = residual.sum(axis=0) / np.maximum(n_seen, 1)
        adapted.means[-1] += shift * learns_mean
        # 2. M-step for the noise, from the expected residual sums of squares.
        if covariance is not None and learns_noise.any():
            residual -= shift
            residual /= np.where(learns_noise, model.scale, np.inf)
            residual[gaps] = 0
            squares = np.einsum("ij,ij->j", residual, residual)[learns_noise]
            squares += variance[learns_noise] / model.scale[learns_noise] ** 2
            squares += counts[1] * np.einsum("kj,kj->j", loadings, covariance @ loadings)
            with np.errstate(all="ignore"):
                noise = PooledNoise.start(np.array([fitted_squares, squares]), counts)
            adapted.noise_variance[-1, learns_noise] = 1 / noise.precision[1]
        # 3. E-step for the scores.
        found = infer(adapted, x, typed, design)
        scores, covariance = found.scores, found.covariance / n_rows

    means = np.stack([average_mean, adapted.means[-1]])
    observed = np.stack([np.full_like(n_seen, n_rows), n_seen])
    adapted.means[-1] = predict_unmeasured_means(model, means, observed)[1]
    return adapted


def _residuals(
    model: FactorModel, x: Array, typed: Rows | None, scores: Array, design: Design
) -> tuple[Array, Array]:
    """Each cell's mean residual, and the variances summed over each column's seen cells."""
    mean, n_plain = model.fitted_mean(scores, design), x.shape[1]
    variance = np.zeros(mean.shape[1])
    if typed is not None:
        sd = (np.sqrt(model.noise_variance[-1]) * model.scale)[n_plain:]
        latent = typed.moments(typed.parameters, mean[:, n_plain:], sd)
        x = np.hstack([x, latent.mean])
        variance[n_plain:] = latent.variance.sum(axis=0, where=typed.observed)
    return np.subtract(x, mean, out=mean), variance
