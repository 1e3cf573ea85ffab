"""Variational Bayes: posterior moments of the loadings, learned scales, and a learned rank."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaln, digamma

from latentia.bfr.data.sums import Effects, Moments, Scores
from latentia.bfr.methods.loop import Loadings, Method, Run, State, sweep
from latentia.bfr.methods.noise import Noise, PooledNoise
from latentia.bfr.start.principal import Start, first_sums
from latentia.contracts import Array, Scales

_RECOVERY_STEPS = 3


@dataclass(frozen=True)
class Beliefs(Loadings):
    next_scales: list[Scales]
    """What the prior proposes. Only a step that can be undone uses them."""
    worth: Array
    """Roughly what the objective would lose without each factor, before paying for its scores."""


class Variational(Method):
    def update_loadings(self, old: Loadings, moments: Moments, precision: Array) -> Beliefs:
        count, p = old.mean.shape
        variance, inclusion = np.empty((2, count, p))
        objective, worth = np.empty((2, count))
        next_scales = []
        log_odds, weight_terms = self._slab_weights(old.inclusion)
        rows = self.studies.counts.sum()

        def update(k: int, a: Array, b: Array) -> Array:
            posterior = self.prior.posterior(a, b, old.scales[k], float(log_odds[k]))
            next_scales.append(self.prior.update_scales(a, posterior, old.scales[k]))
            mean, variance[k], inclusion[k] = posterior[:3]
            explained = 2 * b * mean - a * (mean * mean + variance[k])
            objective[k] = posterior.log_evidence.sum() - explained.sum() / 2
            if not self.prior.proper:
                # The bound would grow for ever with the loadings' size, so take their mode.
                mean, variance[k] = self.prior.em_update(a, b, inclusion[k], old.scales[k]), 0
                objective[k] = self.prior.log_density(mean, old.scales[k], 0.0).sum()
            # Without the factor the noise would grow, which wins back part of the fit.
            worth[k] = rows / 2 * np.log1p(np.maximum(explained / rows, -0.5)).sum()
            return mean

        mean = sweep(old.mean, moments, precision, update)
        objective += weight_terms
        return Beliefs(
            mean,
            variance,
            inclusion,
            old.scales,
            log_odds,
            objective,
            next_scales,
            worth + objective,
        )

    def _slab_weights(self, inclusion: Array) -> tuple[Array, Array]:
        """Expected log odds under each ζₖ's Beta posterior, and ζ's share of the objective."""
        count, p = inclusion.shape
        if not self.prior.sparse:
            return np.zeros(count), np.zeros(count)
        shape, members = 1 / np.arange(1, count + 1), inclusion.sum(axis=1)
        slab, spike = shape + members, 1 + p - members
        log_slab, log_spike = digamma([slab, spike]) - digamma(slab + spike)
        divergence = (
            betaln(shape, 1) - betaln(slab, spike) + members * log_slab + (p - members) * log_spike
        )
        # The prior's evidence used weights that sum to one, and these sum to less.
        return log_slab - log_spike, p * np.logaddexp(log_slab, log_spike) - divergence

    def update_noise(self, old: Noise, squares: Array, counts: Array) -> Noise:
        assert isinstance(old, PooledNoise)
        return old.update(squares, counts)

    def first_state(self, start: Start, effects: Effects) -> State:
        studies = self.studies
        noise = PooledNoise.start(*first_sums(studies, start.squares))
        a = studies.counts @ studies.information(noise.precision)
        clear = start.loadings**2 * a > 9
        order = np.argsort(-clear.sum(axis=1), kind="stable")  # ζ's prior expects denser ones first
        mean, count = start.loadings[order], len(order)
        scales = [self.prior.start_scales(a, a * row) for row in mean]
        zeros = np.zeros(count)
        loadings = Loadings(mean, np.zeros_like(mean), clear[order] * 1.0, scales, zeros, zeros)
        scores = Scores(start.scores[:, order], np.zeros((len(studies.batches), count, count)))
        state = self.step(self.settle(State(studies, loadings, noise, effects, scores)))
        # The start saw hidden cells at their averages, so its factors look weaker than they are.
        for _ in range(round(_RECOVERY_STEPS / state.studies.density) if self.hidden else 0):
            state = self.step(state)
        return state

    def run(self, start: Start, effects: Effects, max_iter: int, tol: float) -> Run:
        state = previous = self.first_state(start, effects)
        trace, streak, calm = [state.objective], 0, 0
        while len(trace) < max_iter:
            following = self._pruned(state, settled=calm >= 2)
            if following is not None:
                state, streak, calm = following, 0, 0
            elif calm >= 2:
                return Run(state, trace, True)
            else:
                following = self.step(self._leap(state, previous, streak / (streak + 3)))
                streak += 1
                if following.objective < state.objective:
                    following, streak = self.step(state), 0
                calm = (
                    calm + 1
                    if self._is_small(following.objective - state.objective, state, tol)
                    else 0
                )
            previous, state = state, following
            trace.append(state.objective)
        return Run(state, trace, False)

    def _is_small(self, change: float, state: State, tol: float) -> bool:
        """Hidden cells count for less, and their working values close in more slowly."""
        studies = state.studies
        return abs(change) <= tol * studies.counts.sum() * studies.n_variables * studies.density**2

    def _leap(self, state: State, previous: State, momentum: float) -> State:
        """A bolder place to step from: onward along the last move, with new scales."""
        loadings = state.loadings
        assert isinstance(loadings, Beliefs)
        mean = loadings.mean + momentum * (loadings.mean - previous.loadings.mean)
        scores = state.scores.mean + momentum * (state.scores.mean - previous.scores.mean)
        return replace(
            state,
            loadings=replace(loadings, mean=mean, scales=loadings.next_scales),
            scores=replace(state.scores, mean=scores),
        )

    def _pruned(self, state: State, settled: bool) -> State | None:
        """The state without its worthless factors, if the objective does not fall."""
        loadings, scores, counts = state.loadings, state.scores, self.studies.counts
        assert isinstance(loadings, Beliefs)
        if not self.prior.proper or not len(loadings.mean):
            return None
        spread = np.einsum("lkk->lk", scores.covariance)
        cost = ((scores.mean**2).sum(axis=0) + counts @ (spread - 1 - np.log(spread))) / 2
        gain = loadings.worth - cost
        keep = gain > 0
        if keep.all():
            if not settled or gain.min() > cost[gain.argmin()]:
                return None
            keep[gain.argmin()] = False
        trial = self._only(state, keep)
        for _ in range(round((3 if settled else 1) / state.studies.density)):
            trial = self.step(trial)
            if trial.objective >= state.objective:
                return trial
        return None

    def _only(self, state: State, keep: Array) -> State:
        old, kept = state.loadings, np.flatnonzero(keep)
        loadings = Loadings(
            old.mean[kept],
            old.variance[kept],
            old.inclusion[kept],
            [old.scales[k] for k in kept],
            old.log_odds[kept],
            old.objective[kept],
        )
        return self.complete(replace(state, loadings=loadings))
