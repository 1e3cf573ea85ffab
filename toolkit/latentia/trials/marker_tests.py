"""Test each marker's association with the outcome, or its interaction with the arm."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import stdtr

from latentia.contracts import Array, Outcome, OutcomeModel
from latentia.trials.design import TrialDesign
from latentia.trials.markers import Marker

_CHUNK_CELLS = 300_000  # of designs, which then stay in the processor's cache


@dataclass(frozen=True)
class MarkerTests:
    """Regressions of the outcome on one marker at a time."""

    model: OutcomeModel
    design: TrialDesign
    shared: Array
    """The columns that every test adjusts for, for all patients."""
    interaction: bool = False
    """Test arm × marker, and not the marker itself."""
    controls_only: bool = False

    def given(self, marker: Marker) -> Self:
        """With this marker's own term in the model."""
        own = marker.design[None]
        main = own[0] if self.interaction else own[0, :, :0]
        return replace(self, shared=np.hstack([self.shared, main, self._term(own)[0]]))

    @property
    def degrees_of_freedom(self) -> float:
        """Roughly, of a marker's Wald statistic. A ratio's is normal without clusters."""
        outcome = self._outcome
        if outcome.cluster is not None:
            return max(len(np.unique(outcome.cluster)) - 3, 1)
        return np.inf if self.model.ratio else max(len(outcome.arm) - self.shared.shape[1] - 1, 1)

    def run(self, markers: list[Marker]) -> pd.DataFrame:
        """A row a marker: its p-value, and the coefficient of its most telling design `column`."""
        result = np.full((len(markers), 4), np.nan)
        for part, arguments in self._batches(markers):
            estimate, error, p_value = self.model.fit(*arguments)
            with np.errstate(all="ignore"):
                best = np.nan_to_num(np.abs(estimate / error)).argmax(axis=1)
            chosen = np.arange(len(part)), best
            result[part] = np.column_stack([estimate[chosen], error[chosen], p_value, best])
        table = pd.DataFrame(result[:, :3], columns=["coefficient", "error", "p_value"])
        return table.assign(column=np.nan_to_num(result[:, 3]).astype(int))

    def p_values(self, markers: list[Marker]) -> Array:
        result = np.full(len(markers), np.nan)
        for part, arguments in self._batches(markers):
            result[part] = self.model.p_values(*arguments)
        return result

    def wald_p_values(self, found: pd.DataFrame) -> Array:
        """From a table of `run`, for markers of one column."""
        t = (found["coefficient"] / found["error"]).to_numpy()
        return 2 * stdtr(self.degrees_of_freedom, -np.abs(t))

    def signs(self, markers: list[Marker]) -> Array:
        """Of each marker's term, even an infinite one. 0 for a marker of several columns."""
        single = np.array([marker.design.shape[1] == 1 for marker in markers], dtype=bool)
        columns = np.reshape([m.design[:, 0] for m in markers], (len(markers), len(self.shared)))
        return single * self.slope_signs(columns)

    def slope_signs(self, columns: Array) -> Array:
        """Of the term of each of these (m, n)."""
        return np.sign(self._term(columns[..., None])[:, self._rows, 0] @ self._residuals)

    @cached_property
    def _residuals(self) -> Array:
        return self.model.residuals(self._outcome, self.shared[self._rows])

    def _batches(self, markers: list[Marker]) -> Iterator[tuple[Array, tuple[Any, ...]]]:
        """The positions of some markers, and the model's arguments for testing them."""
        outcome, shared = self._outcome, self.shared[self._rows]
        varies = np.ptp(outcome.values) > 0 and not outcome.censored.all()
        for width, positions in self._by_width(markers if varies else []).items():
            step = max(_CHUNK_CELLS // (len(shared) * (shared.shape[1] + 2 * width)), 1)
            for part in np.split(positions, np.arange(step, len(positions), step)):
                own = np.array([markers[j].design for j in part])
                term, own = self._term(own)[:, self._rows], own[:, self._rows]
                yield part, (outcome, shared, own if self.interaction else own[..., :0], term)

    @cached_property
    def _outcome(self) -> Outcome:
        return self.design.outcome.subset(self._rows)

    @cached_property
    def _rows(self) -> Array | slice:
        return self.design.outcome.arm == 0 if self.controls_only else slice(None)

    def _term(self, designs: Array) -> Array:
        """(markers, n, t). Centring the arm on its propensity keeps prognosis out of the term."""
        centred = designs - designs.mean(axis=1, keepdims=True)
        if not self.interaction:
            return centred
        return centred * (self.design.outcome.arm - self.design.propensity)[:, None]

    def _by_width(self, markers: list[Marker]) -> dict[int, Array]:
        """Those whose measured values vary among the controls and, for interactions, treated."""
        arm, found = self.design.outcome.arm, defaultdict(list)
        values = np.reshape([marker.values for marker in markers], (len(markers), len(arm)))
        arms = [values[:, arm == each] for each in ((0, 1) if self.interaction else (0,))]
        varies = [np.fmin.reduce(each, axis=1) < np.fmax.reduce(each, axis=1) for each in arms]
        for j in np.flatnonzero(np.all(varies, axis=0)):
            found[markers[j].design.shape[1]].append(j)
        return {width: np.array(positions) for width, positions in found.items()}
