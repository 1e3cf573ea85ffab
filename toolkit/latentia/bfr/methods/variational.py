"""Variational Bayes, with learned prior scales and a learned number of factors.

For row i in batch l, variable j and factor k, with r_ij = x_ij − θ_j'v_i − β_lj:

    r_ij = φ_j'f_i + N(0, 1/τ_lj)          f_i ~ N(0, I)
    φ_jk ~ slab if γ_jk, else spike        γ_jk ~ Bernoulli(ζ_k)        ζ_k ~ Beta(1/k, 1)
    τ_lj ~ Gamma(ν_j/2, ν_j·u_j·g_l/2)     with the levels u and g of `noise.py`

The posterior is approximated by Π q(f_i) · Π q(φ_jk, γ_jk) · Π q(ζ_k) · Π q(τ_lj), in which
q(f_i) = N(m_i, V_l). The effects θ and β, the levels and the prior's scales are point estimates.
With n_l the batch's degrees of freedom and K the number of factors, the bound (ELBO) is

    (1)   Σ_lj [ n_l/2 · (E log τ_lj − log 2π) − E[τ_lj] · S_lj / 2 ]       expected log likelihood
    (2) − Σ_l ½ [ Σ_i m_i'm_i + n_l · (tr V_l − log det V_l − K) ]          KL of the scores
    (3) − Σ_jk E KL[ q(φ_jk, γ_jk) ‖ p(φ_jk, γ_jk | ζ_k) ]                  KL of the loadings
    (4) − Σ_k KL[ q(ζ_k) ‖ Beta(1/k, 1) ]                                   KL of the slab weights
    (5) − Σ_lj KL[ q(τ_lj) ‖ p(τ_lj) ] − Σ_j ε / (2 u_j)                    KL of the noise
    (6) + log p(θ, β)                                                       0 under the flat prior

where ε = 1e-4, and S_lj is the expected residual sum of squares:

    S_lj = Σ_i (r_ij − E[φ_j]'m_i)² + n_l · E[φ_j]'V_l E[φ_j]
           + Σ_k Var[φ_jk] · (Σ_i m_ik² + n_l · V_l[k, k])

`Loadings.objective` holds (3) and (4). `Noise.objective` holds (5) and the E log τ part of (1).
`update_scores` returns (2) and the rest of (1). docs/bfr-method.md says what changes with latent
cells, or under an improper prior.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaln, digamma

from latentia.bfr.data.sums import BatchedData, Moments, Scores
from latentia.bfr.methods.conditionals import (
    expectation_step,
    noise_statistics,
    sweep_loadings,
    update_effects,
    update_working_values,
)
from latentia.bfr.methods.noise import PooledNoise
from latentia.bfr.methods.state import Loadings, Problem, Run, State, slab_prior_shape
from latentia.bfr.start.principal import Start, start_noise_sums
from latentia.contracts import Array, Prior, Scales

_WARM_UP_STEPS = 3


@dataclass(frozen=True)
class VariationalLoadings(Loadings):
    proposed_scales: list[Scales]
    """The prior's next scales. They may lower the bound, so only `_extrapolate` tries them."""
    contribution: Array
    """(q,): roughly what each factor adds to the bound, before the KL of its scores."""


def fit(problem: Problem, data: BatchedData, start: Start, max_iter: int, tol: float) -> Run:
    """Raise the bound until two steps running gain little, and no factor can be dropped."""
    state = previous = _initial_state(problem, data, start)
    trace, accepted, small_steps = [state.objective], 0, 0
    while len(trace) < max_iter:
        stalled = small_steps >= 2
        if (following := _prune(problem, state, stalled)) is not None:
            state, accepted, small_steps = following, 0, 0
        elif stalled:
            return Run(state, trace, True)
        else:
            # Nesterov's momentum, restarted with a plain step whenever the bound falls.
            following = step(problem, _extrapolate(state, previous, accepted / (accepted + 3)))
            accepted += 1
            if following.objective < state.objective:
                following, accepted = step(problem, state), 0
            # Latent cells hold less information, and their working values converge more slowly.
            least_gain = tol * data.counts.sum() * data.n_variables * state.data.mean_weight**2
            is_small = abs(following.objective - state.objective) <= least_gain
            small_steps = small_steps + 1 if is_small else 0
        previous, state = state, following
        trace.append(state.objective)
    return Run(state, trace, False)


def _initial_state(problem: Problem, data: BatchedData, start: Start) -> State:
    noise = PooledNoise.start(*start_noise_sums(data, start.squares))
    loading_precision = data.counts @ data.weighted_precision(noise.precision)
    included = start.loadings**2 * loading_precision > 9  # three standard errors from zero
    order = np.argsort(-included.sum(axis=1), kind="stable")  # ζ's prior expects denser ones first
    mean, zeros = start.loadings[order], np.zeros(len(order))
    scales = [
        problem.prior.start_scales(loading_precision, loading_precision * row) for row in mean
    ]
    loadings = Loadings(mean, np.zeros_like(mean), included[order] * 1.0, scales, zeros, zeros)
    scores = Scores(start.scores[:, order], np.zeros((data.n_batches, len(order), len(order))))
    state = State(data, loadings, noise, data.zero_effects(), scores)
    state = step(problem, update_working_values(problem, state)[0])
    # The start filled latent cells with averages, which weakens its factors. Let them recover
    # before any is pruned.
    for _ in range(round(_WARM_UP_STEPS / state.data.mean_weight) if problem.latent else 0):
        state = step(problem, state)
    return state


def step(problem: Problem, state: State) -> State:
    """One round of coordinate ascent."""
    assert isinstance(state.noise, PooledNoise)
    moments = state.data.moments(state.scores, state.effects)
    # 1. q(ζ), then q(φ, γ) one factor at a time.
    loadings = _update_loadings(problem.prior, state, moments)
    # 2. The noise levels, then q(τ).
    noise = state.noise.update(*noise_statistics(state, moments, loadings))
    # 3. θ and β.
    state = replace(state, loadings=loadings, noise=noise)
    state = update_effects(state, moments, problem.effects_prior)
    problem.on_step()
    # 4. q(f), the working values of latent cells, and the bound.
    return expectation_step(problem, state)


def _update_loadings(prior: Prior, state: State, moments: Moments) -> VariationalLoadings:
    """q(φ_jk = m) ∝ prior(m) · exp(b·m − a·m²/2), with the a and b of `sweep_loadings`."""
    old, total_df = state.loadings, state.data.counts.sum()
    variance, inclusion = np.empty((2, *old.mean.shape))
    objective, fit_gain = np.empty((2, len(old.mean)))
    log_odds, weight_terms = _update_slab_weights(prior, old.inclusion)
    proposed = []

    def update(k: int, a: Array, b: Array) -> Array:
        posterior = prior.posterior(a, b, old.scales[k], float(log_odds[k]))
        proposed.append(prior.update_scales(a, posterior, old.scales[k]))
        mean, variance[k], inclusion[k] = posterior[:3]
        # Term (3): −KL = log evidence − E[b·m − a·m²/2].
        explained = 2 * b * mean - a * (mean * mean + variance[k])
        objective[k] = posterior.log_evidence.sum() - explained.sum() / 2
        if not prior.proper:
            # The bound would grow without limit with the loadings' size, so take their mode.
            mean, variance[k] = prior.em_update(a, b, inclusion[k], old.scales[k]), 0
            objective[k] = prior.log_density(mean, old.scales[k], 0.0).sum()
        # What term (1) would lose without this factor, once the noise had grown to absorb it.
        fit_gain[k] = total_df / 2 * np.log1p(np.maximum(explained / total_df, -0.5)).sum()
        return mean

    mean = sweep_loadings(state, moments, update)
    objective += weight_terms
    return VariationalLoadings(
        mean, variance, inclusion, old.scales, log_odds, objective, proposed, fit_gain + objective
    )


def _update_slab_weights(prior: Prior, inclusion: Array) -> tuple[Array, Array]:
    """q(ζ_k) = Beta(1/k + Σ_j γ_jk, 1 + p − Σ_j γ_jk): its expected log odds, and its terms."""
    n_factors, p = inclusion.shape
    if not prior.sparse:
        return np.zeros(n_factors), np.zeros(n_factors)
    shape, included = slab_prior_shape(n_factors), inclusion.sum(axis=1)
    slab, spike = shape + included, 1 + p - included
    log_slab, log_spike = digamma([slab, spike]) - digamma(slab + spike)  # E log ζ, E log(1 − ζ)
    divergence = (  # term (4)
        betaln(shape, 1) - betaln(slab, spike) + included * log_slab + (p - included) * log_spike
    )
    # Term (3) weights slab and spike by the exponentials of these two. The prior is given only
    # their odds, so the log of their sum is added here for each loading.
    return log_slab - log_spike, p * np.logaddexp(log_slab, log_spike) - divergence


def _extrapolate(state: State, previous: State, momentum: float) -> State:
    """Continue the last move of the loadings and scores, and adopt the proposed scales."""
    loadings = state.loadings
    assert isinstance(loadings, VariationalLoadings)
    mean = loadings.mean + momentum * (loadings.mean - previous.loadings.mean)
    scores = state.scores.mean + momentum * (state.scores.mean - previous.scores.mean)
    return replace(
        state,
        loadings=replace(loadings, mean=mean, scales=loadings.proposed_scales),
        scores=replace(state.scores, mean=scores),
    )


def _prune(problem: Problem, state: State, stalled: bool) -> State | None:
    """The state without the factors that cost more than they add, unless that lowers the bound.

    Once the fit has `stalled`, the weakest factor is tried too if it adds under twice its cost.
    """
    loadings, scores, counts = state.loadings, state.scores, state.data.counts
    assert isinstance(loadings, VariationalLoadings)
    if not problem.prior.proper or not len(loadings.mean):
        return None
    # Each factor's part of term (2), ignoring the covariances between factors.
    variance = np.einsum("lkk->lk", scores.covariance)
    cost = ((scores.mean**2).sum(axis=0) + counts @ (variance - 1 - np.log(variance))) / 2
    gain = loadings.contribution - cost
    keep = gain > 0
    if keep.all():
        if not stalled or gain.min() > cost[gain.argmin()]:
            return None
        keep[gain.argmin()] = False
    trial = expectation_step(problem, replace(state, loadings=_subset(loadings, keep)))
    for _ in range(round((3 if stalled else 1) / state.data.mean_weight)):
        trial = step(problem, trial)
        if trial.objective >= state.objective:
            return trial
    return None


def _subset(loadings: Loadings, keep: Array) -> Loadings:
    return Loadings(
        loadings.mean[keep],
        loadings.variance[keep],
        loadings.inclusion[keep],
        [loadings.scales[k] for k in np.flatnonzero(keep)],
        loadings.log_odds[keep],
        loadings.objective[keep],
    )
