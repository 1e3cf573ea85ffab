"""Settings compared by the density of held-out rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array


@dataclass(frozen=True)
class Ranking:
    table: pd.DataFrame
    """A row for each candidate, best first."""
    best_params: dict[str, Any]
    folds: pd.Series
    """The fold that held out each sample, from 1. 0 for one that every fit needed."""
    best: Any
    """What the best candidate saved when fitted to all rows."""

    def finding(self) -> str:
        def name(row: int) -> str:
            return ", ".join(f"{key}={self.table[key].iloc[row]}" for key in self.best_params)

        text = f"Of {len(self.table)} settings, {name(0)} predicted held-out samples best."
        close = np.flatnonzero(self.table["behind"] <= 2 * self.table["behind_error"])[1:]
        if len(close):
            text += f" Within two standard errors of it: {'; '.join(map(name, close[:5]))}."
        return f"{text} {self.best.result.finding()}"


def rank(candidates: list[dict[str, Any]], densities: Array, factors: Array) -> pd.DataFrame:
    """`densities` is candidates × held-out rows. Differences are paired by row."""
    mean = densities.mean(axis=1)
    gaps = densities[mean.argmax()] - densities
    table = pd.DataFrame(
        [{key: str(getattr(value, "name", value)) for key, value in c.items()} for c in candidates]
    )
    table = table.assign(
        log_density=mean,
        behind=gaps.mean(axis=1),
        behind_error=gaps.std(axis=1, ddof=1) / np.sqrt(gaps.shape[1]),
        factors_kept=factors,
    )
    return table.sort_values("behind", kind="stable")
