"""The contract of a prior on loadings."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from latentia.contracts.plugin import Array, Plugin

Scales = dict[str, float]


class Posterior(NamedTuple):
    """Moments of each loading under prior(m) · exp(b·m − a·m²/2)."""

    mean: Array
    variance: Array
    inclusion: Array
    """Probability of the slab; ones under a prior that has no spike."""
    log_evidence: Array
    """log ∫ prior(m) · exp(b·m − a·m²/2) dm."""
    extra: Any = None
    """Whatever the same prior's `update_scales` wants to be handed back."""


class Prior(Plugin, ABC):
    """A prior for the loadings of one factor.

    Each loading m sees the data as exp(b·m − a·m²/2), with a > 0. All arrays are vectors with
    one entry a variable. The engine keeps two things for each factor and passes them in:
    `scales`, the prior's own named numbers, and `log_odds`, the prior log odds of the slab,
    which a prior that is not `sparse` ignores.

    The prior must have a density, so a spike is narrow rather than a point. It must be symmetric
    about zero, since the engines turn a factor's sign.
    """

    proper: bool = True
    """The density integrates to one."""
    sparse: bool = False
    """A mixture of a spike and a slab."""
    quadratic: bool = False
    """The EM penalty is d·m²/2, and `penalty` gives d."""
    gaussian: bool = False
    """A plain normal, which the feature model integrates out, learning its variance."""

    @abstractmethod
    def default_scales(self) -> Scales:
        """Fixed scales that suit standardised data."""

    @abstractmethod
    def log_density(self, m: Array, scales: Scales, log_odds: float) -> Array:
        """Log prior density, with spike and slab summed."""

    @abstractmethod
    def em_update(self, a: Array, b: Array, inclusion: Array, scales: Scales) -> Array:
        """The m that maximises b·m − a·m²/2 plus the log prior, averaged over `inclusion`."""

    @abstractmethod
    def posterior(self, a: Array, b: Array, scales: Scales, log_odds: float) -> Posterior:
        """Posterior moments and evidence."""

    @abstractmethod
    def draw(
        self, a: Array, b: Array, scales: Scales, log_odds: float, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """An exact posterior draw of the loadings, and of their slab indicators as 0 or 1."""

    def inclusion(self, m: Array, scales: Scales, log_odds: float) -> Array:
        """Probability of the slab, given the loading."""
        return np.ones_like(m)

    def penalty(self, inclusion: Array, scales: Scales) -> Array:
        """The d of a `quadratic` prior, which lets EM solve a variable's loadings jointly."""
        raise NotImplementedError(f"The prior '{self.name}' has no quadratic penalty.")

    def start_scales(self, a: Array, b: Array) -> Scales:
        """Where the learning of scales begins, given a first look at the data."""
        return self.default_scales()

    def update_scales(self, a: Array, posterior: Posterior, scales: Scales) -> Scales:
        """Scales with higher evidence. The engine discards a step that lowers its objective.

        Only variational BFR learns scales. EM and the feature models keep the defaults.
        """
        return scales
