"""Everything that a fitted factor regression knows, with its labels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentia.bfr.analysis.draws import FactorDraws
from latentia.bfr.predict.model import FactorModel
from latentia.contracts import Array
from latentia.contracts.errors import counted
from latentia.encoding.design import Design, Encoding
from latentia.encoding.samples import Layout


@dataclass(frozen=True)
class FactorFit:
    model: FactorModel
    encoding: Encoding
    design: Design
    """Of the training samples."""
    scores: Array
    samples: pd.Index
    variables: pd.Index
    labelled: bool
    empty: NDArray[np.bool_]
    """The model's columns that were wholly missing."""
    objective: Array
    converged: bool
    layout: Layout | None = None
    """None where every variable is a plain number."""
    n_seen: Array | None = None
    """Observed cells for each batch and column, unless all were plain numbers."""
    draws: FactorDraws | None = None
    seed: int = 0
    fingerprints: Array | None = None
    """Of the variables, to know an outcome among them. None if they were read in chunks."""
    tie_checksums: Array | None = None
    """The same for variables that are nearly all ties."""

    @cached_property
    def _columns(self) -> tuple[pd.Index, NDArray[np.intp]]:
        if self.layout is None:
            return self.variables, np.arange(len(self.variables))
        return self.layout.columns(self.variables)

    @property
    def columns(self) -> pd.Index:
        """The model's: a categorical variable has one for each label after its first."""
        return self._columns[0]

    @property
    def table_order(self) -> NDArray[np.intp]:
        """The model's columns in the order of the user's table."""
        return np.argsort(self._columns[1], kind="stable")

    @property
    def types(self) -> dict[Any, str]:
        names = self.variables[np.unique(self._columns[1])]
        blocks = self.layout.schema.blocks if self.layout else []
        typed = {column.name: block.likelihood.name for block in blocks for column in block.columns}
        return {name: typed.get(name, "real") for name in names}

    @property
    def factors(self) -> pd.Index:
        return pd.Index([f"factor{k + 1}" for k in range(self.scores.shape[1])], dtype=str)

    @property
    def batches(self) -> pd.Index:
        return pd.Index(["all"]) if self.encoding.batches is None else self.encoding.batches

    @property
    def variance_explained(self) -> Array:
        """Each factor's share of the standardised variance that the design leaves."""
        model = self.model
        parts = (model.loadings**2).sum(axis=1)
        return parts / (parts.sum() + (model.batch_shares @ model.noise_variance).sum())

    def finding(self) -> str:
        """The result in a sentence."""
        data = (
            f"{counted(len(self.samples), 'sample')} and {counted(len(self.variables), 'variable')}"
        )
        removed = []
        if self.encoding.batches is not None:
            removed.append(counted(len(self.batches), "batch", "batches"))
        if self.encoding.covariates:
            removed.append(counted(len(self.encoding.covariates), "covariate"))
        after = f" after allowing for {' and '.join(removed)}" if removed else ""
        if not len(self.factors):
            return f"No factors were found in {data}: the variation{after} looks like noise."
        return (
            f"Found {counted(len(self.factors), 'factor')} in {data}, explaining "
            f"{self.variance_explained.sum():.0%} of the variance{after}."
        )
