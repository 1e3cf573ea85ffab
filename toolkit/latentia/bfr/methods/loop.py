"""The iteration that every method shares."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from latentia.bfr.data.hidden import Hidden
from latentia.bfr.data.sums import Effects, Moments, Scores, Studies, residual_squares
from latentia.bfr.methods.effects import EffectsPrior, update_effects
from latentia.bfr.methods.noise import Noise
from latentia.bfr.methods.scores import update_scores
from latentia.contracts import Array, FitError, Prior, Scales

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
    studies: Studies
    """With the stand-ins for hidden cells that suit this state."""
    loadings: Loadings
    noise: Noise
    effects: Effects
    scores: Scores
    objective: float = -np.inf

    @property
    def precision(self) -> Array:
        """One row a batch."""
        return self.studies.information(self.noise.precision)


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
    hidden: Hidden | None = None
    on_step: Callable[[], object] = lambda: None

    @abstractmethod
    def update_loadings(self, old: Loadings, moments: Moments, precision: Array) -> Loadings: ...

    @abstractmethod
    def update_noise(self, old: Noise, squares: Array, counts: Array) -> Noise: ...

    def update_effects(self, state: State, moments: Moments, prior: EffectsPrior) -> Effects:
        return update_effects(state.studies, moments, state.loadings.mean, state.precision, prior)

    def settle(self, state: State) -> State:
        """Given the scores' posterior, deal with the hidden cells."""
        if self.hidden is None:
            return state
        mean = state.studies.fitted(state.scores.mean, state.loadings.mean, state.effects)
        studies, correction = self.hidden.expect(state.studies, mean, state.noise.precision)
        return replace(state, studies=studies, objective=state.objective + correction)

    def step(self, state: State) -> State:
        """Loadings, noise, effects, then the scores, whose update also gives the objective."""
        moments = state.studies.moments(state.scores, state.effects)
        loadings = self.update_loadings(state.loadings, moments, state.precision)
        squares = residual_squares(moments, loadings.mean, loadings.variance)
        noise = self.update_noise(state.noise, *state.studies.noise_sums(squares))
        state = replace(state, loadings=loadings, noise=noise)
        if self.effects_prior is not None:
            state = replace(state, effects=self.update_effects(state, moments, self.effects_prior))
        self.on_step()
        return self.complete(state)

    def complete(self, state: State) -> State:
        """With the scores and the objective that follow from the rest."""
        loadings, effects = state.loadings, state.effects
        scores, likelihood = update_scores(
            state.studies, loadings.mean, loadings.variance, effects, state.precision
        )
        state = self.settle(replace(state, scores=scores, objective=likelihood))
        terms = {
            "likelihood": state.objective,
            f"prior '{self.prior.name}'": float(loadings.objective.sum()),
            "noise variances": state.noise.objective,
            "coefficients": self.effects_prior.log_density(effects) if self.effects_prior else 0.0,
        }
        return replace(state, objective=_finite_sum(terms))


def _finite_sum(terms: dict[str, float]) -> float:
    broken = [name for name, value in terms.items() if not np.isfinite(value)]
    if broken:
        raise FitError(
            f"The objective is no longer a finite number, in its terms for: {', '.join(broken)}. "
            "Check plugins of your own with latentia.testing, and any start values."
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
