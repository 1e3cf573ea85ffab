"""The published algorithm: posterior modes by expectation–maximisation, with fixed scales."""

import numpy as np
from scipy.special import betaln, expit, logit

from latentia.bfr.data.sums import Effects, Moments, Scores
from latentia.bfr.methods import noise as noise_updates
from latentia.bfr.methods.loop import Loadings, Method, Run, State, sweep
from latentia.bfr.methods.noise import Noise
from latentia.contracts import Array
from latentia.numerics.chunks import chunks

PSI = 1.0
"""Prior variance of the coefficients and batch means."""
_LEAST_GAIN = 1e-3
_EDGE = 1e-14  # keeps the slab weight off 0 and 1, where its log prior is infinite


class EM(Method):
    def update_loadings(self, old: Loadings, moments: Moments, precision: Array) -> Loadings:
        prior, inclusion = self.prior, old.inclusion
        if prior.quadratic:
            penalty = np.empty_like(inclusion)
            for k, scales in enumerate(old.scales):
                penalty[k] = prior.penalty(inclusion[k], scales)
            mean = solve_rows(moments, precision, penalty)
        else:
            mean = sweep(
                old.mean,
                moments,
                precision,
                lambda k, a, b: prior.em_update(a, b, inclusion[k], old.scales[k]),
            )
        return self.at_mode(mean, slab_weights(inclusion))

    def at_mode(self, mean: Array, weights: Array) -> Loadings:
        """These loadings and slab weights, with their inclusion probabilities and log prior."""
        scales, log_odds = self.prior.default_scales(), logit(np.clip(weights, _EDGE, 1 - _EDGE))
        inclusion, objective = np.empty_like(mean), np.empty(len(mean))
        for k, odds in enumerate(log_odds):
            inclusion[k] = self.prior.inclusion(mean[k], scales, odds)
            objective[k] = self.prior.log_density(mean[k], scales, odds).sum()
        if self.prior.sparse:
            # The published update of ζₖ is the mode under Beta(1/k, 2).
            shape = 1 / np.arange(1, len(mean) + 1)
            objective += (shape - 1) * np.log(expit(log_odds)) + np.log(expit(-log_odds))
            objective -= betaln(shape, 2)
        every = [scales] * len(mean)
        return Loadings(mean, np.zeros_like(mean), inclusion, every, log_odds, objective)

    def update_noise(self, old: Noise, squares: Array, counts: Array) -> Noise:
        return noise_updates.mode(squares, counts)

    def first_state(self, mean: Array, weights: Array, noise: Noise, effects: Effects) -> State:
        unknown = Scores(np.empty(0), np.empty(0))
        return self.complete(
            State(self.studies, self.at_mode(mean, weights), noise, effects, unknown)
        )

    def run(self, state: State, max_iter: int, tol: float) -> Run:
        """Stop when no loading moves by more than `tol`, or the objective stalls."""
        trace = []
        for _ in range(max_iter):
            previous, state = state, self.step(state)
            trace.append(state.objective)
            moved = np.abs(state.loadings.mean - previous.loadings.mean).max(initial=0)
            if tol and (moved <= tol or abs(state.objective - previous.objective) <= _LEAST_GAIN):
                return Run(state, trace, True)
        return Run(state, trace, False)


def slab_weights(inclusion: Array) -> Array:
    count, p = inclusion.shape
    shape = 1 / np.arange(1, count + 1)
    return (inclusion.sum(axis=1) + shape - 1) / (shape + p)


def solve_rows(moments: Moments, precision: Array, penalty: Array) -> Array:
    """All loadings of each variable at once, under the penalty d·m²/2."""
    count, p = penalty.shape
    mean = np.einsum("lkj,lj->kj", moments.cross, precision)
    if not count:
        return mean
    for part in chunks(p, count * count):
        system = np.tensordot(precision[:, part], moments.second, (0, 0))
        np.einsum("jkk->jk", system)[:] += penalty[:, part].T
        mean[:, part] = np.linalg.solve(system, mean[:, part].T[:, :, None])[:, :, 0].T
    return mean
