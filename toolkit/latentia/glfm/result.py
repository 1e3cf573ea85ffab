"""Everything that a fitted feature model knows, with its labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.contracts.errors import counted
from latentia.encoding.schema import Schema
from latentia.glfm.align import Features
from latentia.glfm.chains import Draws


@dataclass(frozen=True)
class FeatureFit:
    table: pd.DataFrame
    labelled: bool
    schema: Schema
    chains: list[Draws]
    features: Features
    seed: int
    """For predictions, which are then the same each time."""

    @property
    def names(self) -> pd.Index:
        count = self.features.membership.shape[1]
        return pd.Index([f"feature{k + 1}" for k in range(count)], dtype=str)

    def mean_weights(self) -> pd.DataFrame:
        """Features × latent columns, in the table's order."""
        latent = self.schema.latent_columns()
        weights = self.features.mean_weights(self.chains)
        return pd.DataFrame(weights[:, latent["position"]], self.names, latent["label"].tolist())

    def patterns(self, held: Array | None = None) -> pd.DataFrame:
        """Rows grouped by the features that they more likely hold than not, commonest first."""
        held = self.features.membership > 0.5 if held is None else held
        unique, counts = np.unique(held, axis=0, return_counts=True)
        index = pd.Index(map(pattern_name, unique), name="pattern")
        table = pd.DataFrame(unique.astype(int), index, self.names)
        table = table.assign(count=counts, share=counts / len(held))
        return table.sort_values("count", ascending=False, kind="stable")

    def finding(self) -> str:
        data = f"{counted(len(self.table), 'row')} and {counted(len(self.schema.names), 'column')}"
        if not len(self.names):
            return f"No latent features were found in {data}: the columns look independent."
        shares = self.features.membership.mean(axis=0)
        span = " to ".join(dict.fromkeys([f"{shares.min():.0%}", f"{shares.max():.0%}"]))
        return (
            f"Found {counted(len(shares), 'latent feature')} in {data}, held by {span} of the rows."
        )


def pattern_name(held: Array) -> str:
    return "".join("1" if on else "0" for on in held)
