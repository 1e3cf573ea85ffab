"""One sweep of the sampler."""

import numpy as np
from scipy.special import digamma

from latentia.features import gaussian_weights, moves, plugin_weights
from latentia.features.collapsed import (
    Fit,
    fit_of,
    given_the_others,
    set_open_columns,
)
from latentia.features.model import ALPHA_RATE, ALPHA_SHAPE, Model, State
from latentia.features.rows import LANES, sweep_rows

MOVE_CHANCE = 0.1
"""The share of sweeps that try the moves on whole features."""


def sweep(model: Model, state: State, rng: np.random.Generator, collapse: bool) -> None:
    """Features, weights and noise, α, then the latent values, in place.

    `collapse` integrates out Gaussian weights, whatever the model's prior is.
    """
    _redraw_rows(model, state, rng, collapse)
    if not collapse:
        plugin_weights.births_and_deaths(model, state, rng)
    fit = fit_of(model, state)
    if collapse and rng.random() < MOVE_CHANCE:
        for move in moves.MOVES:
            fit = move(fit, rng)
        set_open_columns(model, state, fit.z)
    finish_sweep(model, state, fit, rng, collapse, gaps_drawn=True)


def finish_sweep(
    model: Model,
    state: State,
    fit: Fit,
    rng: np.random.Generator,
    collapse: bool,
    gaps_drawn: bool = False,
) -> None:
    """All that follows the features."""
    (gaussian_weights if collapse else plugin_weights).draw_weights(model, state, fit, rng)
    harmonic = digamma(len(fit.z) + 1) + np.euler_gamma
    shape = ALPHA_SHAPE + state.z.shape[1] - model.lead
    state.alpha = float(rng.standard_gamma(shape) / (ALPHA_RATE + harmonic))
    mean = state.z.astype(float), state.weights
    state.parameters = model.rows.draw_latent(
        state.latent, state.parameters, mean, state.sd, rng, update=True, gaps_drawn=gaps_drawn
    )


def draw_barrier(width: int, rng: np.random.Generator) -> int:
    """A feature with more holders keeps its weights in a sweep, since one row hardly moves them.

    No flip may cross this number, which keeps the sweep exact. The next sweep draws another.
    """
    return int((2 * width + 20) * (1 + rng.random()))


def _redraw_rows(model: Model, state: State, rng: np.random.Generator, collapse: bool) -> None:
    (n_rows, used), width = state.z.shape, len(state.sd)
    n_known, barrier, customers = used, n_rows, np.empty(0, np.intp)
    if collapse:
        # Proposals are drawn first, so there is room for all of them and features need no cap.
        n_known, barrier = len(model.frozen), draw_barrier(width, rng)
        customers = model.eligible.nonzero()[0]
        customers = customers[(rng.random(rng.poisson(state.alpha)) * len(customers)).astype(int)]
    room = -(-(used + len(customers)) // LANES) * LANES
    z, S, M = np.zeros((n_rows, room), np.uint8), np.zeros((room, room)), np.zeros((width, room))
    z[:, :used], M[:, :used] = state.z, (state.weights / state.sd).T
    counts, order = np.ones(n_rows) @ z, np.full(room, -1)
    order[: used - 1] = 1 + rng.permutation(used - 1)
    if len(small := n_known + (counts[n_known:used] <= barrier).nonzero()[0]):
        fit = given_the_others(model, state, small)
        S[small[:, None], small], M[:, small] = fit.root.T @ fit.root, (fit.mean / state.sd).T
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
        barrier,
        np.bincount(customers, minlength=n_rows),
        state.spread,
        rng,
    )
    counts[: max(n_known, 1)] = 1
    state.z = z[:, counts > 0]
