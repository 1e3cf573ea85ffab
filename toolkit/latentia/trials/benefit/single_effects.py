"""The sum of single effects (Wang, Sarkar, Carbonetto and Stephens, 2020), in all folds at once.

Each effect is one of the candidate terms, or none. In turn, each gets its exact posterior given
the others' means. That is a normal-means problem for every term, which a prior plugin solves.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from latentia.contracts import Array, Prior
from latentia.numerics.sandwich import cluster_totals
from latentia.trials.benefit.likelihood import Local, WorkingLikelihood

_MOST_SWEEPS = 12
_SETTLED = 0.05  # the squared move of a sweep, in standard errors
_SIZES = np.array([0.2, 0.7])[:, None, None]
"""Of a small and a large effect, equally likely: deviations of the noise for one of the term."""


class Solved(NamedTuple):
    """(effects, folds, t)"""

    inclusion: Array
    means: Array
    squares: Array


@dataclass(frozen=True)
class NormalMeans:
    """How the data see each candidate's coefficient, near the present fit."""

    prior: Prior
    information: Array
    """(folds, t)"""
    trust: Array
    """At most 1. It is less where unequal noise or clusters make the score vary more."""
    noise: Array
    """(folds, 1): the deviation of one patient's outcome, on the linear scale."""

    @classmethod
    def at(cls, x: Array, local: Local, likelihood: WorkingLikelihood, prior: Prior) -> NormalMeans:
        in_arms = local.weight[:, None] * likelihood.arms.T
        totals, squares = np.maximum(in_arms.sum(axis=2, keepdims=True), 1e-12), x**2
        information = local.weight @ squares - ((in_arms @ x) ** 2 / totals).sum(axis=1)
        information, spread = np.maximum(information, 1e-9), local.residual**2 @ squares
        if (cluster := likelihood.outcome.cluster) is not None:
            totals_of = (cluster_totals((r[:, None] * x)[None], cluster)[0] for r in local.residual)
            spread = np.maximum(spread, [(each**2).sum(axis=0) for each in totals_of])
        noise = np.sqrt(likelihood.weights.sum(axis=1, keepdims=True) / totals.sum(axis=1))
        return cls(prior, information, information / np.maximum(spread, information), noise)

    def posterior(self, score: Array) -> tuple[Array, Array, Array]:
        """The log Bayes factor, mean and mean square of each coefficient, for each size."""
        size = _SIZES * self.noise
        a, b = self.trust * self.information * size**2, self.trust * score * size
        found = self.prior.posterior(a.ravel(), b.ravel(), self.prior.default_scales(), 0.0)
        mean, variance = found.mean.reshape(a.shape), found.variance.reshape(a.shape)
        log_factor = found.log_evidence.reshape(a.shape) - np.log(len(_SIZES))
        return log_factor, mean * size, (mean**2 + variance) * size**2

    def evidence(self, score: Array) -> Array:
        return np.logaddexp.reduce(self.posterior(score)[0])

    def single_effect(self, score: Array, log_prior: Array) -> tuple[Array, Array, Array]:
        """`log_prior` holds each term's odds against there being no effect."""
        log_factor, mean, square = self.posterior(score)
        log_factor += log_prior
        top = log_factor.max(axis=(0, 2), initial=0)[:, None]
        chance = np.exp(log_factor - top)
        chance /= chance.sum(axis=(0, 2))[:, None] + np.exp(-top)
        return chance.sum(axis=0), (chance * mean).sum(axis=0), (chance * square).sum(axis=0)


def solve(
    x: Array,
    log_prior: Array,
    likelihood: WorkingLikelihood,
    offset: Array,
    prior: Prior,
    odds: Array,
) -> Solved:
    """For terms `x` (n, t). `odds` has, for each effect, the prior odds that it exists."""
    solved = Solved(*np.zeros((3, len(odds), *log_prior.shape)))
    fits = np.zeros((len(odds), *offset.shape))
    for _ in range(_MOST_SWEEPS):
        before = fits.sum(axis=0)
        residual, weight = local = likelihood.at(offset + before)
        problem = NormalMeans.at(x, local, likelihood, prior)
        for k, fit in enumerate(fits):
            residual = residual + weight * (fit - likelihood.arm_means(fit, weight))
            found = problem.single_effect(residual @ x, log_prior + np.log(odds[k]))
            solved.inclusion[k], solved.means[k], solved.squares[k] = found
            fit[:] = solved.means[k] @ x.T
            residual -= weight * (fit - likelihood.arm_means(fit, weight))
            if solved.inclusion[k].sum(axis=1).max() < 0.5 and not solved.means[k + 1 :].any():
                break  # later effects have even less to explain
        if (weight * (fits.sum(axis=0) - before) ** 2).sum(axis=1).max() < _SETTLED:
            break
    return solved
