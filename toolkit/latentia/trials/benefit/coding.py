"""Read new patients' markers as the trial's were read."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.contracts.registry import resolve
from latentia.encoding.columns import Column
from latentia.trials.markers import Marker


@dataclass(frozen=True)
class MarkerCoding:
    name: Any
    levels: pd.Index | None
    values: Array
    """The distinct numbers or codes in the trial. The last code stands for all rare labels."""
    design: Array
    """A row for each of those."""
    first: int
    """Its first column in the design of all markers."""

    @classmethod
    def of(cls, marker: Marker, first: int) -> Self:
        values, rows = np.unique(marker.values[marker.seen], return_index=True)
        return cls(marker.name, marker.levels, values, marker.design[marker.seen][rows], first)

    def read(self, cells: pd.Series) -> Array:
        """Numbers or codes, with NaN for a gap."""
        values = Column(self.name, resolve("likelihood", "real"), self.levels).code(cells)
        return values if self.levels is None else np.minimum(values, self.values[-1])

    def columns(self, values: Array) -> Array:
        """A number beyond the trial's range counts as the nearest within it."""
        return np.column_stack([np.interp(values, self.values, each) for each in self.design.T])

    def far_outside(self, values: Array) -> Array:
        """By more than the trial's whole range, as a value in another unit would be."""
        low, high = self.values[[0, -1]]
        return np.abs(values - values.clip(low, high)) / 2 > high / 2 - low / 2
