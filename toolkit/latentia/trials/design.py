"""A trial as arrays: its outcome, what every model adjusts for, and how arms were allocated."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from latentia.contracts import Array, Outcome
from latentia.numerics.groups import allocation_p_value, indicators, one_row_a_cluster

_UNEQUAL = 0.05  # randomising within strata in one ratio never comes near this p-value


@dataclass(frozen=True)
class TrialDesign:
    outcome: Outcome
    covariates: Array
    """(n, c): those that are forced into every model."""
    unequal_allocation: bool
    """The share of treated patients differs between strata."""

    @classmethod
    def of(cls, outcome: Outcome, covariates: Array) -> Self:
        units = one_row_a_cluster(outcome.cluster, outcome.arm, outcome.stratum)
        p_value = allocation_p_value(outcome.arm[units], outcome.stratum[units])
        return cls(outcome, covariates, p_value < _UNEQUAL)

    def subset(self, rows: Any) -> Self:
        outcome = self.outcome.subset(rows)
        outcome = outcome._replace(stratum=np.unique(outcome.stratum, return_inverse=True)[1])
        return replace(self, outcome=outcome, covariates=self.covariates[rows])

    @cached_property
    def strata(self) -> Array:
        """Their indicators, which also serve as the intercept."""
        return indicators(self.outcome.stratum, self.outcome.stratum.max(initial=0) + 1)

    @cached_property
    def base(self) -> Array:
        return np.hstack([self.strata, self.covariates])

    @cached_property
    def with_arm(self) -> Array:
        return np.column_stack([self.base, self.outcome.arm])

    @cached_property
    def propensity(self) -> Array:
        """Each row's chance of being treated."""
        arm, stratum = self.outcome.arm, self.outcome.stratum
        if not self.unequal_allocation:
            return np.full(len(arm), arm.mean())
        return (np.bincount(stratum, arm) / np.bincount(stratum))[stratum]

    def units_by_stratum(self) -> Array:
        """(strata, 2): the independent rows or clusters in each arm."""
        outcome = self.outcome
        units = one_row_a_cluster(outcome.cluster, outcome.arm, outcome.stratum)
        cells = (2 * outcome.stratum + outcome.arm)[units]
        return np.bincount(cells, minlength=2 * self.strata.shape[1]).reshape(-1, 2)
