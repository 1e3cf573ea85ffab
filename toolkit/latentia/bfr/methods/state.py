"""What stays fixed during a fit, and the state that each step maps to the next."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from latentia.bfr.data.latent import LatentCells
from latentia.bfr.data.sums import BatchedData, Effects, Scores
from latentia.bfr.methods.noise import Noise
from latentia.contracts import Array, Prior, Scales


@dataclass(frozen=True)
class EffectsPrior:
    """Independent normals with one precision, 1/ψ. Zero makes the prior flat."""

    precision: float
    centre: Effects

    def log_density(self, effects: Effects) -> float:
        if not self.precision:
            return 0.0
        deviations = np.concatenate(
            [effects.coef - self.centre.coef, effects.means - self.centre.means]
        )
        normaliser = deviations.size * np.log(self.precision / (2 * np.pi))
        return float(normaliser - self.precision * np.vdot(deviations, deviations)) / 2


@dataclass(frozen=True)
class Problem:
    prior: Prior
    """On the loadings."""
    effects_prior: EffectsPrior | None
    """None where the model has no mean."""
    latent: LatentCells | None = None
    on_step: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Loadings:
    """`mean`, `variance` and `inclusion` are (q, p). The rest have one entry for each factor."""

    mean: Array
    variance: Array
    inclusion: Array
    scales: list[Scales]
    log_odds: Array
    """Of the slab weight ζₖ."""
    objective: Array
    """The terms of the objective that involve only that factor's loadings and ζₖ."""


@dataclass(frozen=True)
class State:
    data: BatchedData
    """With this state's working values or draws in place of latent cells."""
    loadings: Loadings
    noise: Noise
    effects: Effects
    scores: Scores
    objective: float = -np.inf

    @property
    def precision(self) -> Array:
        """(batches, p): the precisions with which the data are fitted."""
        return self.data.weighted_precision(self.noise.precision)

    def fitted(self) -> Array:
        """The (n, p) mean."""
        return self.data.fitted(self.scores.mean, self.loadings.mean, self.effects)


@dataclass(frozen=True)
class Run:
    state: State
    trace: list[float]
    """The objective after each iteration."""
    converged: bool


def slab_prior_shape(n_factors: int) -> Array:
    """The first shape of each slab weight's prior, ζₖ ~ Beta(1/k, 1)."""
    return 1 / np.arange(1, n_factors + 1)
