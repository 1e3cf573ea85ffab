"""The row kernel: redraw each row's features, with the weights integrated out.

On whitened data y, all columns share the weights' posterior covariance S = (Z'Z + prior)⁻¹, and
M = y'Z·S is their mean. With a row taken out, its predictive is N(M·z, v), v = 1 + z'·S·z.
A feature with known weights has zeros in its row and column of S. Most rows keep their features, so
a row is really taken out of S and M only once something about it changes.

Inner loops run over the features, so that the processor weighs all of a row's flips at once.
"""

import math

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import inlined, kernel

LANES = 4
"""The kernel is quickest if the number of features, spare ones included, is a multiple of this."""


@kernel
def _shift(S: Array, M: Array, factor: float, Sz: Array, residual: Array) -> None:
    """Takes a row out with the factor 1/v, and puts it back with −1/v."""
    for k in range(len(Sz)):
        scale = factor * Sz[k]
        if scale != 0:
            for other in range(len(Sz)):
                S[k, other] += scale * Sz[other]
            for d in range(len(residual)):
                M[d, k] -= scale * residual[d]


@inlined
def _products(M: Array, residual: Array, seen: Array, n_seen: int, sums: Array) -> float:
    """Over the seen cells: Σ residual · M and Σ M² into `sums`, and Σ residual²."""
    for k in range(sums.shape[1]):
        sums[0, k] = sums[1, k] = 0.0
    misfit, rest = 0.0, n_seen % 4
    for i in range(rest):
        a, ra = seen[i], residual[seen[i]]
        misfit += ra * ra
        for k in range(sums.shape[1]):
            sums[0, k] += ra * M[a, k]
            sums[1, k] += M[a, k] * M[a, k]
    for i in range(rest, n_seen, 4):  # four cells a pass, since a short loop is slow to start
        a, b, c, d = seen[i], seen[i + 1], seen[i + 2], seen[i + 3]
        ra, rb, rc, rd = residual[a], residual[b], residual[c], residual[d]
        misfit += ra * ra + rb * rb + rc * rc + rd * rd
        for k in range(sums.shape[1]):
            ma, mb, mc, md = M[a, k], M[b, k], M[c, k], M[d, k]
            sums[0, k] += ra * ma + rb * mb + rc * mc + rd * md
            sums[1, k] += ma * ma + mb * mb + mc * mc + md * md
    return misfit


@inlined
def _weigh(
    z: Array,
    n: int,
    counts: Array,
    customers: Array,
    sums: Array,
    Sz: Array,
    own_v: Array,
    pending: float,
    v: float,
    misfit: float,
    n_seen: int,
    flips: Array,
) -> None:
    """For each flip: a cap on its chance, the new v, the rise in misfit / 2v, and the customers
    who chose as it would. Lower bounds on log and exp give the cap without computing either."""
    for k in range(len(Sz)):
        on = np.float64(z[n, k])
        step, pull = 1 - 2 * on, pending * Sz[k]
        grown, new_v = 1 + step * pull, v + Sz[k] * (2 * step + pull) + own_v[k]
        inverse = 1 / new_v
        new_misfit = grown * (grown * misfit - 2 * step * sums[0, k]) + sums[1, k]
        change = (new_misfit * inverse - misfit * (1 / v)) / 2
        go = on * customers[k] + step * counts[k]
        least = max(1 + (change + n_seen * (1 - v * inverse) / 2) / 64, 0.0)
        for _ in range(6):
            least *= least
        flips[0, k] = go / (go + (customers[k] - go) * least)
        flips[1, k], flips[2, k], flips[3, k] = new_v, change, go


@kernel
def sweep_rows(
    latent: Array,
    observed: Array,
    sd: Array,
    z: Array,
    S: Array,
    M: Array,
    counts: Array,
    order: Array,
    n_known: int,
    n_shared: int,
    eligible: Array,
    barrier: int,
    proposed: Array,
    spread: float,
    rng: np.random.Generator,
) -> None:
    """Update `z`, `counts` and the missing cells of `latent`, in place.

    Column 0 of z is the bias. The first `n_known` columns are never dropped. Those from
    `n_shared` on are open only to `eligible` rows. No count passes the `barrier`, up or down.
    `order` lists the columns in use after the bias at random, followed by −1s. `proposed` is a
    Poisson(α/N) count of private features for each row, whose weights have the variance `spread`.
    """
    (n_rows, width), room = latent.shape, len(S)
    n_eligible, live = 0, 0
    for n in range(n_rows):
        n_eligible += eligible[n]
    for k in order:
        live += k >= 0
    residual, whiten = np.empty(width), np.empty(width)
    cells, held = np.empty((2, width + 1), np.uintp), np.empty(room + 1, np.uintp)
    seen, gaps = cells[0], cells[1]
    Sz, customers, own_v = np.empty(room), np.empty(room), np.empty(room)
    sums, flips = np.empty((2, room)), np.empty((4, room))
    for d in range(width):
        whiten[d] = 1 / sd[d]
    for k in range(room):
        customers[k] = n_rows if k < n_shared else n_eligible
    for n in range(n_rows):
        n_seen, n_held, leverage, alone = 0, 0, 0.0, False
        for d in range(width):
            seen[n_seen] = gaps[d - n_seen] = d
            n_seen += observed[n, d]
        for k in range(room):
            held[n_held] = k
            n_held += z[n, k]
        for k in range(room):
            Sz[k] = 0
            counts[k] -= z[n, k]
        for d in range(width):
            residual[d] = latent[n, d] * whiten[d]
        for i in range(n_held):
            j = held[i]
            alone |= counts[j] == 0 and j >= max(n_known, 1)
            for k in range(room if S[j, j] else 0):
                Sz[k] += S[j, k]
            for d in range(width):
                residual[d] -= M[d, j]
        for i in range(n_held):
            leverage += Sz[held[i]]

        # Take the row out. Features that it alone holds only widen its predictive, so they go too.
        v = 1 / (1 - leverage)
        for d in range(width):
            residual[d] *= v
        for k in range(room):
            Sz[k] *= v
        private, pending = 0, 1 / v  # 0 once S and M are without the row
        if alone or proposed[n]:
            _shift(S, M, pending, Sz, residual)
            pending = 0.0
        for k in range(max(n_known, 1), room if alone else 0):
            if z[n, k] and counts[k] == 0:
                private, z[n, k], Sz[k] = private + 1, 0, 0.0
                for other in range(room):
                    S[k, other] = S[other, k] = 0.0
                for d in range(width):
                    M[d, k] = 0
                live -= 1
                place = 0
                while order[place] != k:
                    place += 1
                for later in range(place, live):
                    order[later] = order[later + 1]

        place, moved, misfit = 0, True, 0.0
        while moved:
            misfit, moved = _products(M, residual, seen, n_seen, sums), False
            for k in range(room):
                own_v[k] = S[k, k]
            _weigh(z, n, counts, customers, sums, Sz, own_v, pending, v, misfit, n_seen, flips)
            # One random number serves until a cap is hit. The exact chance then thins the hits.
            luck, clear = rng.random(), 1.0
            while place < live and not moved:
                k, place = order[place], place + 1
                if counts[k] == 0 or counts[k] == barrier or (k >= n_shared and not eligible[n]):
                    continue
                clear *= 1 - flips[0, k]
                if clear > luck:
                    continue
                loss = flips[2, k] + n_seen * math.log(flips[1, k] / v) / 2
                odds = (customers[k] / flips[3, k] - 1) * math.exp(loss)
                moved = rng.random() * flips[0, k] * (1 + odds) < 1
                if not moved:
                    luck, clear = rng.random(), 1.0
                    continue
                if pending:
                    _shift(S, M, pending, Sz, residual)
                step = 1.0 - 2.0 * z[n, k]
                z[n, k], v, pending = 1 - z[n, k], flips[1, k], 0.0
                for d in range(width):
                    residual[d] -= step * M[d, k]
                for other in range(room):
                    Sz[other] += step * S[k, other]

        if proposed[n] != private:
            new_v = v + (proposed[n] - private) * spread
            loss = (misfit / new_v - misfit / v + n_seen * math.log(new_v / v)) / 2
            if loss < rng.standard_exponential():
                private, v = proposed[n], new_v
        k = max(n_known, 1)
        for _ in range(private):
            while counts[k] or z[n, k]:
                k += 1
            z[n, k], S[k, k], Sz[k] = 1, spread, spread
            # A random place, since a scan that always ended on new features would be biased.
            place = int(rng.random() * (live + 1))
            for later in range(live, place, -1):
                order[later] = order[later - 1]
            order[place], live = k, live + 1

        # Missing cells had no say above. Redraw them, and put the row back.
        deviation = math.sqrt(v)
        for i in range(width - n_seen):
            gap = gaps[i]
            fresh = deviation * rng.standard_normal()
            latent[n, gap] += (fresh - residual[gap]) * sd[gap]
            pull, residual[gap] = pending * (fresh - residual[gap]), fresh
            for k in range(room if leverage else 0):
                M[gap, k] += pull * Sz[k]
        if not pending:
            _shift(S, M, -1 / v, Sz, residual)
        for k in range(room):
            counts[k] += z[n, k]
