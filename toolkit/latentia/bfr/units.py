"""From the engine's standardised state to a model in the user's units."""

from dataclasses import replace

import numpy as np

from latentia.bfr.analysis.draws import FactorDraws
from latentia.bfr.data.prepare import Prepared
from latentia.bfr.methods.chains import Sampled
from latentia.bfr.methods.state import State
from latentia.bfr.predict.model import FactorModel
from latentia.bfr.predict.unmeasured import predict_unmeasured_means
from latentia.contracts import Array


def _widen(values: Array, used: Array) -> Array:
    """With zeros for the variables that were left out."""
    full = np.zeros((*values.shape[:-1], len(used)), values.dtype)
    full[..., used] = values
    return full


def to_model(
    prepared: Prepared, state: State, n_seen: Array | None, published: bool
) -> tuple[FactorModel, Array]:
    """The model, and the signed permutation that takes the state's factors to the model's."""
    data, used, loadings = state.data, prepared.varying, state.loadings
    order = np.argsort(-(loadings.mean**2).sum(axis=1), kind="stable")
    if published:
        order = order[(loadings.inclusion[order] > 0.5).any(axis=1)]
    # Cubes let the large loadings decide the sign, and do not depend on the order of variables.
    signs = np.where((loadings.mean[order] ** 3).sum(axis=1, keepdims=True) < 0, -1, 1)

    sizes = data.design.sizes
    seen = n_seen[:, used] if published and n_seen is not None else sizes[:, None]
    variance = 1 / data.precision(state.noise.precision)
    # One cell in a batch cannot estimate a variance, so it takes the other batches' average.
    weight = np.maximum(seen - 1, 1e-9) * np.ones_like(variance)
    variance = np.where(seen > 1, variance, np.average(variance, axis=0, weights=weight))
    scale = _widen(prepared.scale, used)
    coef = prepared.least_squares.coef + _widen(state.effects.coef, used) * scale
    means = prepared.least_squares.means + _widen(state.effects.means, used) * scale
    model = FactorModel(
        scale=scale,
        loadings=_widen(signs * loadings.mean[order], used),
        loading_variance=_widen(loadings.variance[order], used),
        inclusion=_widen(loadings.inclusion[order], used),
        noise_variance=_widen(variance, used),
        means=means,
        coef=coef / prepared.covariate_scale[:, None],
        covariate_centre=prepared.covariate_centre,
        batch_sizes=sizes,
        batch_shares=sizes / sizes.sum(),
    )
    if n_seen is not None:
        model = replace(model, means=predict_unmeasured_means(model, means, n_seen))
    return model, signs * np.eye(len(loadings.mean))[order]


def to_draws(prepared: Prepared, sampled: Sampled, permutation: Array) -> FactorDraws:
    draws, used, effects = sampled.draws, prepared.varying, sampled.average.effects
    permutation = permutation.astype(np.float32)
    coef = (draws["coef"] - effects.coef) / prepared.covariate_scale[:, None]
    loadings = _widen(permutation @ draws["loadings"], used)
    sizes = np.einsum("cdkj,cdkj->kcd", loadings, loadings).astype(float)
    return FactorDraws(
        loadings=loadings,
        scores=(draws["scores"] @ permutation.T)[:, :, np.argsort(prepared.order)],
        coef=_widen(coef.astype(np.float32), used),
        means=_widen(draws["means"] - effects.means.astype(np.float32), used),
        noise_variance=_widen(draws["noise_variance"], used),
        traces=sampled.traces | {f"factor{k}_size": size for k, size in enumerate(sizes, 1)},
    )
