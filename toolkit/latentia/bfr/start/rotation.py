"""Rotate principal components into the sparse loadings from which a fit starts.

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
    # 1. Varimax, then a local minimum of the number of non-zero loadings.
    rotation = _descend(_varimax(loadings), loadings, width)
    # 2. Other starts, if many variables load on several factors.
    active = (np.abs(rotation @ loadings) > 3 * error).sum(axis=0)
    candidates = [rotation]
    if len(loadings) <= _MOST_FOR_RESTARTS and 2 * (active > 1).sum() > (active == 1).sum():
        candidates += [other @ rotation for other in _restarts(rotation @ loadings, width)]
    # 3. Let the scores correlate slightly. A true zero is then as small as its variable's noise
    # allows, so candidates are compared on that scale.
    candidates = [
        _oblique_correction(rotation @ loadings, noise, error) @ rotation for rotation in candidates
    ]
    return min(
        candidates,
        key=lambda rotation: _smooth_l0(rotation @ loadings / np.sqrt(noise), width).sum(),
    )


def _descend(rotation: Array, loadings: Array, width: float) -> Array:
    rotation = _rotate_pairs(rotation @ loadings, width) @ rotation
    return _shrink_and_rotate(rotation @ loadings, width) @ rotation


def _restarts(loadings: Array, width: float) -> list[Array]:
    """Heavily overlapping factors have many local optima, so try other starts.

    They have a fixed seed. Factors are first signed and sorted by skewness, so that the result
    does not depend on the order of rows or columns.
    """
    n_factors, p = loadings.shape
    skew = (loadings**3).sum(axis=1)
    frame = np.diag(np.where(skew < 0, -1.0, 1.0))[np.argsort(np.abs(skew))]
    sample = loadings[:, np.argsort((loadings**2).sum(axis=0))[:: -(-p // _SAMPLED_VARIABLES)]]
    candidates = []
    for draw in np.random.default_rng(0).standard_normal((_RESTARTS, n_factors, n_factors)):
        rotation = nearest_rotation(draw) @ frame
        candidates.append(
            _descend(_shrink_and_rotate(rotation @ sample, width) @ rotation, sample, width)
        )
    return candidates


def nearest_rotation(matrix: Array) -> Array:
    """The orthogonal Procrustes solution."""
    left, _, right = np.linalg.svd(matrix)
    return left @ right


def _varimax(loadings: Array) -> Array:
    rotation, current, best = np.eye(len(loadings)), loadings, 0.0
    for _ in range(_MOST_STEPS):
        squares = current * current
        gradient = (current * (squares - squares.mean(axis=1, keepdims=True))) @ loadings.T
        rotation = nearest_rotation(gradient)
        current = rotation @ loadings
        value = float(np.vdot(rotation, gradient))
        if value < best * 1.002:
            break
        best = value
    return rotation


def _smooth_l0(loadings: Array, width: float) -> Array:
    """A smooth count of the entries that are not zero, along the last axis."""
    squares = loadings * loadings
    return (squares / (squares + width**2)).sum(axis=-1)


def _rotate_pairs(loadings: Array, width: float) -> Array:
    """Try a grid of angles for overlapping pairs, which varimax can leave evenly mixed."""
    n_factors = len(loadings)
    rotation, loadings = np.eye(n_factors), loadings.copy()
    cos, sin = np.cos(_ANGLES), np.sin(_ANGLES)
    planes = np.array([[cos, sin], [-sin, cos]]).transpose(2, 0, 1)
    for _ in range(3):
        unit = loadings**2 / np.linalg.norm(loadings**2, axis=1, keepdims=True)
        first, second = np.triu_indices(n_factors, 1)
        closest = np.argsort(-(unit @ unit.T)[first, second], kind="stable")[: n_factors + 5]
        improved = False
        for pair in np.column_stack([first, second])[closest]:
            best = _smooth_l0(planes @ loadings[pair], width).sum(axis=1).argmin()
            if best:
                loadings[pair] = planes[best] @ loadings[pair]
                rotation[pair] = planes[best] @ rotation[pair]
                improved = True
        if not improved:
            break
    return rotation


def _shrink_and_rotate(loadings: Array, width: float) -> Array:
    """Descend `_smooth_l0` by rotating toward a copy whose small entries are shrunk."""
    rotation, current = np.eye(len(loadings)), loadings
    for _ in range(_MOST_STEPS):
        shrunk = current * (1 - 1 / (1 + (current / width) ** 2) ** 2)
        previous, rotation = rotation, nearest_rotation(shrunk @ loadings.T)
        current = rotation @ loadings
        if np.abs(rotation - previous).max() < width / 20:
            break
    return rotation


def _oblique_correction(loadings: Array, noise: Array, error: float) -> Array:
    """The shear that allows for the sample correlation of the true scores.

    An orthogonal rotation forces that correlation to zero, which biases the zero loadings.
    Each factor is regressed on the others over its own near-zero entries, under a ridge that
    expects correlations of about `error`.
    """
    n_factors = len(loadings)
    shear = np.eye(n_factors)
    for k in range(n_factors):
        small = np.abs(loadings[k]) < 3 * error
        if small.mean() < 0.5 and not _peaks_at_zero(loadings[k], error):
            continue
        others = np.arange(n_factors) != k
        weighted = loadings[:, small] / np.sqrt(noise[small])
        gram = weighted @ weighted.T
        shear[k, others] = -np.linalg.solve(
            gram[others][:, others] + np.eye(n_factors - 1), gram[others, k]
        )
    return shear


def _peaks_at_zero(loadings: Array, error: float) -> bool:
    """Whether the small entries form a cluster of their own, not the middle of a wide spread."""
    size = np.abs(loadings) / error
    return bool((size < 2).sum() > 3 * ((size >= 2) & (size < 4)).sum())
