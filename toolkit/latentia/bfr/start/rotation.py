"""Turn principal components into the sparse loadings from which a fit starts.

Loadings are (q, p), for standardised variables. A true zero then shows as noise with a
deviation of about 1/√n, whatever the variable's other loadings are.
"""

import numpy as np

from latentia.contracts import Array

_ANGLES = np.arange(8) * np.pi / 16
_MOST_STEPS = 30
_LEAST_ERROR = 0.05  # however many rows there are, principal components keep a bias of their own
_RESTARTS = 10
_MOST_FOR_RESTARTS = 16  # among more factors, a random start does not land near the optimum
_SAMPLED_VARIABLES = 1500


def sparsify(loadings: Array, noise: Array, n_rows: float) -> Array:
    """The matrix T for which T·loadings is sparse and the scores stay nearly uncorrelated."""
    if len(loadings) < 2:
        return np.eye(len(loadings))
    error = max(1 / np.sqrt(n_rows), _LEAST_ERROR)
    width = 1.5 * error
    turn = _descend(_varimax(loadings), loadings, width)
    active = (np.abs(turn @ loadings) > 3 * error).sum(axis=0)
    turns = [turn]
    if len(loadings) <= _MOST_FOR_RESTARTS and 2 * (active > 1).sum() > (active == 1).sum():
        turns += [other @ turn for other in _restarts(turn @ loadings, width)]
    turns = [_remove_leaks(turn @ loadings, noise, error) @ turn for turn in turns]
    # Without the leaks, a true zero is as small as its own variable's noise allows.
    return min(turns, key=lambda turn: _cost(turn @ loadings / np.sqrt(noise), width).sum())


def _descend(turn: Array, loadings: Array, width: float) -> Array:
    turn = _turn_pairs(turn @ loadings, width) @ turn
    return _polish(turn @ loadings, width) @ turn


def _restarts(loadings: Array, width: float) -> list[Array]:
    """Heavily overlapping factors have many local optima, so try other starts.

    They are the same in every fit, and taken in a frame that ignores the order of the data.
    """
    count, p = loadings.shape
    skew = (loadings**3).sum(axis=1)
    frame = np.diag(np.where(skew < 0, -1.0, 1.0))[np.argsort(np.abs(skew))]
    sample = loadings[:, np.argsort((loadings**2).sum(axis=0))[:: -(-p // _SAMPLED_VARIABLES)]]
    turns = []
    for draw in np.random.default_rng(0).standard_normal((_RESTARTS, count, count)):
        turn = _nearest_rotation(draw) @ frame
        turns.append(_descend(_polish(turn @ sample, width) @ turn, sample, width))
    return turns


def _nearest_rotation(matrix: Array) -> Array:
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def _varimax(loadings: Array) -> Array:
    turn, current, best = np.eye(len(loadings)), loadings, 0.0
    for _ in range(_MOST_STEPS):
        squares = current * current
        gradient = (current * (squares - squares.mean(axis=1, keepdims=True))) @ loadings.T
        turn = _nearest_rotation(gradient)
        current = turn @ loadings
        value = float(np.vdot(turn, gradient))
        if value < best * 1.002:
            break
        best = value
    return turn


def _cost(loadings: Array, width: float) -> Array:
    """A smooth count of the entries that are not zero, along the last axis."""
    squares = loadings * loadings
    return (squares / (squares + width**2)).sum(axis=-1)


def _turn_pairs(loadings: Array, width: float) -> Array:
    """Try whole turns of overlapping pairs: varimax can leave two factors mixed half and half."""
    count = len(loadings)
    turn, loadings = np.eye(count), loadings.copy()
    cos, sin = np.cos(_ANGLES), np.sin(_ANGLES)
    planes = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
    for _ in range(3):
        unit = loadings**2 / np.linalg.norm(loadings**2, axis=1, keepdims=True)
        first, second = np.triu_indices(count, 1)
        closest = np.argsort(-(unit @ unit.T)[first, second], kind="stable")[: count + 5]
        turned = False
        for pair in np.column_stack([first, second])[closest]:
            best = _cost(planes @ loadings[pair], width).sum(axis=1).argmin()
            if best:
                loadings[pair], turn[pair] = (
                    planes[best] @ loadings[pair],
                    planes[best] @ turn[pair],
                )
                turned = True
        if not turned:
            break
    return turn


def _polish(loadings: Array, width: float) -> Array:
    """Descend `_cost` by rotating toward a copy whose small entries are shrunk."""
    turn, current = np.eye(len(loadings)), loadings
    for _ in range(_MOST_STEPS):
        shrunk = current * (1 - 1 / (1 + (current / width) ** 2) ** 2)
        previous, turn = turn, _nearest_rotation(shrunk @ loadings.T)
        current = turn @ loadings
        if np.abs(turn - previous).max() < width / 20:
            break
    return turn


def _remove_leaks(loadings: Array, noise: Array, error: float) -> Array:
    """Undo the scores' chance correlation, which an orthogonal rotation forces into the zeros.

    Each factor is regressed on the others over its own near-zero entries, under a ridge that
    expects correlations of about `error`.
    """
    count = len(loadings)
    shear = np.eye(count)
    for k in range(count):
        small = np.abs(loadings[k]) < 3 * error
        if small.mean() < 0.5 and not _peaks_at_zero(loadings[k], error):
            continue
        others = np.arange(count) != k
        weighted = loadings[:, small] / np.sqrt(noise[small])
        gram = weighted @ weighted.T
        shear[k, others] = -np.linalg.solve(
            gram[others][:, others] + np.eye(count - 1), gram[others, k]
        )
    return shear


def _peaks_at_zero(loadings: Array, error: float) -> bool:
    """Whether the small entries form a cluster of their own, not the middle of a wide spread."""
    size = np.abs(loadings) / error
    return bool((size < 2).sum() > 3 * ((size >= 2) & (size < 4)).sum())
