"""The row kernel: redraw each row's features, with the weights integrated out.

On whitened data y, all columns share the weights' posterior covariance S = (Z'Z + prior)⁻¹, and
M = y'Z·S is their mean. With a row taken out, its predictive is N(M·z, v), v = 1 + z'·S·z.
A feature with known weights has zeros in its row and column of S. Most rows keep their features, so
a row is really taken out of S and M only once something about it changes.

A row's flips are weighed a set of lanes at a time, so the columns of z come in whole sets.
"""

import math

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import inlined, kernel
from latentia.numerics.lanes import LANES, load, store, zeros


@kernel
def _shift(S: Array, own_v: Array, M: Array, factor: float, Sz: Array, residual: Array) -> None:
    """Takes a row out with the factor 1/v, and puts it back with −1/v. `own_v` is S's diagonal."""
    for k in range(0, len(Sz), LANES):
        scale = factor * load(Sz, k)
        store(own_v, k, load(own_v, k) + scale * load(Sz, k))
        for other in range(len(Sz)):
            store(S, (other, k), load(S, (other, k)) + scale * Sz[other])
        for d in range(len(residual)):
            store(M, (d, k), load(M, (d, k)) - scale * residual[d])


@inlined
def _misfit(residual: Array, cells: Array, n: int, n_seen: int) -> float:
    total = 0.0
    for d in range(len(residual)):
        total += residual[d] * residual[d]
    for i in range(n_seen, len(residual)):
        total -= residual[cells[n, i]] ** 2
    return total


@inlined
def _products(
    sums: Array, first: int, M: Array, residual: Array, cells: Array, n: int, n_seen: int
) -> None:
    """Σ residual · M and Σ M² over the seen cells, from the column `first` on."""
    for k in range(first, M.shape[1], LANES):
        cross = square = odd_cross = odd_square = zeros()  # two sums each, so that neither waits
        if n_seen % 2:
            last = cells[n, np.uintp(n_seen - 1)]
            m = load(M, (last, k))
            cross, square = m * residual[last], m * m
        for i in range(n_seen // 2):
            a, b = cells[n, np.uintp(2 * i)], cells[n, np.uintp(2 * i + 1)]
            m, odd = load(M, (a, k)), load(M, (b, k))
            cross, odd_cross = cross + m * residual[a], odd_cross + odd * residual[b]
            square, odd_square = square + m * m, odd_square + odd * odd
        store(sums, (0, k), cross + odd_cross)
        store(sums, (1, k), square + odd_square)


@inlined
def _weigh(
    flips: Array,
    first: int,
    z: Array,
    n: int,
    counts: Array,
    customers: Array,
    sums: Array,
    Sz: Array,
    own_v: Array,
    row: tuple[float, float, float, int],
) -> None:
    """For each flip: a floor on the chance of staying, the new v, the rise in misfit / 2v, and the
    odds of staying by the prior. Lower bounds on log and exp give the floor without either.

    The processor overlaps the passes of a short loop, so there are two.
    """
    pending, v, misfit, n_seen = row
    for k in range(first, len(Sz), LANES):
        on, everyone = load(z, (n, k)), load(customers, k)
        step, pull = 1 - 2 * on, pending * load(Sz, k)
        grown, new_v = 1 + step * pull, v + load(Sz, k) * (2 * step + pull) + load(own_v, k)
        new_misfit = grown * (grown * misfit - 2 * step * load(sums, (0, k))) + load(sums, (1, k))
        inverse = 0.5 / new_v
        change = new_misfit * inverse - misfit / (2 * v)
        store(flips, (0, k), change + n_seen * (0.5 - v * inverse))
        store(flips, (1, k), new_v)
        store(flips, (2, k), change)
        store(flips, (3, k), everyone / (on * everyone + step * load(counts, k)) - 1)
    for k in range(first, len(Sz), LANES):
        least = max(1 + load(flips, (0, k)) * (1 / 64), 0.0)
        for _ in range(6):
            least = least * least
        store(flips, (0, k), 1 - 1 / (1 + load(flips, (3, k)) * least))


@kernel
def sweep_rows(
    latent: Array,
    cells: Array,
    seen: Array,
    sd: Array,
    z: Array,
    S: Array,
    M: Array,
    counts: Array,
    n_known: int,
    n_shared: int,
    eligible: Array,
    barrier: int,
    proposed: Array,
    spread: float,
    rng: np.random.Generator,
) -> None:
    """Update `z`, `counts` and the missing cells of `latent`, in place.

    `cells` lists each row's columns, with the observed ones first, and `seen` counts those.
    Column 0 of z is the bias. The first `n_known` columns are never dropped. Those from
    `n_shared` on are open only to `eligible` rows. No count passes the `barrier`, up or down.
    The open features come in random order, followed by empty columns. `proposed` is a Poisson(α/N)
    count of private features for each row, whose weights have the variance `spread`.
    """
    (n_rows, width), room = latent.shape, len(S)
    n_eligible, live, order = 0, 0, np.empty(room, np.uintp)
    for n in range(n_rows):
        n_eligible += eligible[n]
    for k in range(1, room):
        order[k - 1] = k
        live += k < n_known or counts[k] > 0
    residual, whiten, held = np.empty(width), np.empty(width), np.empty(room + 1, np.uintp)
    Sz, customers, own_v = np.empty(room), np.empty(room), np.empty(room)
    sums, flips, known = np.empty((2, room)), np.empty((4, room)), np.empty((room, width))
    for d in range(width):
        whiten[d] = 1 / sd[d]
    for k in range(room):
        customers[k], own_v[k] = n_rows if k < n_shared else n_eligible, S[k, k]
        for d in range(width):
            known[k, d] = M[d, k]
    for n in range(n_rows):
        n_seen, n_held, leverage, alone = seen[n], np.uintp(0), 0.0, False
        for k in range(room):
            held[n_held] = k
            n_held += np.uintp(z[n, k])
        for k in range(0, room, LANES):
            row_sums = zeros()
            for i in range(n_held):
                row_sums = row_sums + load(S, (held[i], k))
            store(Sz, k, row_sums)
            store(counts, k, load(counts, k) - load(z, (n, k)))
        for d in range(width):
            residual[d] = latent[n, d] * whiten[d]
        for i in range(n_held):
            j = held[i]
            alone |= counts[j] == 0 and j >= max(n_known, 1)
            leverage += Sz[j]
            for d in range(width if own_v[j] else 0):
                residual[d] -= M[d, j]
            for d in range(0 if own_v[j] else width):
                residual[d] -= known[j, d]

        # Take the row out. Features that it alone holds only widen its predictive, so they go too.
        v = 1 / (1 - leverage)
        for d in range(width if leverage else 0):
            residual[d] *= v
        for k in range(0, room if leverage else 0, LANES):
            store(Sz, k, v * load(Sz, k))
        private, pending = 0, 1 / v  # 0 once S and M are without the row
        if alone or proposed[n]:
            _shift(S, own_v, M, pending, Sz, residual)
            pending = 0.0
        for k in range(max(n_known, 1), room if alone else 0):
            if z[n, k] and counts[k] == 0:
                private, z[n, k], Sz[k], own_v[k] = private + 1, 0, 0.0, 0.0
                for other in range(room):
                    S[k, other] = S[other, k] = 0.0
                for d in range(width):
                    M[d, k] = 0
                live -= 1
                gone = 0
                while order[gone] != k:
                    gone += 1
                for later in range(gone, live):
                    order[later] = order[later + 1]

        # One random number serves until it passes the floors. The exact chance then thins the hits.
        misfit, luck, clear = _misfit(residual, cells, n, n_seen), rng.random(), 1.0
        place, weighed = np.uintp(0), np.uintp(room)
        while place < live:
            if order[place] < weighed:
                weighed = order[place] - order[place] % np.uintp(LANES)
                first = np.intp(weighed)
                _products(sums, first, M, residual, cells, n, n_seen)
                row = pending, v, misfit, n_seen
                _weigh(flips, first, z, n, counts, customers, sums, Sz, own_v, row)
            while place < live and order[place] >= weighed and clear > luck:
                j, place = order[place], place + np.uintp(1)
                clear *= flips[0, j]
            if clear > luck:
                continue
            luck, clear = rng.random(), 1.0
            if counts[j] == 0 or counts[j] == barrier or (j >= n_shared and not eligible[n]):
                continue
            new_v = flips[1, j]
            loss = flips[2, j] + (n_seen * math.log(new_v / v) / 2 if new_v != v else 0.0)
            if not rng.random() * (1 - flips[0, j]) * (1 + flips[3, j] * math.exp(loss)) < 1:
                continue
            if pending and leverage:
                _shift(S, own_v, M, pending, Sz, residual)
            step = 1.0 - 2.0 * z[n, j]
            z[n, j], v, pending = 1 - z[n, j], new_v, 0.0
            for d in range(width):
                residual[d] -= step * M[d, j]
            for k in range(0, room, LANES):
                store(Sz, k, load(Sz, k) + step * load(S, (j, k)))
            misfit, weighed = _misfit(residual, cells, n, n_seen), np.uintp(room)

        if proposed[n] != private:
            new_v = v + (proposed[n] - private) * spread
            loss = (misfit / new_v - misfit / v + n_seen * math.log(new_v / v)) / 2
            if loss < rng.standard_exponential():
                private, v = proposed[n], new_v
        k = max(n_known, 1)
        for _ in range(private):
            while counts[k] or z[n, k]:
                k += 1
            z[n, k], S[k, k], own_v[k], Sz[k] = 1, spread, spread, spread
            # A random place, since a scan that always ended on new features would be biased.
            slot = n_shared - 1 + int(rng.random() * (live + 2 - n_shared))
            for later in range(live, slot, -1):
                order[later] = order[later - 1]
            order[slot], live = k, live + 1

        # Missing cells had no say above. Redraw them, and put the row back.
        deviation = math.sqrt(v)
        for i in range(n_seen, width):
            gap = cells[n, i]
            fresh = deviation * rng.standard_normal()
            latent[n, gap] += (fresh - residual[gap]) * sd[gap]
            pull, residual[gap] = pending * (fresh - residual[gap]), fresh
            for k in range(0, room if leverage else 0, LANES):
                store(M, (gap, k), load(M, (gap, k)) + pull * load(Sz, k))
        if not pending and v != 1:
            _shift(S, own_v, M, -1 / v, Sz, residual)
        for k in range(0, room, LANES):
            store(counts, k, load(counts, k) + load(z, (n, k)))
