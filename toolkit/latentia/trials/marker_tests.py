"""Test each marker's association with the outcome, or its interaction with the arm."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from latentia.contracts import Array, OutcomeModel
from latentia.trials.design import TrialDesign
from latentia.trials.markers import Marker

_CHUNK_CELLS = 500_000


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
        return replace(self, shared=np.hstack([self.shared, own[0], self._term(own)[0]]))

    def run(self, markers: list[Marker]) -> pd.DataFrame:
        """A row a marker: its p-value, and the coefficient of its most telling design `column`."""
        result = np.full((len(markers), 4), np.nan)
        outcome, shared = self.design.outcome.subset(self._rows), self.shared[self._rows]
        varies = np.ptp(outcome.values) > 0 and not outcome.censored.all()
        for width, positions in self._by_width(markers if varies else []).items():
            step = max(_CHUNK_CELLS // (len(shared) * (shared.shape[1] + 2 * width)), 1)
            for part in np.split(positions, np.arange(step, len(positions), step)):
                own = np.array([markers[j].design for j in part])
                term, own = self._term(own)[:, self._rows], own[:, self._rows]
                own = own if self.interaction else own[..., :0]
                estimate, error, p_value = self.model.fit(outcome, shared, own, term)
                with np.errstate(all="ignore"):
                    best = np.nan_to_num(np.abs(estimate / error)).argmax(axis=1)
                chosen = np.arange(len(part)), best
                result[part] = np.column_stack([estimate[chosen], error[chosen], p_value, best])
        table = pd.DataFrame(result[:, :3], columns=["coefficient", "error", "p_value"])
        return table.assign(column=np.nan_to_num(result[:, 3]).astype(int))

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
