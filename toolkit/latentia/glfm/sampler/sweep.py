"""One sweep of the sampler."""

import numpy as np
from scipy.special import digamma

from latentia.glfm.model import ALPHA_RATE, ALPHA_SHAPE, Model, State
from latentia.glfm.sampler import gaussian_weights, moves, plugin_weights
from latentia.glfm.sampler.collapsed import Evidence, evidence_of, fit_of, set_open_columns
from latentia.glfm.sampler.rows import sweep_rows
from latentia.glfm.sampler.sums import taken
from latentia.numerics.lanes import LANES

MOVE_CHANCE = 0.1
"""The share of sweeps that try the moves on whole features."""


def sweep(model: Model, state: State, rng: np.random.Generator, collapse: bool) -> None:
    """Features, weights and noise, α, then the latent values, in place.

    `collapse` integrates out Gaussian weights, whatever the model's prior is.
    """
    _redraw_rows(model, state, rng, collapse)
    if not collapse:
        plugin_weights.births_and_deaths(model, state, rng)
    if collapse and rng.random() < MOVE_CHANCE:
        fit = fit_of(model, state)
        for move in moves.MOVES:
            fit = move(fit, rng)
        set_open_columns(model, state, fit.z)
    finish_sweep(model, state, evidence_of(model, state), rng, collapse, gaps_drawn=True)


def finish_sweep(
    model: Model,
    state: State,
    fit: Evidence,
    rng: np.random.Generator,
    collapse: bool,
    gaps_drawn: bool = False,
) -> None:
    """All that follows the features."""
    (gaussian_weights if collapse else plugin_weights).draw_weights(model, state, fit, rng)
    harmonic = digamma(len(model.customers) + 1) + np.euler_gamma
    shape = ALPHA_SHAPE + state.z.shape[1] - model.lead
    state.alpha = float(rng.standard_gamma(shape) / (ALPHA_RATE + harmonic))
    mean = state.z, state.weights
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
    n_known, barrier, customers, order = used, n_rows, np.empty(0, np.intp), np.arange(used)
    if collapse:  # otherwise births and deaths have left the features in random order
        rng.shuffle(order[model.lead :])
        # Proposals are drawn first, so there is room for all of them and features need no cap.
        n_known, barrier = len(model.frozen), draw_barrier(width, rng)
        places = rng.random(rng.poisson(state.alpha)) * len(model.customers)
        customers = model.customers[places.astype(int)]
    room = -(-(used + len(customers)) // LANES) * LANES
    z, counts = taken(state.z, order, room)
    S, M = np.zeros((room, room)), np.zeros((width, room))
    M[:, :used] = (state.weights[order] / state.sd).T
    if len(small := n_known + (counts[n_known:used] <= barrier).nonzero()[0]):
        fit = evidence_of(model, state, order[small])
        S[small[:, None], small], M[:, small] = fit.root.T @ fit.root, (fit.mean / state.sd).T
    sweep_rows(
        state.latent,
        *model.seen_first,
        state.sd,
        z,
        S,
        M,
        counts,
        n_known,
        model.lead,
        model.eligible,
        barrier,
        np.bincount(customers, minlength=n_rows),
        state.spread,
        rng,
    )
    counts[: max(n_known, 1)] = 1
    kept = counts.nonzero()[0]
    state.z = taken(z, kept, len(kept))[0]
