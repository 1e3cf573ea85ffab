"""One sweep of the sampler."""

import numpy as np
from scipy.special import digamma

from latentia.contracts import Array
from latentia.features import gaussian_weights, moves, plugin_weights
from latentia.features.collapsed import Fit, Regression, open_columns, set_open_columns
from latentia.features.model import ALPHA_RATE, ALPHA_SHAPE, Model, State
from latentia.features.rows import sweep_rows

MOVE_CHANCE = 0.1
"""The share of sweeps that try the moves on whole features."""


def sweep(model: Model, state: State, rng: np.random.Generator, collapse: bool) -> None:
    """Features, weights and noise, α, then the latent values, in place.

    `collapse` integrates out Gaussian weights, whatever the model's prior is.
    """
    if collapse:
        _collapsed_rows(model, state, rng)
    else:
        _flip_given_weights(model, state, rng)
        plugin_weights.births_and_deaths(model, state, rng)
    fit = Regression.of(model, state).fit(open_columns(model, state))
    if collapse and rng.random() < MOVE_CHANCE:
        for move in moves.MOVES:
            fit = move(fit, rng)
        set_open_columns(model, state, fit.z)
    finish_sweep(model, state, fit, rng, collapse)


def finish_sweep(
    model: Model, state: State, fit: Fit, rng: np.random.Generator, collapse: bool
) -> None:
    """All that follows the features."""
    (gaussian_weights if collapse else plugin_weights).draw_weights(model, state, fit, rng)
    harmonic = digamma(len(fit.z) + 1) + np.euler_gamma
    shape = ALPHA_SHAPE + state.z.shape[1] - model.lead
    state.alpha = float(rng.standard_gamma(shape) / (ALPHA_RATE + harmonic))
    mean = state.z.astype(float) @ state.weights
    state.parameters = model.rows.draw_latent(
        state.latent, state.parameters, mean, state.sd, rng, update=True
    )


def _collapsed_rows(model: Model, state: State, rng: np.random.Generator) -> None:
    fit = Regression.of(model, state).fit(open_columns(model, state))
    (n_rows, used), frozen = state.z.shape, len(model.frozen)
    # Proposals are drawn first, so there is room for all of them and features need no cap.
    customers = rng.integers(len(fit.z), size=rng.poisson(state.alpha))
    proposed = np.bincount(np.flatnonzero(model.eligible)[customers], minlength=n_rows)
    room = used + len(customers)
    z = np.zeros((n_rows, room), np.uint8)
    S = np.zeros((room, room))
    M = np.zeros((room, len(state.sd)))
    z[:, :used], S[frozen:used, frozen:used] = state.z, fit.root.T @ fit.root
    M[:frozen], M[frozen:used] = model.frozen / state.sd, fit.mean / state.sd
    counts = _run_kernel(model, state, z, S, M, frozen, proposed, rng)
    counts[: model.lead] = 1
    state.z = z[:, counts > 0]


def _flip_given_weights(model: Model, state: State, rng: np.random.Generator) -> None:
    state.z = np.ascontiguousarray(state.z)
    n_rows, used = state.z.shape
    M, none = np.ascontiguousarray(state.weights / state.sd), np.zeros(n_rows, dtype=np.intp)
    _run_kernel(model, state, state.z, np.zeros((used, used)), M, used, none, rng)


def _run_kernel(
    model: Model,
    state: State,
    z: Array,
    S: Array,
    M: Array,
    n_known: int,
    proposed: Array,
    rng: np.random.Generator,
) -> Array:
    used, counts = state.z.shape[1], np.ones(len(z)) @ z
    order = np.full(z.shape[1], -1)
    order[: used - 1] = 1 + rng.permutation(used - 1)
    sweep_rows(
        state.latent,
        model.rows.observed,
        state.sd,
        z,
        S,
        M,
        counts,
        order,
        n_known,
        model.lead,
        model.eligible,
        proposed,
        state.spread,
        rng,
    )
    return counts
