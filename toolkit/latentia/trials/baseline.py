"""Check that markers look like baseline: balanced between arms, and no copy of the outcome."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from latentia.contracts import Array, OutcomeKind
from latentia.numerics.sandwich import cluster_totals
from latentia.trials.design import TrialDesign
from latentia.trials.markers import Marker, normal_scores

COPIES, DIFFERS = "nearly copies the outcome", "differs between the arms"
_IMBALANCE = 1e-4
"""The chance that randomisation alone gets any marker flagged."""
_COPY = {"continuous": 0.95, "count": 0.9, "ordinal": 0.9, "binary": 0.8, "survival": 0.8}
_COPY_OF_EVENT = 0.7
_EXACT_COPY = 0.9995
_CHUNK_CELLS = 500_000


def check_baseline(
    markers: list[Marker], design: TrialDesign, kind: OutcomeKind
) -> tuple[pd.DataFrame, list[object]]:
    """For each marker, its largest standardised difference, a p-value, and a `flag` or "".

    Also the markers that may be the outcome's own measurement at baseline.
    """
    outcome = design.outcome
    centred_arm = outcome.arm - design.propensity
    targets = np.column_stack([centred_arm, normal_scores(outcome.values), outcome.censored])
    widths = np.array([marker.design.shape[1] for marker in markers], dtype=int)
    found = np.empty((len(markers), 8))
    for width in np.unique(widths):
        places = np.flatnonzero(widths == width)
        for part in np.array_split(places, 1 + places.size * width * len(targets) // _CHUNK_CELLS):
            if len(part):
                found[part] = _associations([markers[j] for j in part], targets, design)
    difference, statistic, count, with_outcome, with_event, *by_gaps = found.T

    def beyond_chance(share: Array) -> Array:
        return share * (chdtrc(widths, (count - 1) * share) < _IMBALANCE)

    # A column that exists only after a death, or only under the drug, shows it by its gaps.
    like_outcome = beyond_chance(with_outcome) > _COPY[kind] ** 2
    copies = like_outcome | (by_gaps[1] > _COPY[kind] ** 2)
    copies |= np.maximum(beyond_chance(with_event), by_gaps[2]) > _COPY_OF_EVENT**2
    p_value = chdtrc(widths, statistic)
    differs = (p_value * len(markers) < _IMBALANCE) | (by_gaps[0] > 0.5)
    table = pd.DataFrame(
        {
            "standardised_difference": difference,
            "p_value": p_value,
            "flag": np.select([copies, differs], [COPIES, DIFFERS], ""),
        },
        pd.Index([marker.name for marker in markers], name="marker"),
    )
    may_be_baseline = like_outcome & ~differs & (with_outcome < _EXACT_COPY**2)
    return table, list(table.index[may_be_baseline & (kind in ("continuous", "count"))])


def _associations(markers: list[Marker], targets: Array, design: TrialDesign) -> Array:
    """A row a marker, over the patients who have it. All have the same number of columns.

    It holds the standardised difference between arms, its χ², the number of patients, R² with the
    outcome and the event, and the R² of the marker's gaps with each target.
    """
    seen = np.array([marker.seen for marker in markers], dtype=float)
    count, arm = seen.sum(axis=1), design.outcome.arm
    x = np.array([marker.design for marker in markers])
    x = (x - (seen[:, None] @ x) / count[:, None, None]) * seen[..., None]
    sums = seen @ targets
    with_arm, *with_outcome = _explained(x, targets, seen @ targets**2 - sums**2 / count[:, None]).T
    gaps = (seen - seen.mean(axis=1, keepdims=True))[..., None]
    by_gaps = _explained(gaps, targets, targets.var(axis=0) * len(targets))

    statistic = (count - 1) * with_arm
    if (cluster := design.outcome.cluster) is not None:  # divided by the design effect
        parts = x * targets[:, :1]
        independent = (parts**2).sum(axis=(1, 2))
        statistic *= independent / np.maximum(
            (cluster_totals(parts, cluster) ** 2).sum(axis=(1, 2)), independent
        )
    treated = seen @ arm
    with np.errstate(all="ignore"):  # an arm may lack the marker
        differences = (arm @ x) * (1 / treated + 1 / (count - treated))[:, None]
        differences /= np.sqrt((x**2).sum(axis=1) / count[:, None])
    largest = np.take_along_axis(differences, np.abs(differences).argmax(axis=1)[:, None], 1)
    largest[(treated == 0) | (treated == count)] = np.nan
    return np.column_stack([largest, statistic, count, *with_outcome, by_gaps])


def _explained(x: Array, targets: Array, squares: Array) -> Array:
    """R² of each target, whose centred sums of squares these are, on centred columns (m, n, t)."""
    cross = x.mT @ targets
    coef = np.linalg.pinv(x.mT @ x, hermitian=True) @ cross
    return (cross * coef).sum(axis=1) / np.maximum(squares, 1e-9)
