"""Start values: a greedy search over whole features, with sweeps between its rounds.

The search treats each membership as a probability and maximises the mean-field bound (the ELBO).
Unlike the posterior of one draw of z, that does not penalise a feature for being uncertain.
"""

from collections.abc import Callable, Iterator

import numpy as np

from latentia.contracts import Array
from latentia.glfm.model import Model, State
from latentia.glfm.sampler.collapsed import Fit, fit_of, set_open_columns
from latentia.glfm.sampler.sweep import sweep, update_given_features
from latentia.numerics.spectrum import clear_components

_MOST_ROUNDS = 10
_SWEEPS_A_ROUND = 6
_MOST_BIRTHS = 100  # a round
_EDITS_TRIED = 4
_ROUNDS_IF_EMPTY = 4

_Edit = tuple[list[int], list[Array]]
"""The columns to drop, and those to add."""


def initial_state(model: Model, rng: np.random.Generator, z: Array | None = None) -> State:
    """A state with this z, or with the bias alone, whose latent values agree with the data."""
    rows = model.rows
    n_rows, width = rows.observed.shape
    z = np.ones((n_rows, 1), np.uint8) if z is None else z.astype(np.uint8, order="C")
    weights = np.zeros((z.shape[1], width))
    weights[: len(model.frozen)] = model.frozen
    parameters = [block.parameters for block in rows.blocks]
    state = State(z, weights, np.ones(width), np.zeros((n_rows, width)), parameters)
    rows.draw_latent(state.latent, parameters, z @ weights, state.sd, rng)
    burn_in(model, state, rng)
    return state


def burn_in(model: Model, state: State, rng: np.random.Generator, count: int = 4) -> None:
    """Update all but z a few times, so that the weights and latent values suit it."""
    for _ in range(count):
        update_given_features(model, state, rng, collapse=True)


def search(
    model: Model, state: State, rng: np.random.Generator, on_step: Callable[[], object]
) -> None:
    """Prune and add features in rounds, until a round changes nothing."""
    for index in range(_MOST_ROUNDS):
        before = _coordinate_ascent(fit_of(model, state), 3)
        fit = _pruned(before, on_step)
        births = _births(fit, rng)
        # Try all new features together, then the first few alone, in case a bad one hid their gain.
        for trial in [births] + [[birth] for birth in births[:3]] * (len(births) > 1):
            grown = (
                _pruned(_coordinate_ascent(fit.edited([], trial, soft=True), 8), on_step)
                if trial
                else fit
            )
            if mean_field_bound(grown) > mean_field_bound(fit) + 1:
                fit = grown
                break
        z = rng.random(fit.z.shape) < fit.z
        set_open_columns(model, state, z[:, z.any(axis=0)])
        burn_in(model, state, rng, 2)
        for _ in range(_SWEEPS_A_ROUND):
            sweep(model, state, rng, collapse=True)
            on_step()
        sizes = {int((each.counts > 0.01 * len(z)).sum()) for each in (fit, before)}
        # One draw of the latent values can hide a weak feature, so an empty fit gets more rounds.
        if (
            index >= (1 if len(fit.counts) > fit.regression.n_bias else _ROUNDS_IF_EMPTY)
            and len(sizes) == 1
            and mean_field_bound(fit) < mean_field_bound(before) + 0.01 * len(z)
        ):
            break


def mean_field_bound(fit: Fit) -> float:
    return fit.log_posterior + float(np.sum(fit.entropy))


def _precision(fit: Fit) -> Array:
    return np.where(fit.regression.free_noise, fit.noise_shape / fit.noise_rate, 1.0)


def _coordinate_ascent(fit: Fit, steps: int) -> Fit:
    """Mean-field updates, which also drop the features that have emptied."""
    given = fit.regression
    for _ in range(steps if len(fit.counts) > given.n_bias else 0):
        mean, z = fit.mean, fit.z.T.copy()
        weighted = mean * _precision(fit)
        overlap = weighted @ mean.T + mean.shape[1] * fit.root.T @ fit.root
        odds = np.log(fit.counts / (z.shape[1] + 1 - fit.counts)) - overlap.diagonal() / 2
        log_odds = weighted @ fit.target.T
        log_odds += odds[:, None]
        np.fill_diagonal(overlap, 0)
        for k in range(given.n_bias, len(z)):
            # The limits keep products clear of overflow, and of slow subnormal numbers.
            z[k] = 1 / (1 + np.exp((overlap[k] @ z - log_odds[k]).clip(-50, 50)))
        held = z.sum(axis=1) > 0.5
        fit = fit.with_features((z if held.all() else z[held]).T, soft=True)
    return fit


def _edits(fit: Fit) -> Iterator[_Edit]:
    """Drop a feature, or rewrite two that are related by their holders or their weights."""
    first, z = fit.regression.n_bias, fit.z
    count = z.shape[1] - first
    yield from (([k], []) for k in range(first, z.shape[1]))
    if count < 2:
        return
    with np.errstate(all="ignore"):
        related = np.abs(np.corrcoef(z[:, first:].T))
        unit = fit.mean[first:] * np.sqrt(_precision(fit))
        unit /= np.linalg.norm(unit, axis=1, keepdims=True)
    related = np.triu(np.nan_to_num(related + np.abs(unit @ unit.T)), 1)
    for flat in np.argsort(-related, axis=None)[: min(count, 8)]:
        j, k = (first + int(index) for index in divmod(flat, count))
        if related.flat[flat] < 0.5:
            return
        a, b = z[:, j], z[:, k]
        yield [j, k], [a + b - a * b]
        yield [j, k], [a * b]
        yield [j, k], [a * (1 - b)]
        yield [j, k], [b * (1 - a)]
        yield from (([one], [a + b - 2 * a * b]) for one in (j, k))


def _bounds(fit: Fit, edits: list[_Edit]) -> Array:
    """The bound after each edit, all from one pass over the rows."""
    joint = fit.edited([], [column for _, added in edits for column in added], soft=True)
    bounds, place = np.empty(len(edits)), len(fit.counts)
    for index, (dropped, added) in enumerate(edits):
        kept = [k for k in range(len(fit.counts)) if k not in dropped]
        kept += range(place, place := place + len(added))
        bounds[index] = joint.only(kept).log_posterior + joint.entropy[kept].sum()
    return bounds


def _pruned(fit: Fit, on_step: Callable[[], object]) -> Fit:
    """Apply edits while they raise the bound. Only the most promising few are optimised."""
    while True:
        on_step()
        edits = [edit for edit in _edits(fit) if all(column.sum() > 0.5 for column in edit[1])]
        edits = [edits[index] for index in np.argsort(-_bounds(fit, edits), kind="stable")]
        # The updates can lower the bound a little. Edits that only undid that would loop forever.
        least = max(mean_field_bound(fit), mean_field_bound(_coordinate_ascent(fit, 2))) + 0.1
        for dropped, added in edits[:_EDITS_TRIED]:
            trial = _coordinate_ascent(fit.edited(dropped, added, soft=True), 3)
            if mean_field_bound(trial) > least:
                fit = trial
                break
        else:
            return fit


def _births(fit: Fit, rng: np.random.Generator) -> list[Array]:
    """Candidate features: the residual's independent components above its noise, dichotomised."""
    residual = (fit.target - fit.z @ fit.mean) * np.sqrt(_precision(fit))
    shift = residual.mean(axis=0)
    residual -= shift
    n, width = residual.shape
    if n < 4:
        return []
    tall = n > width
    values, vectors = np.linalg.eigh(residual.T @ residual if tall else residual @ residual.T)
    strength = values[::-1][values[::-1] > 1e-10 * values[-1]]
    count = int(np.clip(clear_components(strength, n - 1, width), 1, _MOST_BIRTHS))
    sources = vectors[:, : -count - 1 : -1]
    sources = residual @ sources if tall else sources
    sources = sources / np.maximum(sources.std(axis=0), 1e-12)
    births = [_dichotomised(source) for source in _fast_ica(sources, rng).T]
    if n * shift @ shift > 3 * width:  # under a frozen bias, all customers may share a shift
        births.append(np.full(n, 0.9))
    return [birth for birth in births if birth.sum() > 0.5]


def _fast_ica(sources: Array, rng: np.random.Generator) -> Array:
    """FastICA on Hyvärinen's bounded measures of skew and peakedness.

    A two-valued source always has one of them. Raw moments would be dominated by outliers.
    """
    count = sources.shape[1]
    rotation = np.linalg.qr(rng.standard_normal((count, count))).Q
    for _ in range(40 if count > 1 else 0):
        y = sources @ rotation
        squares = y * y
        gaussian = np.exp(-squares / 2)
        skew, peak = 7.4 * (y * gaussian).mean(axis=0), 33.7 * (gaussian.mean(axis=0) - 0.5**0.5)
        slope = gaussian * ((1 - squares) * skew - y * peak)
        curvature = gaussian * ((squares - 3) * y * skew + (squares - 1) * peak)
        gradient = sources.T @ slope / len(y) - rotation * curvature.mean(axis=0)
        left, _, right = np.linalg.svd(gradient)
        previous, rotation = rotation, left @ right
        if np.abs((previous * rotation).sum(axis=0)).min() > 0.9995:
            break
    return sources @ rotation


def _dichotomised(source: Array) -> Array:
    """The smaller side of the best split into two groups."""
    ordered, n = np.sort(source), len(source)
    sizes = np.arange(1, n)
    below = int(np.argmax(np.cumsum(ordered)[:-1] ** 2 / (sizes * (n - sizes))))
    side = source > ordered[below]
    return (side if below >= n // 2 else ~side).astype(float)
