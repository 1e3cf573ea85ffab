"""Learn a new batch's shift and noise, with the loadings and coefficients fixed."""

from dataclasses import replace

import numpy as np

from latentia.contracts import Array
from latentia.factors.model import FactorModel
from latentia.factors.noise import PooledNoise
from latentia.factors.scores import score_posterior

_STEPS = 8


def with_batch(model: FactorModel, x: Array, covariates: Array, shared_noise: bool) -> FactorModel:
    """The new batch has no share in the average, so earlier corrections stay as they were."""
    residual = x - (covariates - model.covariate_centre) @ model.coef
    mean, used = residual.mean(axis=0), model.scale > 0
    variance = model.batch_shares @ model.noise_variance
    if len(x) > 1 and not shared_noise:
        variance[used] = _noise(
            model, (residual - mean)[:, used] / model.scale[used], variance[used]
        )
    return replace(
        model,
        means=np.vstack(
            [model.means, np.where(np.isnan(mean), model.batch_shares @ model.means, mean)]
        ),
        noise_variance=np.vstack([model.noise_variance, variance]),
        batch_sizes=np.append(model.batch_sizes, len(x)),
        batch_shares=np.append(model.batch_shares, 0),
    )


def _noise(model: FactorModel, residual: Array, known: Array) -> Array:
    """EM, borrowing from the fitted batches as far as the new one agrees with them."""
    loadings, doubt = model.loadings[:, model.scale > 0], model.loading_variance[:, model.scale > 0]
    counts, variance = np.array([model.batch_sizes.sum(), len(residual) - 1.0]), known
    for _ in range(_STEPS):
        weights, covariance, _ = score_posterior(loadings, doubt, 1 / variance)
        squares = ((residual - residual @ weights.T @ covariance @ loadings) ** 2).sum(axis=0)
        squares += counts[1] * np.einsum("kj,kj->j", loadings, covariance @ loadings)
        variance = (
            1 / PooledNoise.start(np.array([counts[0] * known, squares]), counts).precision[1]
        )
    return variance
