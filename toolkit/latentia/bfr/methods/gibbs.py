"""A Gibbs sampler, for the number of factors and the prior scales that it starts with."""

from dataclasses import dataclass, replace

import numpy as np

from latentia.bfr.data.sums import Effects, Moments, Scores
from latentia.bfr.methods.effects import EffectsPrior, update_effects
from latentia.bfr.methods.loop import Loadings, Method, State, sweep
from latentia.bfr.methods.noise import Noise, PooledNoise
from latentia.contracts import Array
from latentia.encoding.design import within_batches


@dataclass(frozen=True, kw_only=True)
class Gibbs(Method):
    """In its states, `mean` is a draw and `inclusion` is 0 or 1."""

    rng: np.random.Generator

    def update_loadings(self, old: Loadings, moments: Moments, precision: Array) -> Loadings:
        rng, (count, p), included = self.rng, old.mean.shape, np.empty_like(old.mean)

        def draw(k: int, a: Array, b: Array) -> Array:
            values, included[k] = self.prior.draw(a, b, old.scales[k], float(old.log_odds[k]), rng)
            return values

        values, members = sweep(old.mean, moments, precision, draw), included.sum(axis=1)
        weights = rng.standard_gamma([1 / np.arange(1, count + 1) + members, 1 + p - members])
        slab, spike = np.log(np.maximum(weights, np.finfo(float).tiny))
        odds = slab - spike if self.prior.sparse else old.log_odds
        return Loadings(values, np.zeros_like(values), included, old.scales, odds, np.zeros(count))

    def update_noise(self, old: Noise, squares: Array, counts: Array) -> Noise:
        assert isinstance(old, PooledNoise)
        return old.draw(squares, counts, self.rng)

    def update_effects(self, state: State, moments: Moments, prior: EffectsPrior) -> Effects:
        loadings = state.loadings.mean
        return update_effects(state.studies, moments, loadings, state.precision, prior, self.rng)

    def settle(self, state: State) -> State:
        """Draw the scores and the hidden cells."""
        studies, rng, scores = state.studies, self.rng, state.scores.mean.copy()
        roots = np.linalg.cholesky(state.scores.covariance)
        for rows, root in zip(studies.split(scores), roots, strict=True):
            rows += rng.standard_normal(rows.shape) @ root.T
        state = replace(state, scores=Scores(scores, np.zeros_like(roots)))
        state = self._rescale(self._shift(state))
        if self.hidden is None:
            return state
        mean = studies.fitted(state.scores.mean, state.loadings.mean, state.effects)
        return replace(state, studies=self.hidden.draw(studies, mean, state.noise.precision, rng))

    # With many variables, scores and parameters pin each other down. These two Metropolis moves
    # change both while the fitted mean stays the same.

    def _shift(self, state: State) -> State:
        """Trade the scores' regression on the design against the effects."""
        prior, rng, scores = self.effects_prior, self.rng, state.scores.mean
        assert prior is not None
        batch = np.repeat(np.arange(len(state.studies.batches)), state.studies.sizes)
        covariates = np.concatenate([b.design[:, :-1] for b in state.studies.batches])
        noisy, count = scores + rng.standard_normal(scores.shape), covariates.shape[1]
        centred, means = within_batches(np.hstack([covariates, noisy]), batch)
        gram = centred[:, :count].T @ centred
        slopes = np.linalg.solve(gram[:, :count], gram[:, count:])
        levels, loadings = means[:, count:] - means[:, :count] @ slopes, state.loadings.mean
        old = state.effects
        moved = Effects(old.coef + slopes @ loadings, old.means + levels @ loadings)
        if prior.log_density(moved) - prior.log_density(old) < -rng.exponential():
            return state
        scores = scores - covariates @ slopes - levels[batch]
        return replace(state, effects=moved, scores=replace(state.scores, mean=scores))

    def _rescale(self, state: State) -> State:
        """Trade each factor's scores against its loadings."""
        loadings, scores, rng = state.loadings, state.scores.mean, self.rng
        (count, p), n = loadings.mean.shape, len(scores)
        size = np.exp(rng.standard_normal(count) * 1.5 / np.sqrt(n + p))
        gain = (p - n) * np.log(size) + (scores**2).sum(axis=0) * (1 - size**-2) / 2
        for k, (values, scales) in enumerate(zip(loadings.mean, loadings.scales, strict=True)):
            both = np.concatenate([values * size[k], values])
            density = self.prior.log_density(both, scales, float(loadings.log_odds[k]))
            gain[k] += density[:p].sum() - density[p:].sum()
        size[gain < -rng.standard_exponential(count)] = 1
        return replace(
            state,
            loadings=replace(loadings, mean=loadings.mean * size[:, None]),
            scores=replace(state.scores, mean=scores / size),
        )
