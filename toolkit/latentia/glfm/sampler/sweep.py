"""One sweep of the sampler."""

import math

import numpy as np
from scipy.special import digamma

from latentia.contracts import Array
from latentia.glfm.model import ALPHA_RATE, ALPHA_SHAPE, Model, State
from latentia.glfm.sampler import gaussian_weights, moves, plugin_weights
from latentia.glfm.sampler.collapsed import (
    fit_of,
    set_open_columns,
    weight_posterior,
)
from latentia.glfm.sampler.rows import Buffet, Collapsed, Data, sweep_rows
from latentia.glfm.sampler.sums import count_holders, select_columns
from latentia.numerics.lanes import LANES

MOVE_CHANCE = 0.1
"""The share of sweeps that try the moves on whole features."""


def sweep(model: Model, state: State, rng: np.random.Generator, collapse: bool) -> None:
    """Update `state` in place. The steps are those of docs/glfm-method.md.

    `collapse` integrates out Gaussian weights, whatever the model's prior is.
    """
    _redraw_rows(model, state, rng, collapse)
    if not collapse:
        plugin_weights.births_and_deaths(model, state, rng)
    elif rng.random() < MOVE_CHANCE:
        _move_features(model, state, rng)
    update_given_features(model, state, rng, collapse, gaps_drawn=True)


def update_given_features(
    model: Model, state: State, rng: np.random.Generator, collapse: bool, gaps_drawn: bool = False
) -> None:
    """Steps 3 and 4: draw the weights and the noise, α, and the latent values."""
    weights = gaussian_weights if collapse else plugin_weights
    weights.draw_weights(model, state, weight_posterior(model, state), rng)
    harmonic = digamma(len(model.customers) + 1) + np.euler_gamma
    shape = ALPHA_SHAPE + state.z.shape[1] - model.n_fixed
    state.alpha = float(rng.standard_gamma(shape) / (ALPHA_RATE + harmonic))
    mean = state.z, state.weights
    state.parameters = model.rows.draw_latent(
        state.latent, state.parameters, mean, state.sd, rng, update=True, gaps_drawn=gaps_drawn
    )


def draw_barrier(width: int, rng: np.random.Generator) -> int:
    """The number of holders above which a feature's weights stay fixed while rows are redrawn.

    One row hardly moves such weights. No flip may carry a feature across this number, which keeps
    the sweep exact. Each sweep draws a new one.
    """
    return int((2 * width + 20) * (1 + rng.random()))


def _redraw_rows(model: Model, state: State, rng: np.random.Generator, collapse: bool) -> None:
    n_rows, n_columns = state.z.shape
    order = np.arange(n_columns)
    if collapse:
        rng.shuffle(order[model.n_fixed :])
        n_known, barrier = len(model.frozen), draw_barrier(len(state.sd), rng)
        proposers = _draw_proposers(model, state.alpha, rng)
    else:  # all weights are known, and `births_and_deaths` shuffles, adds and drops the features
        n_known, barrier, proposers = n_columns, n_rows, np.empty(0, np.intp)
    buffet = Buffet(
        n_kept=max(n_known, 1),
        n_shared=model.n_fixed,
        eligible=model.eligible,
        n_eligible=len(model.customers),
        barrier=barrier,
        proposed=np.bincount(proposers, minlength=n_rows),
        weight_variance=state.weight_variance,
    )
    collapsed = _collapsed(model, state, order, len(proposers), n_known, barrier)
    sweep_rows(Data(state.latent, state.sd, *model.observed_first), collapsed, buffet, rng)
    collapsed.counts[: buffet.n_kept] = 1
    kept = collapsed.counts.nonzero()[0]
    state.z = select_columns(collapsed.z, kept, len(kept))


def _move_features(model: Model, state: State, rng: np.random.Generator) -> None:
    fit = fit_of(model, state)
    for move in moves.MOVES:
        fit = move(fit, rng)
    set_open_columns(model, state, fit.z)


def _draw_proposers(model: Model, alpha: float, rng: np.random.Generator) -> Array:
    """The row of each proposed singleton. Drawing them first bounds the columns that z needs."""
    places = rng.random(rng.poisson(alpha)) * len(model.customers)
    return model.customers[places.astype(int)]


def _collapsed(
    model: Model, state: State, order: Array, n_empty: int, n_known: int, barrier: int
) -> Collapsed:
    """The columns of z in this order, with the weights of the small features integrated out."""
    used = len(order)
    size = math.ceil((used + n_empty) / LANES) * LANES
    z = select_columns(state.z, order, size)
    counts, S, M = count_holders(z), np.zeros((size, size)), np.zeros((len(state.sd), size))
    M[:, :used] = (state.weights[order] / state.sd).T
    if len(small := n_known + (counts[n_known:used] <= barrier).nonzero()[0]):
        fit = weight_posterior(model, state, order[small])
        S[small[:, None], small], M[:, small] = fit.root.T @ fit.root, (fit.mean / state.sd).T
    return Collapsed(z, counts, S, M)
