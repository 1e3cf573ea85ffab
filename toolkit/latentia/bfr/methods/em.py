"""The published algorithm: posterior modes by expectation–maximisation, with fixed prior scales.

The objective is the log posterior density of the loadings φ, slab weights ζ, noise precisions τ
and effects θ and β, with the scores and the slab indicators integrated out.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import betaln, expit, gammaln, logit

from latentia.bfr.data.latent import LatentCells
from latentia.bfr.data.prepare import Prepared
from latentia.bfr.data.sums import Effects, Moments, Scores
from latentia.bfr.methods.conditionals import (
    expectation_step,
    noise_statistics,
    sweep_loadings,
    update_effects,
)
from latentia.bfr.methods.noise import Noise
from latentia.bfr.methods.state import (
    EffectsPrior,
    Loadings,
    Problem,
    Run,
    State,
    slab_prior_shape,
)
from latentia.bfr.settings import Settings
from latentia.bfr.start.principal import principal_start, start_noise_sums
from latentia.contracts import Array, Prior
from latentia.numerics.chunks import chunks

PSI = 1.0
"""Prior variance of the coefficients and batch means."""
ETA = XI = 1.0
"""The prior on the noise: τ ~ Gamma(η/2, ηξ/2)."""
_LEAST_GAIN = 1e-3
_EDGE = 1e-14  # keeps the slab weight off 0 and 1, where its log prior is infinite


def fit(
    prepared: Prepared,
    latent: LatentCells | None,
    settings: Settings,
    has_design: bool,
    on_step: Callable[[], object],
) -> Run:
    """Iterate until no loading moves by more than `tol`, or the objective stalls."""
    effects_prior = _effects_prior(prepared, settings.scale) if has_design else None
    problem = Problem(settings.prior, effects_prior, latent, on_step)
    state, trace, tol = _initial_state(problem, prepared, settings), [], settings.tol
    for _ in range(settings.max_iter):
        previous, state = state, step(problem, state)
        trace.append(state.objective)
        moved = np.abs(state.loadings.mean - previous.loadings.mean).max(initial=0)
        if tol and (moved <= tol or abs(state.objective - previous.objective) <= _LEAST_GAIN):
            return Run(state, trace, True)
    return Run(state, trace, False)


def _effects_prior(prepared: Prepared, centred: bool) -> EffectsPrior:
    """N(0, ψ), where zero is each variable's overall mean if the data are `centred`."""
    fitted, data = prepared.least_squares, prepared.data
    batch_means = fitted.means + data.design.covariate_means @ fitted.coef
    overall = data.counts @ batch_means / data.counts.sum()
    zero = Effects(0 * fitted.coef, 0 * fitted.means + overall * centred)
    return EffectsPrior(1 / PSI, prepared.standardised(zero))


def _initial_state(problem: Problem, prepared: Prepared, settings: Settings) -> State:
    """The user's start values, with principal components and least squares for the rest."""
    data, init, scale, used = prepared.data, settings.init, prepared.scale, prepared.varying
    n_factors = settings.n_factors if init.loadings is None else len(init.loadings)
    if init.loadings is None or init.noise_variance is None:
        start = principal_start(data, n_factors, cut=False)
        mean, squares = start.loadings, start.squares + 1e-4
    if init.loadings is not None:
        mean = init.loadings[:, used] / scale
    if init.noise_variance is not None:
        squares = data.counts[:, None] * init.noise_variance[:, used] / scale**2
    squares, counts = start_noise_sums(data, squares)
    noise = _noise_at(np.where(counts > 0, counts / squares, 1), counts)

    effects, fitted = data.zero_effects(), prepared.least_squares
    if problem.effects_prior is not None:
        coef = fitted.coef if init.coef is None else init.coef
        means = fitted.means if init.means is None else init.means
        effects = prepared.standardised(Effects(coef, means))
    weights = np.full(len(mean), 0.5) if init.slab_weights is None else init.slab_weights
    loadings = _loadings_at(problem.prior, mean, weights[: len(mean)])
    no_scores = Scores(np.empty(0), np.empty(0))
    return expectation_step(problem, State(data, loadings, noise, effects, no_scores))


def step(problem: Problem, state: State) -> State:
    """The M-step, then the E-step for the scores and any latent cells."""
    state = _maximisation_step(problem, state)
    problem.on_step()
    return expectation_step(problem, state)


def _maximisation_step(problem: Problem, state: State) -> State:
    moments = state.data.moments(state.scores, state.effects)
    # 1. The modes of φ and ζ, and with them the E-step for the slab indicators.
    mean = _loading_modes(problem.prior, state, moments)
    loadings = _loadings_at(problem.prior, mean, slab_weights(state.loadings.inclusion))
    # 2. The mode of τ.
    squares, counts = noise_statistics(state, moments, loadings)
    noise = _noise_at(np.maximum(counts + ETA - 2, 0.5) / (squares + ETA * XI), counts)
    # 3. The modes of θ and β.
    state = replace(state, loadings=loadings, noise=noise)
    return update_effects(state, moments, problem.effects_prior)


def _loading_modes(prior: Prior, state: State, moments: Moments) -> Array:
    """(q, p): all of a variable's at once under a quadratic penalty, else one factor at a time."""
    inclusion, scales = state.loadings.inclusion, state.loadings.scales
    if not prior.quadratic:
        return sweep_loadings(
            state, moments, lambda k, a, b: prior.em_update(a, b, inclusion[k], scales[k])
        )
    (n_factors, p), precision = inclusion.shape, state.precision
    mean = np.einsum("lkj,lj->kj", moments.cross, precision)
    if not n_factors:
        return mean
    penalty = np.stack([prior.penalty(*pair) for pair in zip(inclusion, scales, strict=True)])
    # Each variable has its own q × q system. One small buffer holds a few of them at a time.
    parts, second = list(chunks(p, 8 * n_factors**2)), moments.second.reshape(len(precision), -1)
    buffer = np.empty((parts[0].stop, n_factors**2))
    for part in parts:
        flat = np.matmul(precision[:, part].T, second, out=buffer[: part.stop - part.start])
        system = flat.reshape(-1, n_factors, n_factors)
        np.einsum("jkk->jk", system)[:] += penalty[:, part].T
        mean[:, part] = np.linalg.solve(system, mean[:, part].T[:, :, None])[:, :, 0].T
    return mean


def slab_weights(inclusion: Array) -> Array:
    """The published update of ζₖ, which is its mode under a Beta(1/k, 2) prior."""
    n_factors, p = inclusion.shape
    shape = slab_prior_shape(n_factors)
    return (inclusion.sum(axis=1) + shape - 1) / (shape + p)


def _loadings_at(prior: Prior, mean: Array, weights: Array) -> Loadings:
    """These loadings and slab weights, with their inclusion probabilities and log prior."""
    scales, log_odds = prior.default_scales(), logit(np.clip(weights, _EDGE, 1 - _EDGE))
    inclusion, log_prior = np.empty_like(mean), np.empty(len(mean))
    for k, odds in enumerate(log_odds):
        inclusion[k] = prior.inclusion(mean[k], scales, odds)
        log_prior[k] = prior.log_density(mean[k], scales, odds).sum()
    if prior.sparse:
        shape = slab_prior_shape(len(mean))
        log_prior += (shape - 1) * np.log(expit(log_odds)) + np.log(expit(-log_odds))
        log_prior -= betaln(shape, 2)
    variance = np.broadcast_to(0.0, mean.shape)
    return Loadings(mean, variance, inclusion, [scales] * len(mean), log_odds, log_prior)


def _noise_at(precision: Array, counts: Array) -> Noise:
    """These precisions, with their log prior and the likelihood's ½ log τ terms."""
    shape, rate = ETA / 2, ETA * XI / 2
    objective = (
        ((counts / 2 + shape - 1) * np.log(precision)).sum()
        - rate * precision.sum()
        + precision.size * (shape * np.log(rate) - gammaln(shape))
    )
    return Noise(precision, float(objective))
