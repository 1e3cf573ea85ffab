"""Step 1 of a sweep: redraw each row's features, with the weights integrated out.

On data y scaled to unit noise, all columns share the weights' posterior covariance
S = (Z'Z + prior)⁻¹, and M = y'Z·S is their mean. With a row left out, its predictive distribution
is N(M·z, v), where v = 1 + z'·S·z. A feature with known weights has zeros in its row and column
of S. A singleton is a feature that only the current row holds.

Most rows keep their features, so the rank-one update that takes a row out of S and M is deferred
until something about the row changes. `pending` is that update's factor 1/v, or 0 once it is done.
"""

import math
from typing import NamedTuple

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import kernel, subroutine
from latentia.numerics.lanes import LANES, load, maximum, store, zeros


class Data(NamedTuple):
    latent: Array
    """(n, w). Its missing cells are redrawn."""
    sd: Array
    columns: Array
    """(n, w): each row's columns, with the observed ones first."""
    n_observed: Array


class Collapsed(NamedTuple):
    """The state that the kernel updates. The number of columns of z is a multiple of `LANES`."""

    z: Array
    """The bias, the shared features, the others in random order, and then empty columns."""
    counts: Array
    """How many rows hold each column."""
    S: Array
    M: Array


class Buffet(NamedTuple):
    """The Indian buffet prior, and the limits on what this sweep may change."""

    n_kept: int
    """This many leading columns, and at least the bias, stay even if no row holds them."""
    n_shared: int
    """This many leading columns are open to all rows. The others are open to `eligible` rows."""
    eligible: Array
    n_eligible: int
    barrier: int
    """No feature's count may cross this number, up or down."""
    proposed: Array
    """A Poisson(α/N) number of singletons for each row."""
    weight_variance: float


class _Flips(NamedTuple):
    """What would follow from flipping each feature of the current row."""

    cross: Array
    """Σ residual · M over the observed cells."""
    square: Array
    """Σ M² over the observed cells."""
    v: Array
    loss: Array
    """The rise in rss / 2v, where rss is the residual sum of squares."""
    prior_odds: Array
    """Against the flip."""
    stay_bound: Array
    """A lower bound on the probability that the feature stays as it is."""


class _Work(NamedTuple):
    order: Array
    """Starts with the active features, in the order of the scan."""
    n_customers: Array
    """How many rows may hold each feature."""
    S_diagonal: Array
    known_weights: Array
    """M' as the sweep began, in which a feature's weights are contiguous."""
    inverse_sd: Array
    held: Array
    """Starts with the current row's features."""
    Sz: Array
    residual: Array
    flips: _Flips


@kernel
def sweep_rows(data: Data, state: Collapsed, buffet: Buffet, rng: np.random.Generator) -> None:
    """Update `state` and the missing cells of `data`, in place."""
    _update_each_row(data, state, buffet, _workspace(data, state, buffet), rng)


@subroutine
def _update_each_row(
    data: Data, state: Collapsed, buffet: Buffet, work: _Work, rng: np.random.Generator
) -> None:
    n_active = 0
    for k in range(1, len(state.counts)):
        n_active += k < buffet.n_kept or state.counts[k] > 0
    for n in range(len(data.latent)):
        leverage, has_singletons = _leave_out(data, state, buffet, work, n)
        v = 1 / (1 - leverage)
        pending, n_singletons = 1 / v, 0
        if has_singletons or buffet.proposed[n]:
            _rank_one_update(state, work, pending)
            pending = 0.0
        if has_singletons:
            n_singletons = _drop_singletons(state, buffet, work, n, n_active)
            n_active -= n_singletons

        v, pending, rss = _flip_features(
            data, state, buffet, work, n, n_active, v, pending, leverage, rng
        )
        v, n_singletons = _propose_singletons(data, buffet, n, n_singletons, v, rss, rng)
        for _ in range(n_singletons):
            _add_singleton(state, buffet, work, n, n_active, rng)
            n_active += 1

        _redraw_missing(data, state, work, n, v, pending, leverage, rng)
        _put_back(state, work, n, v, pending)


@kernel
def _workspace(data: Data, state: Collapsed, buffet: Buffet) -> _Work:
    width, size = state.M.shape
    order, held = np.empty(size, np.uintp), np.empty(size + 1, np.uintp)
    n_customers, S_diagonal, Sz = np.empty(size), np.empty(size), np.empty(size)
    known_weights, inverse_sd, residual = np.empty((size, width)), np.empty(width), np.empty(width)
    for d in range(width):
        inverse_sd[d] = 1 / data.sd[d]
    for k in range(size):
        order[k], S_diagonal[k] = k + 1, state.S[k, k]
        n_customers[k] = len(state.z) if k < buffet.n_shared else buffet.n_eligible
        for d in range(width):
            known_weights[k, d] = state.M[d, k]
    table = np.empty((6, size))
    flips = _Flips(table[0], table[1], table[2], table[3], table[4], table[5])
    return _Work(
        order, n_customers, S_diagonal, known_weights, inverse_sd, held, Sz, residual, flips
    )


@subroutine
def _leave_out(
    data: Data, state: Collapsed, buffet: Buffet, work: _Work, n: int
) -> tuple[float, bool]:
    """Set the counts, S·z and the residual to their values without row n, leaving S and M alone.

    Returns the row's leverage z'·S·z, which is 0 if all of its features have known weights, and
    whether it has singletons.
    """
    z, counts, S, M = state
    held, Sz, residual, width = work.held, work.Sz, work.residual, len(work.residual)
    n_held, leverage, has_singletons = np.uintp(0), 0.0, False
    for k in range(len(Sz)):
        held[n_held] = k
        n_held += np.uintp(z[n, k])
    for k in range(0, len(Sz), LANES):
        row_sums = zeros()
        for i in range(n_held):
            row_sums = row_sums + load(S, (held[i], k))
        store(Sz, k, row_sums)
        store(counts, k, load(counts, k) - load(z, (n, k)))
    for d in range(width):
        residual[d] = data.latent[n, d] * work.inverse_sd[d]
    for i in range(n_held):
        j = held[i]
        has_singletons |= counts[j] == 0 and j >= buffet.n_kept
        leverage += Sz[j]
        if work.S_diagonal[j]:
            for d in range(width):
                residual[d] -= M[d, j]
        else:
            for d in range(width):
                residual[d] -= work.known_weights[j, d]
    if leverage:
        v = 1 / (1 - leverage)
        for d in range(width):
            residual[d] *= v
        for k in range(0, len(Sz), LANES):
            store(Sz, k, v * load(Sz, k))
    return leverage, has_singletons


@subroutine
def _rank_one_update(state: Collapsed, work: _Work, factor: float) -> None:
    """Take the current row out of S and M with the factor 1/v, or put it back with −1/v."""
    S, M, Sz, residual = state.S, state.M, work.Sz, work.residual
    for k in range(0, len(Sz), LANES):
        scale = factor * load(Sz, k)
        store(work.S_diagonal, k, load(work.S_diagonal, k) + scale * load(Sz, k))
        for other in range(len(Sz)):
            store(S, (other, k), load(S, (other, k)) + scale * Sz[other])
        for d in range(len(residual)):
            store(M, (d, k), load(M, (d, k)) - scale * residual[d])


@subroutine
def _drop_singletons(state: Collapsed, buffet: Buffet, work: _Work, n: int, n_active: int) -> int:
    """Empty their columns, and return how many there were. From now on they count only in v."""
    z, counts, S, M = state
    n_dropped = 0
    for k in range(buffet.n_kept, len(counts)):
        if not z[n, k] or counts[k]:
            continue
        z[n, k], work.Sz[k], work.S_diagonal[k] = 0, 0.0, 0.0
        for other in range(len(S)):
            S[k, other] = S[other, k] = 0.0
        for d in range(len(M)):
            M[d, k] = 0.0
        n_dropped += 1
        place = 0
        while work.order[place] != k:
            place += 1
        for later in range(place, n_active - n_dropped):
            work.order[later] = work.order[later + 1]
    return n_dropped


@subroutine
def _flip_features(
    data: Data,
    state: Collapsed,
    buffet: Buffet,
    work: _Work,
    n: int,
    n_active: int,
    v: float,
    pending: float,
    leverage: float,
    rng: np.random.Generator,
) -> tuple[float, float, float]:
    """A Gibbs scan of row n's active features. Returns the new v, `pending` and rss.

    Flips are rare, so they are sampled by thinning. One uniform number finds the next candidate
    under the cheap bounds, and only a candidate needs its exact probability.
    """
    order, flips, size = work.order, work.flips, np.uintp(len(work.order))
    rss, uniform, all_stay = _residual_squares(data, work, n), rng.random(), 1.0
    place, first_current = np.uintp(0), size  # `flips` is up to date from this column on
    while place < n_active:
        if order[place] < first_current:
            first_current = order[place] - order[place] % np.uintp(LANES)
            _sum_products(data, state, work, n, np.intp(first_current))
            _bound_flips(data, state, work, n, np.intp(first_current), v, pending, rss)
        while place < n_active and order[place] >= first_current and all_stay > uniform:
            k, place = order[place], place + np.uintp(1)
            all_stay *= flips.stay_bound[k]
        if all_stay > uniform:
            continue
        uniform, all_stay = rng.random(), 1.0
        if _may_flip(state, buffet, n, k) and _accepts(flips, k, data.n_observed[n], v, rng):
            if pending and leverage:
                _rank_one_update(state, work, pending)
            _flip(state, work, n, k)
            v, pending, rss, first_current = flips.v[k], 0.0, _residual_squares(data, work, n), size
    return v, pending, rss


@subroutine
def _residual_squares(data: Data, work: _Work, n: int) -> float:
    """Over the observed cells."""
    residual, total = work.residual, 0.0
    for d in range(len(residual)):
        total += residual[d] * residual[d]
    for i in range(data.n_observed[n], len(residual)):
        total -= residual[data.columns[n, i]] ** 2
    return total


@subroutine
def _sum_products(data: Data, state: Collapsed, work: _Work, n: int, first: int) -> None:
    """Fill `flips.cross` and `flips.square` from the column `first` on."""
    M, residual, n_observed = state.M, work.residual, data.n_observed[n]
    for k in range(first, M.shape[1], LANES):
        # Even and odd cells have separate sums, so that the processor can add both at once.
        cross = square = odd_cross = odd_square = zeros()
        if n_observed % 2:
            last = data.columns[n, np.uintp(n_observed - 1)]
            m = load(M, (last, k))
            cross, square = m * residual[last], m * m
        for i in range(n_observed // 2):
            a, b = data.columns[n, np.uintp(2 * i)], data.columns[n, np.uintp(2 * i + 1)]
            m, odd = load(M, (a, k)), load(M, (b, k))
            cross, odd_cross = cross + m * residual[a], odd_cross + odd * residual[b]
            square, odd_square = square + m * m, odd_square + odd * odd
        store(work.flips.cross, k, cross + odd_cross)
        store(work.flips.square, k, square + odd_square)


@subroutine
def _bound_flips(
    data: Data,
    state: Collapsed,
    work: _Work,
    n: int,
    first: int,
    v: float,
    pending: float,
    rss: float,
) -> None:
    """Fill the rest of `flips` from the column `first` on, without a logarithm or an exponential.

    The bound uses log x ≥ 1 − 1/x and eˣ ≥ (1 + x/64)⁶⁴. Two short loops are quicker than one long
    one, because the processor overlaps their passes.
    """
    flips, Sz = work.flips, work.Sz
    for k in range(first, len(Sz), LANES):
        on, n_customers = load(state.z, (n, k)), load(work.n_customers, k)
        step, correction = 1 - 2 * on, pending * load(Sz, k)  # for the deferred update
        scale = 1 + step * correction
        new_v = v + load(Sz, k) * (2 * step + correction) + load(work.S_diagonal, k)
        new_rss = scale * (scale * rss - 2 * step * load(flips.cross, k)) + load(flips.square, k)
        half_precision = 0.5 / new_v
        loss = new_rss * half_precision - rss / (2 * v)
        store(flips.stay_bound, k, loss + data.n_observed[n] * (0.5 - v * half_precision))
        store(flips.v, k, new_v)
        store(flips.loss, k, loss)
        in_favour = on * n_customers + step * load(state.counts, k)
        store(flips.prior_odds, k, n_customers / in_favour - 1)
    for k in range(first, len(Sz), LANES):
        ratio = maximum(1 + load(flips.stay_bound, k) * (1 / 64), 0.0)
        for _ in range(6):
            ratio = ratio * ratio
        store(flips.stay_bound, k, 1 - 1 / (1 + load(flips.prior_odds, k) * ratio))


@subroutine
def _may_flip(state: Collapsed, buffet: Buffet, n: int, k: int) -> bool:
    is_open = k < buffet.n_shared or buffet.eligible[n]
    return is_open and state.counts[k] != 0 and state.counts[k] != buffet.barrier


@subroutine
def _accepts(flips: _Flips, k: int, n_observed: int, v: float, rng: np.random.Generator) -> bool:
    """Accept a candidate with its exact probability of a flip, divided by the bound on that."""
    loss = flips.loss[k] + (n_observed * math.log(flips.v[k] / v) / 2 if flips.v[k] != v else 0.0)
    return rng.random() * (1 - flips.stay_bound[k]) * (1 + flips.prior_odds[k] * math.exp(loss)) < 1


@subroutine
def _flip(state: Collapsed, work: _Work, n: int, k: int) -> None:
    step = 1.0 - 2.0 * state.z[n, k]
    state.z[n, k] = 1 - state.z[n, k]
    for d in range(len(work.residual)):
        work.residual[d] -= step * state.M[d, k]
    for j in range(0, len(work.Sz), LANES):
        store(work.Sz, j, load(work.Sz, j) + step * load(state.S, (k, j)))


@subroutine
def _propose_singletons(
    data: Data, buffet: Buffet, n: int, current: int, v: float, rss: float, rng: np.random.Generator
) -> tuple[float, int]:
    """A Metropolis–Hastings step on the number of singletons. Returns v and that number."""
    if buffet.proposed[n] != current:
        new_v = v + (buffet.proposed[n] - current) * buffet.weight_variance
        loss = (rss / new_v - rss / v + data.n_observed[n] * math.log(new_v / v)) / 2
        if loss < rng.standard_exponential():
            return new_v, buffet.proposed[n]
    return v, current


@subroutine
def _add_singleton(
    state: Collapsed, buffet: Buffet, work: _Work, n: int, n_active: int, rng: np.random.Generator
) -> None:
    """Give row n the first empty column, whose weights follow the prior."""
    k = buffet.n_kept
    while state.counts[k] or state.z[n, k]:
        k += 1
    state.z[n, k] = 1
    state.S[k, k] = work.S_diagonal[k] = work.Sz[k] = buffet.weight_variance
    # A scan that always ended on the new features would be biased, so the place is random.
    place = buffet.n_shared - 1 + int(rng.random() * (n_active + 2 - buffet.n_shared))
    for later in range(n_active, place, -1):
        work.order[later] = work.order[later - 1]
    work.order[place] = k


@subroutine
def _redraw_missing(
    data: Data,
    state: Collapsed,
    work: _Work,
    n: int,
    v: float,
    pending: float,
    leverage: float,
    rng: np.random.Generator,
) -> None:
    """The steps above integrated the missing cells out. Draw them from the predictive."""
    M, residual, sd = state.M, work.residual, math.sqrt(v)
    for i in range(data.n_observed[n], len(residual)):
        d = data.columns[n, i]
        drawn = sd * rng.standard_normal()
        change, residual[d] = drawn - residual[d], drawn
        data.latent[n, d] += change * data.sd[d]
        if leverage:  # if the row is still in M, its new value moves M
            for k in range(0, M.shape[1], LANES):
                store(M, (d, k), load(M, (d, k)) + pending * change * load(work.Sz, k))


@subroutine
def _put_back(state: Collapsed, work: _Work, n: int, v: float, pending: float) -> None:
    if not pending and v != 1:
        _rank_one_update(state, work, -1 / v)
    for k in range(0, len(state.counts), LANES):
        store(state.counts, k, load(state.counts, k) + load(state.z, (n, k)))
