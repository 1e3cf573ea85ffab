"""The results of the GLFM and the C-IBP: a posterior with its table and names."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array
from latentia.contracts.errors import counted
from latentia.encoding.rows import Rows
from latentia.encoding.schema import Schema
from latentia.encoding.trial import Arms
from latentia.glfm.align import Features
from latentia.glfm.chains import Draws
from latentia.glfm.posterior import Posterior
from latentia.glfm.screen import any_correlation


@dataclass(frozen=True)
class FeatureFit:
    table: pd.DataFrame
    labelled: bool
    schema: Schema
    chains: list[Draws]
    features: Features
    seed: int
    """Seeds the predictions, so that they are the same each time."""
    cache: dict[str, Any] = field(default_factory=dict, compare=False)
    """What is worked out from the fit on first use, and is not saved."""

    @property
    def posterior(self) -> Posterior:
        return Posterior(self.chains, self.features)

    @property
    def names(self) -> pd.Index:
        count = self.features.membership.shape[1]
        return pd.Index([f"feature{k + 1}" for k in range(count)], dtype=str)

    def rows(self) -> Rows:
        return Rows(self.schema.blocks, self.schema.read(self.table))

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
            return self.nothing_found(data)
        shares = self.features.membership.mean(axis=0)
        span = " to ".join(dict.fromkeys([f"{shares.min():.0%}", f"{shares.max():.0%}"]))
        return (
            f"Found {counted(len(shares), 'latent feature')} in {data}, held by {span} of the rows."
            f"{self.without_weights()}"
        )

    def nothing_found(self, data: str) -> str:
        if any_correlation(self.rows()):
            return (
                f"No latent features were found in {data}, although some columns are correlated. "
                "The rows may be too few, or may differ by degrees, which BFR's factors describe."
            )
        return f"No latent features were found in {data}, and no clear correlation between columns."

    def without_weights(self) -> str:
        """A sentence to append, if the screen set any columns apart."""
        latent = self.schema.latent_columns()
        unlinked = ~self.features.mean_weights(self.chains).any(axis=0)[latent["position"]]
        if not unlinked.any():
            return ""
        return (
            f" The weights of {counted(latent['column'][unlinked].nunique(), 'column')} with no "
            "clear link to any other were fixed at 0."
        )


@dataclass(frozen=True)
class TrialFit:
    fit: FeatureFit
    """The second stage, which covers all patients. The global features come first."""
    controls: FeatureFit
    """The first stage."""
    arms: Arms
    treated: Array
    outcome: Any
    excluded: list[Any] = field(default_factory=list)

    @property
    def kinds(self) -> pd.Series:
        is_global = np.arange(len(self.fit.names)) < len(self.controls.names)
        return pd.Series(np.where(is_global, "global", "treatment"), self.fit.names, name="kind")

    def finding(self) -> str:
        patients = f"{(~self.treated).sum():,} control and {self.treated.sum():,} treated patients"
        if not len(self.fit.names):
            return self.fit.nothing_found(patients)
        shared, own = (int((self.kinds == kind).sum()) for kind in ("global", "treatment"))
        return (
            f"Found {counted(shared, 'global feature')} and "
            f"{counted(own, 'treatment-specific feature')} in {patients}."
            f"{self.fit.without_weights()}"
        )


def pattern_name(held: Array) -> str:
    return "".join("1" if on else "0" for on in held)
