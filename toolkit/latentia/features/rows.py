"""The row kernel: redraw each row's features, with the weights integrated out.

On whitened data y, all columns share the weights' posterior covariance S = (Z'Z + prior)⁻¹, and
M = S·Z'y is their mean. With a row taken out, its predictive is N(z·M, v), v = 1 + z·S·z'.
A feature with known weights has zeros in its row and column of S. Most rows keep their features, so
a row is really taken out of S and M only once something about it changes.
"""

import math

import numpy as np

from latentia.contracts import Array
from latentia.numerics.jit import inlined, kernel

# Helpers take a matrix and a row number, since making a view of a row costs more than its sum.


@inlined
def _add(target: Array, factor: float, matrix: Array, k: int) -> None:
    for d in range(len(target)):
        target[d] += factor * matrix[k, d]


@inlined
def _misfit(own: float, residual: Array, factor: float, M: Array, k: int, seen: Array) -> float:
    """The sum of squares of own · residual + factor · M[k], over the cells that are seen."""
    total = 0.0
    for d in range(len(residual)):
        moved = own * residual[d] + factor * M[k, d]
        total += seen[d] * moved * moved
    return total


@kernel
def _add_outer(matrix: Array, factor: float, left: Array, right: Array) -> None:
    for k in range(len(left)):
        scale = factor * left[k]
        if scale != 0:
            for d in range(len(right)):
                matrix[k, d] += scale * right[d]


@kernel
def _shift(S: Array, M: Array, factor: float, Sz: Array, residual: Array) -> None:
    """Takes a row out with the factor 1/v, and puts it back with −1/v."""
    _add_outer(S, factor, Sz, Sz)
    _add_outer(M, -factor, Sz, residual)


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
    proposed: Array,
    spread: float,
    rng: np.random.Generator,
) -> None:
    """Update `z`, `counts` and the missing cells of `latent`, in place.

    Column 0 of z is the bias. The first `n_known` columns have known weights. Those from
    `n_shared` on are open only to `eligible` rows. `order` lists the other columns in use at
    random, followed by a −1 for each spare column. `proposed` is a Poisson(α/N) count of
    private features for each row, whose weights have the variance `spread`.
    """
    n_rows, width = latent.shape
    n_eligible, live = 0, 0
    for n in range(n_rows):
        n_eligible += eligible[n]
    for k in order:
        live += k >= 0
    used = live + 1
    residual, seen, Sz = np.empty(width), np.empty(width), np.empty(len(S))
    whiten = np.empty(width)
    for d in range(width):
        whiten[d] = 1 / sd[d]

    for n in range(n_rows):
        n_seen, leverage = 0.0, 0.0
        for d in range(width):
            seen[d] = observed[n, d]
            n_seen += seen[d]
            residual[d] = latent[n, d] * whiten[d]
        for k in range(len(Sz)):
            Sz[k] = 0
        for k in range(used):
            if z[n, k]:
                counts[k] -= 1
                _add(residual, -1.0, M, k)
                _add(Sz, 1.0, S, k)
        for k in range(used):
            leverage += z[n, k] * Sz[k]

        # Take the row out. Features that it alone holds only widen its predictive, so they go too.
        v = 1 / (1 - leverage)
        for d in range(width):
            residual[d] *= v
        for k in range(used):
            Sz[k] *= v
        private, pending = 0, 1 / v  # 0 once S and M are without the row
        alone = False
        for k in range(max(n_known, 1), used):
            alone |= z[n, k] != 0 and counts[k] == 0
        if alone or proposed[n]:
            _shift(S, M, pending, Sz, residual)
            pending = 0.0
        for k in range(max(n_known, 1), used if alone else 0):
            if z[n, k] and counts[k] == 0:
                private, z[n, k], Sz[k] = private + 1, 0, 0.0
                for other in range(used):
                    S[k, other] = S[other, k] = 0.0
                for d in range(width):
                    M[k, d] = 0
                live -= 1
                place = 0
                while order[place] != k:
                    place += 1
                for later in range(place, live):
                    order[later] = order[later + 1]

        misfit = _misfit(1.0, residual, 0.0, M, 0, seen)
        for place in range(live):
            k = order[place]
            if k >= n_shared and not eligible[n]:
                continue
            customers = n_rows if k < n_shared else n_eligible
            odds = counts[k] / (customers - counts[k])
            if odds == 0:
                continue
            step = -1.0 if z[n, k] else 1.0
            new_v = v + 2 * step * Sz[k] + S[k, k] + pending * Sz[k] * Sz[k]
            new_misfit = _misfit(1 + step * pending * Sz[k], residual, -step, M, k, seen)
            luck, prior = rng.random(), odds if z[n, k] else 1 / odds
            change = (new_misfit / new_v - misfit / v) / 2
            # Lower bounds on log and exp turn most flips down without computing either.
            least = change + n_seen * (1 - v / new_v) / 2
            if luck * (1 + prior * (1 + least * (1 + least * (0.5 + least / 6)))) >= 1:
                continue
            if luck * (1 + prior * math.exp(change + n_seen * math.log(new_v / v) / 2)) < 1:
                if pending:
                    _shift(S, M, pending, Sz, residual)
                z[n, k], v, misfit, pending = 1 - z[n, k], new_v, new_misfit, 0.0
                _add(residual, -step, M, k)
                _add(Sz, step, S, k)

        if proposed[n] != private:
            new_v = v + (proposed[n] - private) * spread
            loss = (misfit / new_v - misfit / v + n_seen * math.log(new_v / v)) / 2
            if loss < rng.standard_exponential():
                private, v = proposed[n], new_v
        k = max(n_known, 1)
        for _ in range(private):
            while counts[k] or z[n, k]:
                k += 1
            z[n, k], S[k, k], Sz[k], used = 1, spread, spread, max(used, k + 1)
            # A random place, since a scan that always ended on new features would be biased.
            place = int(rng.random() * (live + 1))
            for later in range(live, place, -1):
                order[later] = order[later - 1]
            order[place], live = k, live + 1

        # Missing cells had no say above. Redraw them, and put the row back.
        if n_seen < width:
            deviation = math.sqrt(v)
            for d in range(width):
                if not observed[n, d]:
                    fresh = deviation * rng.standard_normal()
                    latent[n, d] += (fresh - residual[d]) * sd[d]
                    for k in range(used if pending else 0):
                        M[k, d] += pending * Sz[k] * (fresh - residual[d])
                    residual[d] = fresh
        if not pending:
            _shift(S, M, -1 / v, Sz, residual)
        for k in range(used):
            counts[k] += z[n, k]
