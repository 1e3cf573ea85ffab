"""The data and the state of a feature model."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from latentia.contracts import Array, Parameters, Plugin, Prior
from latentia.encoding.rows import Rows

NOISE_SHAPE, NOISE_RATE = 1.0, 1.0
"""σ² is inverse gamma. With equal values the prior of log σ² peaks at σ² = 1, a column's total
variance. A prior that favoured less noise would, over many columns, create false features."""
WEIGHT_VARIANCE_SHAPE, WEIGHT_VARIANCE_RATE = 2.0, 1.0
"""s², the variance of Gaussian weights over σ², is inverse gamma."""
BIAS_VARIANCE = 10.0
ALPHA_SHAPE, ALPHA_RATE = 1.0, 1.0


@dataclass(frozen=True)
class Model:
    rows: Rows
    prior: Prior
    eligible: Array
    """The buffet's customers: the rows that may hold features which are not frozen."""
    frozen: Array
    """Fixed weights (f, w) of the bias and the first features. f is 0 if nothing is fixed."""

    @classmethod
    def plain(cls, rows: Rows, prior: Prior) -> Model:
        n_rows, width = rows.observed.shape
        return cls(rows, prior, np.ones(n_rows, dtype=bool), np.empty((0, width)))

    @property
    def plugins(self) -> list[Plugin]:
        return [self.prior, *self.rows.plugins]

    @cached_property
    def customers(self) -> Array:
        return np.flatnonzero(self.eligible)

    @cached_property
    def observed_first(self) -> tuple[Array, Array]:
        """Each row's latent columns, with the observed ones first, and how many those are."""
        observed = self.rows.observed
        return np.argsort(~observed, axis=1, kind="stable").astype(np.uint32), observed.sum(axis=1)

    @property
    def n_fixed(self) -> int:
        """How many leading columns of z, bias included, are never added, merged or dropped."""
        return max(len(self.frozen), 1)


@dataclass
class State:
    z: Array
    """(n, 1 + k) of 0 and 1. The first column is the bias."""
    weights: Array
    """(1 + k, w)"""
    sd: Array
    latent: Array
    parameters: list[Parameters]
    alpha: float = 1.0
    weight_variance: float = 1.0
    log_odds: Array = field(default_factory=lambda: np.zeros(1))
    """The slab's log odds for each column of z. Only a prior that is not Gaussian uses it."""
