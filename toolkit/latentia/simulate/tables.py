"""Simulated tables of mixed types with known latent features."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError

KINDS = ("real", "positive", "count", "binary", "ordinal", "categorical")


@dataclass(frozen=True)
class SimulatedTable:
    table: pd.DataFrame
    """With gaps."""
    complete: pd.DataFrame
    membership: Array
    """Rows × features."""
    types: dict[str, str]


def simulate_table(
    n_rows: int = 500,
    n_columns: int = 36,
    n_features: int = 5,
    *,
    kinds: Sequence[str] = KINDS,
    strength: float = 1.5,
    density: float = 0.5,
    missing: float = 0.1,
    random_state: int | np.random.Generator | None = None,
) -> SimulatedTable:
    """Each feature is held by 15 to 45% of the rows, and moves the share `density` of the columns.

    Its weights are normal with the deviation `strength`, in units of the noise. The columns take
    their types from `kinds` in turn.
    """
    if not set(kinds) <= set(KINDS):
        raise InputError(f"kinds must be among {', '.join(KINDS)}.")
    rng = np.random.default_rng(random_state)
    z = (rng.random((n_rows, n_features)) < rng.uniform(0.15, 0.45, n_features)).astype(int)
    columns, types = {}, {}
    for index, kind in enumerate(islice(cycle(kinds), n_columns), 1):
        shape = n_features, 2 if kind == "categorical" else 1
        signal = z @ (rng.normal(0, strength, shape) * (rng.random((n_features, 1)) < density))
        latent = signal - signal.mean(axis=0) + rng.standard_normal(signal.shape)
        columns[f"{kind}{index}"], types[f"{kind}{index}"] = observe(latent, kind), kind
    complete = pd.DataFrame(columns)
    return SimulatedTable(complete.mask(rng.random(complete.shape) < missing), complete, z, types)


def observe(latent: Array, kind: str) -> Any:
    """A column of this type from its latent values, (n, 1) or, for labels, (n, 2)."""
    y = latent[:, 0]
    match kind:
        case "positive":
            return np.logaddexp(0, y + 1)
        case "count":
            return pd.array(np.floor(3 * np.logaddexp(0, y + 1)), dtype="Int64")
        case "binary":
            return pd.array(y > 0, dtype="boolean")
        case "ordinal":
            codes = np.searchsorted([-1.2, 0, 1.5], y)
            return pd.Categorical.from_codes(codes, ["none", "low", "mid", "high"], ordered=True)
        case "categorical":
            codes = np.column_stack([np.zeros_like(y), latent]).argmax(axis=1)
            return pd.Categorical.from_codes(codes, ["a", "b", "c"])
    return y
