"""The update of each block of parameters given the others, which all three methods share.

In batch l, a row is x = φ'f + d·effects + noise of precision τ_l. `data/sums.py` has the shapes.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from latentia.bfr.data.sums import Effects, Moments, Scores
from latentia.bfr.methods.state import EffectsPrior, Loadings, Problem, State
from latentia.contracts import Array, FitError

_BLOCK = 12


def sweep_loadings(
    state: State, moments: Moments, update: Callable[[int, Array, Array], Array]
) -> Array:
    """New loadings (q, p), from `update(k, a, b)` for each factor k in order.

    Given the other factors, the likelihood of a loading m = φ_kj is exp(b·m − a·m²/2), with

        a = Σ_l τ_lj second_l[k, k]
        b = Σ_l τ_lj (cross_l[k, j] − Σ_{h ≠ k} second_l[k, h] φ_hj)
    """
    mean, precision = state.loadings.mean.copy(), state.precision
    n_factors = len(mean)
    a = np.einsum("lkk->kl", moments.second) @ precision
    b = np.einsum("lkj,lj->kj", moments.cross, precision)
    off_diagonal = (moments.second * (1 - np.eye(n_factors))).transpose(1, 0, 2).copy()
    for first in range(0, n_factors, _BLOCK):
        # Factors outside a block do not change while it is updated, so one product subtracts them.
        block = slice(first, first + _BLOCK)
        inner, outer = off_diagonal[block, :, block].copy(), off_diagonal[block]
        if n_factors > _BLOCK:
            outer[:, :, block] = 0
            outside = (outer.reshape(-1, n_factors) @ mean).reshape(len(outer), *precision.shape)
            b[block] -= np.einsum("klj,lj->kj", outside, precision)
        for k, coupling in enumerate(inner, first):
            inside = np.einsum("lj,lj->j", coupling @ mean[block], precision)
            mean[k] = update(k, a[k], b[k] - inside)
    return mean


def noise_statistics(state: State, moments: Moments, loadings: Loadings) -> tuple[Array, Array]:
    """The expected RSS under new loadings, and its degrees of freedom, for each noise variance."""
    return state.data.noise_sums(moments.residual_squares(loadings.mean, loadings.variance))


def update_effects(
    state: State,
    moments: Moments,
    prior: EffectsPrior | None,
    rng: np.random.Generator | None = None,
) -> State:
    """Weighted ridge regression of x − φ'f on the design or, given `rng`, a posterior draw.

    The batch means are eliminated first, so the system is c × c however many batches there are.
    """
    if prior is None:
        return state
    grams, precision = state.data.design.grams, state.precision
    target = state.data.design_cross - moments.design.transpose(0, 2, 1) @ state.loadings.mean
    target *= precision[:, None]

    # The batch means where the coefficients are zero.
    covariate_sums, sizes = grams[:, :-1, -1], grams[:, -1:, -1]
    mean_precision = precision * sizes + prior.precision
    means = (target[:, -1] + prior.precision * prior.centre.means) / mean_precision
    error = 0.0 if rng is None else rng.standard_normal(means.shape) / np.sqrt(mean_precision)
    if not (n_covariates := covariate_sums.shape[1]):
        return replace(state, effects=Effects(prior.centre.coef, means + error))

    # The coefficients, from the Schur complement (p, c, c). Then the means given them.
    coupling = precision / mean_precision
    outer = covariate_sums[:, :, None] * covariate_sums[:, None]
    system = (
        np.tensordot(precision, grams[:, :-1, :-1], (0, 0))
        - np.tensordot(precision * coupling, outer, (0, 0))
        + prior.precision * np.eye(n_covariates)
    )
    right = target[:, :-1].sum(axis=0) + prior.precision * prior.centre.coef
    right -= covariate_sums.T @ (precision * means)
    if rng is not None:
        root = np.linalg.cholesky(system)
        right += np.einsum("jab,bj->aj", root, rng.standard_normal(right.shape))
    coef = np.linalg.solve(system, right.T[:, :, None])[:, :, 0].T
    return replace(state, effects=Effects(coef, means - coupling * (covariate_sums @ coef) + error))


def score_posterior(
    loadings: Array, variance: Array, precision: Array
) -> tuple[Array, Array, float]:
    """For one batch: the weights W = E[φ]·diag(τ) (q, p), the covariance V (q, q), and log det V.

    V = (I + Σ_j τ_j E[φ_j φ_j'])⁻¹, and a row with residual r has the posterior mean V·W·r.
    """
    weights = loadings * precision
    if not len(loadings):
        return weights, np.empty((0, 0)), 0.0
    information = weights @ loadings.T + np.diag(1 + variance @ precision)
    # NumPy and SciPy each have a thread pool, and alternating between them is five times slower.
    cholesky = np.linalg.cholesky(information)
    root = np.linalg.inv(cholesky)
    return weights, root.T @ root, -2 * np.log(cholesky.diagonal()).sum()


def update_scores(state: State) -> tuple[State, float]:
    """The scores' posterior, by the second of an iteration's two products with the data.

    Also the log likelihood with the scores integrated out, without its ½ log τ terms.
    """
    data, loadings, precision = state.data, state.loadings, state.precision
    posteriors = [score_posterior(loadings.mean, loadings.variance, row) for row in precision]
    products = data.project([weights for weights, _, _ in posteriors])
    means, log_likelihood = [], 0.0
    for batch, rows in enumerate(data.design.slices):
        effects, (weights, covariance, log_det) = state.effects.of_batch(batch), posteriors[batch]
        projected = products[rows] - data.design.matrix[rows] @ (effects @ weights.T)  # W·r
        means.append(projected @ covariance)
        squares = precision[batch] @ data.squares_around(batch, effects)
        mahalanobis = squares - np.vdot(projected, means[batch])
        log_likelihood += (data.counts[batch] * log_det - mahalanobis) / 2
    log_likelihood -= data.counts.sum() * data.n_variables * np.log(2 * np.pi) / 2
    scores = Scores(np.concatenate(means), np.stack([each[1] for each in posteriors]))
    return replace(state, scores=scores), float(log_likelihood)


def update_working_values(problem: Problem, state: State) -> tuple[State, float]:
    """Also the correction from the working values' log likelihood to the observed cells'."""
    if problem.latent is None:
        return state, 0.0
    data, correction = problem.latent.expect(state.data, state.fitted(), state.noise.precision)
    return replace(state, data=data), correction


def expectation_step(problem: Problem, state: State) -> State:
    """Update the scores and the working values, and evaluate the objective."""
    state, log_likelihood = update_scores(state)
    state, correction = update_working_values(problem, state)
    return with_objective(problem, state, log_likelihood + correction)


def with_objective(problem: Problem, state: State, log_likelihood: float) -> State:
    """Add up the terms of the objective, and name any that is not finite."""
    effects_prior = problem.effects_prior
    terms = {
        "likelihood": log_likelihood,
        f"prior '{problem.prior.name}'": float(state.loadings.objective.sum()),
        "noise variances": state.noise.objective,
        "coefficients": effects_prior.log_density(state.effects) if effects_prior else 0.0,
    }
    if broken := [name for name, value in terms.items() if not np.isfinite(value)]:
        raise FitError(
            f"The objective is no longer a finite number, in its terms for: {', '.join(broken)}. "
            "Check plugins of your own with latentia.testing, and any start values."
        )
    return replace(state, objective=sum(terms.values()))
