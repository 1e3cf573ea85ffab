"""Draw the noise, the weights and their variance under the Gaussian prior."""

import numpy as np

from latentia.glfm.model import SPREAD_RATE, SPREAD_SHAPE, Model, State
from latentia.glfm.sampler.collapsed import Evidence


def draw_weights(model: Model, state: State, fit: Evidence, rng: np.random.Generator) -> None:
    variance = fit.noise_rate / rng.standard_gamma(fit.noise_shape, len(state.sd))
    state.sd = np.sqrt(np.where(model.rows.free_noise, variance, 1.0))
    white = fit.root.T @ (fit.projected / state.sd + rng.standard_normal(fit.projected.shape))
    state.weights = np.concatenate([model.frozen, white * state.sd])
    features = white[fit.regression.n_bias :]
    rate = SPREAD_RATE + float(np.vdot(features, features)) / 2
    state.spread = rate / rng.standard_gamma(SPREAD_SHAPE + features.size / 2)
