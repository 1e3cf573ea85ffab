"""Test each marker's association with the outcome, or its interaction with the arm."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from latentia.contracts import Array, Outcome, OutcomeModel
from latentia.trials.markers import Marker
from latentia.trials.related import components_of

_CHUNK_CELLS = 2_000_000
_PATIENTS_A_COLUMN = 15


@dataclass(frozen=True)
class Question:
    """Whether markers predict the outcome in `rows` or, with `interaction`, the arm's effect."""

    model: OutcomeModel
    outcome: Outcome
    shared: Array
    """The columns that every test adjusts for, for all patients."""
    rows: Array
    interaction: bool

    def term(self, marker: Marker) -> Array:
        centred = marker.design - marker.design.mean(axis=0)
        arm = self.outcome.arm[:, None]
        return centred * (arm - arm.mean()) if self.interaction else centred

    def given(self, marker: Marker) -> Question:
        """With this marker's own term in the model."""
        return replace(self, shared=np.hstack([self.shared, marker.design, self.term(marker)]))

    def ask(self, markers: list[Marker]) -> pd.DataFrame:
        """A row a marker: its p-value, and the coefficient of its most telling design `column`."""
        result = np.full((len(markers), 4), np.nan)
        by_width = defaultdict(list)
        for j, marker in enumerate(markers):
            if self._varies(marker):
                by_width[marker.design.shape[1]].append(j)
        outcome, shared = self.outcome.subset(self.rows), self.shared[self.rows]
        for width, positions in by_width.items():
            step = max(_CHUNK_CELLS // (len(shared) * (shared.shape[1] + 2 * width)), 1)
            for part in np.split(np.array(positions), np.arange(step, len(positions), step)):
                term = np.array([self.term(markers[j])[self.rows] for j in part])
                own = np.array([markers[j].design[self.rows] for j in part])
                estimate, error, p = self.model.fit(
                    outcome, shared, own[..., : width * self.interaction], term
                )
                with np.errstate(all="ignore"):
                    best = np.nan_to_num(np.abs(estimate / error)).argmax(axis=1)
                chosen = np.arange(len(part)), best
                result[part] = np.column_stack([estimate[chosen], error[chosen], p, best])
        table = pd.DataFrame(result, columns=["coefficient", "error", "p_value", "column"])
        return table.assign(column=table["column"].fillna(0).astype(int))

    def _varies(self, marker: Marker) -> bool:
        """In each arm that takes part, among the values that were really measured."""
        arms = (marker.values[rows] for rows in self._arms)
        return all(np.fmin.reduce(values) < np.fmax.reduce(values) for values in arms)

    @cached_property
    def _arms(self) -> list[Array]:
        return [self.outcome.arm == arm for arm in np.unique(self.outcome.arm[self.rows])]


def prognostic_columns(
    model: OutcomeModel,
    outcome: Outcome,
    base: Array,
    markers: list[Marker],
) -> Array:
    """`base`, with the components and markers that best explain its residuals, chosen in turn.

    The choice uses main effects alone, which randomisation keeps apart from interactions.
    Latent features would serve as well as components, but would let the seed move every p-value.
    """
    # On a ratio scale, a curve that is left out of the model would look like an interaction.
    curves = [marker.design**2 for marker in markers if marker.ordered]
    components = components_of(markers)
    candidates = np.hstack([components, *(marker.design for marker in markers), *curves])
    least = np.where(
        np.arange(candidates.shape[1]) < components.shape[1], 3, 2 * np.log(len(markers)) + 2
    )
    information = (~outcome.censored).sum()
    if model.outcome == "binary":
        information = min(outcome.values.sum(), (1 - outcome.values).sum())
    left = np.column_stack([candidates, model.residuals(outcome, base)])
    left -= base @ np.linalg.lstsq(base, left)[0]
    chosen, floor = [], 0.01 * (left[:, :-1] ** 2).sum(axis=0) + 1e-9
    for _ in range(min(int(information // _PATIENTS_A_COLUMN), 12)):
        x, residual = left[:, :-1], left[:, -1]
        squares = np.einsum("nc,nc->c", x, x)
        gain = (
            (residual @ x) ** 2
            / np.where(squares > floor, squares, np.inf)
            / max(residual.var(), 1e-300)
        )
        if (gain - least).max() <= 0:
            break
        chosen.append(best := int((gain - least).argmax()))
        left = left - np.outer(x[:, best], x[:, best] @ left / squares[best])
    return np.hstack([base, candidates[:, chosen]])
