"""The iteration that every method shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from latentia.contracts import Array, FitError, Prior, Scales
from latentia.factors.effects import EffectsPrior, update_effects
from latentia.factors.noise import Noise
from latentia.factors.scores import update_scores
from latentia.factors.sums import Effects, Moments, Scores, Studies, residual_squares

_BLOCK = 12


@dataclass(frozen=True)
class Loadings:
    """Arrays of (q, p), and what the prior needs for each factor."""

    mean: Array
    variance: Array
    inclusion: Array
    scales: list[Scales]
    log_odds: Array
    objective: Array
    """For each factor, all terms of the objective that involve only its loadings."""


@dataclass(frozen=True)
class State:
    loadings: Loadings
    noise: Noise
    effects: Effects
    scores: Scores
    objective: float


@dataclass(frozen=True)
class Run:
    state: State
    trace: list[float]
    converged: bool


@dataclass(frozen=True)
class Method(ABC):
    """One way of fitting: what it asks of the prior, and how it treats the noise."""

    studies: Studies
    prior: Prior
    effects_prior: EffectsPrior | None
    """None where the model has no mean."""
    on_step: Callable[[], object] = lambda: None

    @abstractmethod
    def update_loadings(self, old: Loadings, moments: Moments, precision: Array) -> Loadings: ...

    @abstractmethod
    def update_noise(self, old: Noise, squares: Array, counts: Array) -> Noise: ...

    def step(self, state: State) -> State:
        """Loadings, noise, effects, then the scores, whose update also gives the objective."""
        studies = self.studies
        moments = studies.moments(state.scores, state.effects)
        loadings = self.update_loadings(state.loadings, moments, self.precision(state.noise))
        squares = residual_squares(moments, loadings.mean, loadings.variance)
        noise = self.update_noise(state.noise, studies.pool(squares), studies.pool(studies.counts))
        effects = state.effects
        if self.effects_prior is not None:
            effects = update_effects(
                studies, moments, loadings.mean, self.precision(noise), self.effects_prior
            )
        self.on_step()
        return self.complete(loadings, noise, effects)

    def complete(self, loadings: Loadings, noise: Noise, effects: Effects) -> State:
        """The state with these parameters and the scores that follow from them."""
        scores, objective = update_scores(
            self.studies, loadings.mean, loadings.variance, effects, self.precision(noise)
        )
        terms = {
            "likelihood": objective,
            f"prior '{self.prior.name}'": float(loadings.objective.sum()),
            "noise variances": noise.objective,
            "coefficients": self.effects_prior.log_density(effects) if self.effects_prior else 0.0,
        }
        return State(loadings, noise, effects, scores, _finite_sum(terms))

    def precision(self, noise: Noise) -> Array:
        """One row a batch."""
        return noise.precision[self.studies.noise_group]


def _finite_sum(terms: dict[str, float]) -> float:
    broken = [name for name, value in terms.items() if not np.isfinite(value)]
    if broken:
        raise FitError(
            f"The objective is no longer a finite number, in its terms for: {', '.join(broken)}. "
            "Check the prior with latentia.testing.check_prior, and any start values."
        )
    return sum(terms.values())


def sweep(
    start: Array, moments: Moments, precision: Array, update: Callable[[int, Array, Array], Array]
) -> Array:
    """Update one factor at a time, in place, each seeing the data as exp(b·m − a·m²/2)."""
    mean = start.copy()
    curvature = np.einsum("lkk->kl", moments.second) @ precision
    pull = np.einsum("lkj,lj->kj", moments.cross, precision)
    others = (moments.second * (1 - np.eye(len(mean)))).transpose(1, 0, 2).copy()
    for first in range(0, len(mean), _BLOCK):
        # One product takes out the factors beyond a block, which stay still while it is updated.
        block = slice(first, first + _BLOCK)
        inner, outer = others[block, :, block].copy(), others[block]
        if len(mean) > _BLOCK:
            outer[:, :, block] = 0
            beyond = (outer.reshape(-1, len(mean)) @ mean).reshape(len(outer), *precision.shape)
            pull[block] -= np.einsum("klj,lj->kj", beyond, precision)
        for k, coupling in enumerate(inner, first):
            b = pull[k] - np.einsum("lj,lj->j", coupling @ mean[block], precision)
            mean[k] = update(k, curvature[k], b)
    return mean
