"""Draw the noise, the weights and their variance under the Gaussian prior."""

import numpy as np

from latentia.glfm.model import WEIGHT_VARIANCE_RATE, WEIGHT_VARIANCE_SHAPE, Model, State
from latentia.glfm.sampler.collapsed import WeightPosterior


def draw_weights(
    model: Model, state: State, fit: WeightPosterior, rng: np.random.Generator
) -> None:
    variance = fit.noise_rate / rng.standard_gamma(fit.noise_shape, len(state.sd))
    state.sd = np.sqrt(np.where(model.rows.free_noise, variance, 1.0))
    standardised = fit.root.T @ (
        fit.projected / state.sd + rng.standard_normal(fit.projected.shape)
    )
    state.weights = np.concatenate([model.frozen, standardised * state.sd])
    features = standardised[fit.regression.n_bias :]
    rate = WEIGHT_VARIANCE_RATE + float(np.vdot(features, features)) / 2
    state.weight_variance = rate / rng.standard_gamma(WEIGHT_VARIANCE_SHAPE + features.size / 2)
