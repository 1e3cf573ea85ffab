"""The markers that correlate with each other."""

import numpy as np
from scipy.special import ndtri

from latentia.contracts import Array
from latentia.trials.markers import Marker

_MOST_MARKERS = 400
_LUCKY_MARKERS = 6  # about how many unrelated markers get in by chance, at most
_COPY = 0.9
_COLUMNS_A_PASS = 200


def side_by_side(markers: list[Marker]) -> tuple[Array, Array]:
    """All design columns, and the marker that each belongs to."""
    widths = [marker.design.shape[1] for marker in markers]
    return np.hstack([marker.design for marker in markers]), np.repeat(range(len(markers)), widths)


def related_markers(markers: list[Marker]) -> Array:
    """The markers that correlate with another beyond chance. The rest would only blur a feature.

    A near copy of an earlier column is passed over, or features would be spent on the pair.
    """
    if not markers:
        return np.empty(0, dtype=int)
    design, owner = side_by_side(markers)
    n, width = design.shape
    unit = design - design.mean(axis=0)
    unit /= np.linalg.norm(unit, axis=0)
    nearest, totals, is_copy = np.zeros(width), np.zeros(width), np.zeros(width, dtype=bool)
    for start in range(0, width, _COLUMNS_A_PASS):  # each column against those of earlier markers
        part = slice(start, stop := min(start + _COLUMNS_A_PASS, width))
        size, own = unit[:, part].T @ unit[:, :stop], owner.searchsorted(owner[start])
        np.abs(size, out=size)
        size[:, own:] *= owner[own:stop] < owner[part, None]
        totals[part] += size.sum(axis=1)
        totals[:stop] += size.sum(axis=0)
        is_copy[part] = size.max(axis=1) > _COPY
        size[is_copy[part]] *= size[is_copy[part]] <= _COPY
        nearest[part] = size.max(axis=1)
        np.maximum(nearest[:stop], size.max(axis=0), out=nearest[:stop])
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    closest, overall = np.maximum.reduceat(nearest, starts), np.add.reduceat(totals, starts)
    closest[owner[is_copy]] = 0
    chance = min(0.1, _LUCKY_MARKERS / width) / width
    passing = (closest > np.tanh(-ndtri(chance / 2) / np.sqrt(n - 3))).sum()
    # Markers tie in pairs. Their other correlations decide, and not the order of the table.
    return np.lexsort((overall, -closest.round(9)))[: min(passing, _MOST_MARKERS)]
