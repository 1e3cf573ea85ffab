"""Weights under any proper prior: drawn by the plugin, with births and deaths by its log_evidence.

The prior is on the weights themselves, not their ratio to σ. Its scales stay at their defaults,
and each feature's slab probability is uniform.
"""

import numpy as np
from scipy.special import logit

from latentia.glfm.model import BIAS_VARIANCE, NOISE_RATE, Model, State
from latentia.glfm.sampler.collapsed import WeightPosterior

_BIRTHS = 6.0  # proposed in a sweep


def draw_weights(
    model: Model, state: State, fit: WeightPosterior, rng: np.random.Generator
) -> None:
    prior, frozen, given = model.prior, len(model.frozen), fit.regression
    gram, weights = fit.precision.copy(), state.weights[frozen:]
    np.fill_diagonal(gram, fit.counts)  # without the Gaussian prior
    precision, scales = state.sd**-2, prior.default_scales()
    for k in range(len(weights)):
        weights[k] = 0
        a, b = gram[k, k] * precision, (fit.cross[k] - gram[k] @ weights) * precision
        if k < given.n_bias:
            a += 1 / BIAS_VARIANCE
            weights[k] = rng.normal(b / a, a**-0.5)
            continue
        weights[k], slab = prior.draw(a, b, scales, float(state.log_odds[frozen + k]), rng)
        if prior.sparse:
            state.log_odds[frozen + k] = logit(rng.beta(1 + slab.sum(), 1 + (1 - slab).sum()))
    rss = given.squares + np.einsum("kd,kd->d", weights, gram @ weights - 2 * fit.cross)
    variance = (NOISE_RATE + np.maximum(rss, 0) / 2) / rng.standard_gamma(fit.noise_shape, len(rss))
    state.sd = np.sqrt(np.where(given.free_noise, variance, 1.0))


def births_and_deaths(model: Model, state: State, rng: np.random.Generator) -> None:
    """Each customer may propose one more singleton (a feature of its own), or one fewer."""
    prior, scales, precision = model.prior, model.prior.default_scales(), state.sd**-2
    customers = model.customers
    birth_chance = min(0.5, _BIRTHS / len(customers))
    singletons = model.n_fixed + np.flatnonzero(state.z[:, model.n_fixed :].sum(axis=0) == 1)
    owners, uniform = state.z[:, singletons].argmax(axis=0), rng.random(len(customers))
    born, kept = [], np.ones(state.z.shape[1], dtype=bool)
    log_rate = np.log(state.alpha / len(customers) * 0.5 / birth_chance)
    for index in np.flatnonzero(
        (uniform < birth_chance) | ((uniform >= 0.5) & np.isin(customers, owners))
    ):
        row = customers[index]
        own, residual = singletons[owners == row], state.latent[row] - state.z[row] @ state.weights
        if uniform[index] < birth_chance:
            log_odds = float(rng.logistic())
            log_evidence = prior.posterior(
                precision, residual * precision, scales, log_odds
            ).log_evidence
            if log_rate + log_evidence.sum() - np.log(len(own) + 1) > -rng.standard_exponential():
                weights = prior.draw(precision, residual * precision, scales, log_odds, rng)[0]
                born.append((np.arange(len(state.z)) == row, weights, log_odds))
        else:
            k = rng.choice(own)
            linear = (residual + state.weights[k]) * precision
            log_evidence = prior.posterior(
                precision, linear, scales, float(state.log_odds[k])
            ).log_evidence
            kept[k] = np.log(len(own)) - log_rate - log_evidence.sum() < -rng.standard_exponential()
    # Weights are drawn in column order, which would bias the chain if new features came last.
    count = int(kept.sum()) + len(born)
    order = np.concatenate(
        [np.arange(model.n_fixed), rng.permutation(np.arange(model.n_fixed, count))]
    )
    state.z = np.column_stack([state.z[:, kept], *(b[0] for b in born)]).take(order, axis=1)
    state.weights = np.vstack([state.weights[kept], *(b[1] for b in born)])[order]
    state.log_odds = np.append(state.log_odds[kept], [b[2] for b in born])[order]
