"""Choose the prognostic columns that the tests of interaction adjust for."""

import numpy as np

from latentia.contracts import Array, Outcome, OutcomeModel
from latentia.trials.design import TrialDesign
from latentia.trials.markers import Marker
from latentia.trials.related import principal_components

_PATIENTS_A_COLUMN = 15
_MOST_COLUMNS = 12


def prognostic_columns(
    model: OutcomeModel, design: TrialDesign, markers: list[Marker], related: Array
) -> Array:
    """The design and arm, with the columns that best explain their residuals, chosen in turn.

    The choice uses main effects alone, which randomisation keeps apart from interactions.
    Latent features would serve as well as the `related` markers' principal components, but would
    let the seed move every p-value.
    """
    base = design.with_arm
    if not markers:
        return base
    components = principal_components([markers[j] for j in np.sort(related)], len(base))
    # On a ratio scale, a curve that is left out of the model would look like an interaction.
    curves = [marker.design**2 for marker in markers if marker.ordered]
    candidates = np.hstack([components, *(marker.design for marker in markers), *curves])
    is_component = np.arange(candidates.shape[1]) < components.shape[1]
    least_gain = np.where(is_component, 3, 2 * np.log(len(markers)) + 2)

    left = np.column_stack([candidates, model.residuals(design.outcome, base)])
    left -= base @ np.linalg.lstsq(base, left)[0]
    chosen, floor = [], 0.01 * (left[:, :-1] ** 2).sum(axis=0) + 1e-9
    for _ in range(min(_information(model, design.outcome) // _PATIENTS_A_COLUMN, _MOST_COLUMNS)):
        x, residual = left[:, :-1], left[:, -1]
        squares = np.einsum("nc,nc->c", x, x)
        gain = (residual @ x) ** 2 / np.where(squares > floor, squares, np.inf)
        gain = gain / max(residual.var(), 1e-300) - least_gain
        if gain.max() <= 0:
            break
        chosen.append(best := int(gain.argmax()))
        left = left - np.outer(x[:, best], x[:, best] @ left / squares[best])
    return np.hstack([base, candidates[:, chosen]])


def _information(model: OutcomeModel, outcome: Outcome) -> int:
    """Roughly, as a number of independent patients."""
    count = (~outcome.censored).sum()
    if model.outcome == "binary":
        count = min(outcome.values.sum(), (1 - outcome.values).sum())
    return int(count if outcome.cluster is None else min(count, outcome.cluster.max() + 1))
