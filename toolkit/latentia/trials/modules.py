"""Markers that move together: by degrees, or as a feature that a patient has or lacks."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, ndtr

from latentia.contracts import Array
from latentia.trials.factors import CLEAR_LOADING, regress_on
from latentia.trials.markers import Marker
from latentia.trials.related import side_by_side

_LEAST_SHARE = 0.05
_LEAST_CORRELATION = 0.35  # in a large trial, a much weaker link is clear too
_FIRST_SHARES = np.array([[0.1], [0.5], [0.9]])
_EM_STEPS = 40
_NAMED = 5


@dataclass(frozen=True)
class Module:
    """A feature, with the markers that clearly load on it."""

    marker: Marker
    """As the tests take it: a standard score if graded, and else the chance of being on."""
    membership: Array
    """Each patient's chance of having it or, if it is graded, of being above its average."""
    members: list[int]
    """Positions among the markers, strongest first."""
    columns: list[int]
    """For each, its design column that loads most."""
    signs: list[int]

    @property
    def kind(self) -> str:
        return "graded" if self.marker.ordered else "on/off"


def find_modules(markers: list[Marker], scores: Array, score_sd: Array) -> list[Module]:
    """One for each factor that several markers follow. `score_sd` is each score's own error."""
    if not scores.shape[1]:
        return []
    design, owner = side_by_side(markers)
    slopes, t_values = regress_on(scores, design)
    sizes = np.abs(slopes) * scores.std(axis=0)[:, None] / design.std(axis=0)
    t_values *= sizes >= _LEAST_CORRELATION
    modules, starts = list[Module](), np.searchsorted(owner, np.arange(len(markers) + 1))
    for score, sd, t in zip(scores.T, score_sd.T, t_values, strict=True):
        strongest = np.maximum.reduceat(np.abs(t), starts[:-1])
        members = np.argsort(-strongest, kind="stable")[: (strongest > CLEAR_LOADING).sum()]
        if len(members) < 2:  # one marker alone is tested anyway
            continue
        best = [int(np.abs(t[starts[j] : starts[j + 1]]).argmax()) for j in members]
        signs, name = np.sign(t[starts[members] + best]), f"feature{len(modules) + 1}"
        if (membership := _upper_state(score)) is None:
            score, membership = score.round(9), ndtr(score / sd)  # equal patients stay tied
            marker = Marker(name, (score / score.std())[:, None], score, None, True)
        else:
            if membership.mean() > 0.5:  # the rarer state is the one to have
                membership, signs = 1 - membership, -signs
            marker = Marker(name, membership[:, None], membership.round(), ["off", "on"], False)
        modules.append(
            Module(marker, membership, members.tolist(), best, signs.astype(int).tolist())
        )
    return modules


def _upper_state(score: Array) -> Array | None:
    """Each patient's chance of the higher of two states, or None if one normal fits as well.

    This is the buffet's model of one feature, fitted by EM from three starts and judged by BIC.
    """
    z = (score - score.mean()) / score.std()
    upper = expit(4 * (z - np.quantile(z, _FIRST_SHARES)))
    for _ in range(_EM_STEPS):
        share = upper.mean(axis=1, keepdims=True).clip(1e-3, 1 - 1e-3)
        moment = (upper * z).mean(axis=1, keepdims=True)
        high, low = moment / share, -moment / (1 - share)
        variance = np.maximum(1 - share * high**2 - (1 - share) * low**2, 1e-3)
        log_odds = logit(share) + (high - low) * (z - (high + low) / 2) / variance
        upper = expit(log_odds)
    log_low = np.log1p(-share) - (np.log(variance) + (z - low) ** 2 / variance) / 2
    gain = (log_low + np.logaddexp(0, log_odds) + z**2 / 2).sum(axis=1)
    # Two states must also stand apart. A skewed score fits them better too, without having any.
    apart = ((high - low) ** 2 > 4 * variance) & (np.minimum(share, 1 - share) >= _LEAST_SHARE)
    gain = np.where(apart[:, 0], gain, -np.inf)
    return upper[gain.argmax()] if gain.max() > np.log(len(z)) else None


def memberships(modules: list[Module], n_rows: int) -> Array:
    """Patients × features."""
    return np.column_stack([np.empty((n_rows, 0)), *(module.membership for module in modules)])


def describe(module: Module, markers: list[Marker]) -> str:
    """Such as "high CRP, low albumin, smoker is yes"."""
    parts = [
        f"{'high' if sign > 0 else 'low'} {markers[j].name}"
        if markers[j].ordered
        else markers[j].split(column)[1][sign < 0]
        for j, column, sign in zip(module.members, module.columns, module.signs, strict=True)
    ]
    return ", ".join(parts[:_NAMED]) + f" and {len(parts) - _NAMED} more" * (len(parts) > _NAMED)
