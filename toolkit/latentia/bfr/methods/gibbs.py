"""One sweep of the Gibbs sampler, for the model of `variational.py`.

The number of factors and the prior's scales stay as they start. In a state, each `mean` is a draw
and `inclusion` is 0 or 1. `chains.py` runs the sweeps and summarises them.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from latentia.bfr.data.sums import Effects, Moments, Scores
from latentia.bfr.methods.conditionals import (
    noise_statistics,
    sweep_loadings,
    update_effects,
    update_scores,
    with_objective,
)
from latentia.bfr.methods.noise import PooledNoise
from latentia.bfr.methods.state import EffectsPrior, Loadings, Problem, State, slab_prior_shape
from latentia.contracts import Array, Prior


def step(problem: Problem, state: State, rng: Generator) -> State:
    assert isinstance(state.noise, PooledNoise)
    moments = state.data.moments(state.scores, state.effects)
    # 1. Each loading φ with its slab indicator γ, then the slab weights ζ.
    loadings = _draw_loadings(problem.prior, state, moments, rng)
    # 2. The variables' noise levels, then the precisions τ.
    noise = state.noise.draw(*noise_statistics(state, moments, loadings), rng)
    # 3. The effects θ and β.
    state = replace(state, loadings=loadings, noise=noise)
    state = update_effects(state, moments, problem.effects_prior, rng)
    problem.on_step()
    # 4. The scores and the latent cells.
    state, log_likelihood = update_scores(state)
    return with_objective(problem, draw_latent_variables(problem, state, rng), log_likelihood)


def _draw_loadings(prior: Prior, state: State, moments: Moments, rng: Generator) -> Loadings:
    old = state.loadings
    (n_factors, p), inclusion = old.mean.shape, np.empty_like(old.mean)

    def draw(k: int, a: Array, b: Array) -> Array:
        values, inclusion[k] = prior.draw(a, b, old.scales[k], float(old.log_odds[k]), rng)
        return values

    values = sweep_loadings(state, moments, draw)
    # ζₖ ~ Beta(1/k + included, 1 + p − included), whose odds are a ratio of two gamma draws.
    included = inclusion.sum(axis=1)
    gammas = rng.standard_gamma([slab_prior_shape(n_factors) + included, 1 + p - included])
    log_slab, log_spike = np.log(np.maximum(gammas, np.finfo(float).tiny))
    log_odds = log_slab - log_spike if prior.sparse else old.log_odds
    return Loadings(
        values, np.zeros_like(values), inclusion, old.scales, log_odds, np.zeros(n_factors)
    )


def draw_latent_variables(problem: Problem, state: State, rng: Generator) -> State:
    """Draw the scores from the posterior that the state holds, and then the latent cells."""
    assert problem.effects_prior is not None
    scores, roots = state.scores.mean.copy(), np.linalg.cholesky(state.scores.covariance)
    for rows, root in zip(state.data.design.split(scores), roots, strict=True):
        rows += rng.standard_normal(rows.shape) @ root.T
    state = replace(state, scores=Scores(scores, np.zeros_like(roots)))
    # With many variables, scores and parameters are so correlated that Gibbs steps mix slowly.
    # Two Metropolis moves change both at once, and leave the fitted mean as it is.
    state = _shift_move(problem.effects_prior, state, rng)
    state = _scale_move(problem.prior, state, rng)
    if problem.latent is None:
        return state
    data = problem.latent.draw(state.data, state.fitted(), state.noise.precision, rng)
    return replace(state, data=data)


def _shift_move(prior: EffectsPrior, state: State, rng: Generator) -> State:
    """Move a linear function of the design out of the scores and into the effects.

    The proposal is exact for the scores' prior, so only the effects' prior is left in the ratio.
    """
    design, scores, loadings = state.data.design, state.scores.mean, state.loadings.mean
    slopes, intercepts = design.least_squares(scores + rng.standard_normal(scores.shape))
    old = state.effects
    moved = Effects(old.coef + slopes @ loadings, old.means + intercepts @ loadings)
    if prior.log_density(moved) - prior.log_density(old) < -rng.exponential():
        return state
    scores = scores - design.covariates @ slopes - intercepts[design.batch]
    return replace(state, effects=moved, scores=replace(state.scores, mean=scores))


def _scale_move(prior: Prior, state: State, rng: Generator) -> State:
    """Multiply each factor's loadings by a log-normal proposal, and divide its scores by it."""
    loadings, scores = state.loadings, state.scores.mean
    (n_factors, p), n = loadings.mean.shape, len(scores)
    scale = np.exp(rng.standard_normal(n_factors) * 1.5 / np.sqrt(n + p))
    # The log acceptance ratio: the Jacobian, the scores' prior, and then the loadings' prior.
    log_ratio = (p - n) * np.log(scale) + (scores**2).sum(axis=0) * (1 - scale**-2) / 2
    for k, values in enumerate(loadings.mean):
        both = np.concatenate([values * scale[k], values])
        density = prior.log_density(both, loadings.scales[k], float(loadings.log_odds[k]))
        log_ratio[k] += density[:p].sum() - density[p:].sum()
    scale[log_ratio < -rng.standard_exponential(n_factors)] = 1
    return replace(
        state,
        loadings=replace(loadings, mean=loadings.mean * scale[:, None]),
        scores=replace(state.scores, mean=scores / scale),
    )
