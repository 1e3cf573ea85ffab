"""Check that markers look like baseline: balanced between arms, and no copy of the outcome."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from latentia.contracts import Array, Outcome, OutcomeKind
from latentia.trials.markers import Marker, normal_scores

_IMBALANCE = 1e-4
"""The chance that randomisation alone gets any marker flagged."""
_COPY = {"continuous": 0.95, "count": 0.9, "binary": 0.8, "survival": 0.8}
_COPY_OF_EVENT = 0.7


def check_baseline(markers: list[Marker], outcome: Outcome, kind: OutcomeKind) -> pd.DataFrame:
    """For each marker, its largest standardised difference, a p-value, and a `flag` or ""."""
    rows, treated = [], outcome.arm == 1
    targets = np.column_stack([outcome.arm, normal_scores(outcome.values), outcome.censored])
    for marker in markers:
        seen = marker.seen
        x, arm = marker.design[seen], treated[seen]
        with_arm, with_outcome, with_event = _explained(x, targets[seen])
        p = chdtrc(x.shape[1], (len(x) - 1) * with_arm)
        difference = np.nan
        if arm.any() and not arm.all():
            gaps = (x[arm].mean(axis=0) - x[~arm].mean(axis=0)) / x.std(axis=0)
            difference = gaps[np.abs(gaps).argmax()]
        # A column that exists only after a death, or only under the drug, shows it by its gaps.
        by_gaps = _explained(seen[:, None] * 1.0, targets)
        copies = max(with_outcome * _beyond_chance(x, with_outcome), by_gaps[1]) > _COPY[kind] ** 2
        copies |= max(with_event * _beyond_chance(x, with_event), by_gaps[2]) > _COPY_OF_EVENT**2
        flag = ""
        if copies:
            flag = "nearly copies the outcome"
        elif p * len(markers) < _IMBALANCE or by_gaps[0] > 0.5:
            flag = "differs between the arms"
        rows.append((difference, p, flag))
    index = pd.Index([marker.name for marker in markers], name="marker")
    return pd.DataFrame(rows, index, ["standardised_difference", "p_value", "flag"])


def _explained(x: Array, targets: Array) -> Array:
    """R² of each target."""
    both = np.hstack([x, targets])
    both -= both.sum(axis=0) / len(both)
    gram, width = both.T @ both, x.shape[1]
    own, cross = gram[:width, :width], gram[:width, width:]
    coef = cross / max(own[0, 0], 1e-12) if width == 1 else np.linalg.lstsq(own, cross)[0]
    return (cross * coef).sum(axis=0) / np.maximum(gram.diagonal()[width:], 1e-12)


def _beyond_chance(x: Array, share: float) -> bool:
    return bool(chdtrc(x.shape[1], (len(x) - 1) * share) < _IMBALANCE)
