"""Choose the prognostic columns that the tests of interaction adjust for."""

import numpy as np

from latentia.contracts import Array, Outcome, OutcomeModel
from latentia.trials.design import TrialDesign
from latentia.trials.markers import Marker
from latentia.trials.related import side_by_side

_PATIENTS_A_COLUMN = 15
_MOST_COLUMNS = 12
_FEATURE_GAIN, _CLEAR_FEATURE_GAIN = 3, 4


def prognostic_columns(
    model: OutcomeModel, design: TrialDesign, markers: list[Marker], features: list[Marker]
) -> tuple[Array, Array]:
    """The design and arm, with the columns that best explain their residuals, chosen in turn.

    Also which of the markers and features clearly matter. The choice uses main effects alone,
    which randomisation keeps apart from interactions.
    """
    base, clear = design.with_arm, np.zeros(len(markers) + len(features), dtype=bool)
    if not markers:
        return base, clear
    candidates, owner = side_by_side(markers + features)
    is_feature = owner >= len(markers)
    # On a ratio scale, a curve that is left out of the model would look like an interaction.
    curved = np.array([each.ordered for each in markers + features])[owner]
    least_gain = np.full(len(owner) + curved.sum(), 2 * np.log(len(markers)) + 2)
    least_gain[: len(owner)][is_feature] = _FEATURE_GAIN
    candidates = np.hstack([candidates, candidates[:, curved] ** 2])
    owner = np.append(owner, owner[curved])

    residuals = model.residuals(design.outcome, base)
    scale = _precision(model, design.outcome, residuals)[:, None] ** 0.5
    left = np.column_stack([candidates, residuals]) * scale
    left -= (base * scale) @ np.linalg.lstsq(base * scale, left)[0]
    chosen, floor = [], 0.01 * (left[:, :-1] ** 2).sum(axis=0) + 1e-9
    for _ in range(min(information(model, design.outcome) // _PATIENTS_A_COLUMN, _MOST_COLUMNS)):
        x, residual = left[:, :-1], left[:, -1]
        squares = np.einsum("nc,nc->c", x, x)
        gain = (residual @ x) ** 2 / np.where(squares > floor, squares, np.inf)
        gain /= max(residual.var(), 1e-300)
        if (gain <= least_gain).all():
            break
        chosen.append(best := int((gain - least_gain).argmax()))
        clear[owner[best]] |= owner[best] < len(markers) or gain[best] > _CLEAR_FEATURE_GAIN
        left = left - np.outer(x[:, best], x[:, best] @ left / squares[best])
    return np.hstack([base, candidates[:, chosen]]), clear


def _precision(model: OutcomeModel, outcome: Outcome, residuals: Array) -> Array:
    """If a noisier arm had its full say, its chance slopes would pass both as main effects and as
    interactions. A ratio model's residuals have their weights already."""
    variances = np.bincount(outcome.arm, residuals**2) / np.bincount(outcome.arm)
    if model.ratio or not variances.min() > 1e-6 * variances.max():
        return np.ones(len(residuals))
    return (variances.mean() / variances)[outcome.arm]


def information(model: OutcomeModel, outcome: Outcome) -> int:
    """Roughly, as a number of independent patients."""
    count = (~outcome.censored).sum()
    if model.outcome == "binary":
        count = min(outcome.values.sum(), (1 - outcome.values).sum())
    return int(count if outcome.cluster is None else min(count, outcome.cluster.max() + 1))
