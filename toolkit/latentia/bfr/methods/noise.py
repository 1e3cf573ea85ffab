"""Noise precisions that are pooled across batches, as far as the batches are seen to agree.

`squares` holds residual sums of squares, (groups, p), where a group is a set of batches with the
same noise. `counts` holds their degrees of posterior_df: (groups, p), or (groups, 1) without gaps.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtri, digamma, gammaln, polygamma

from latentia.contracts import Array

_LEVEL_FLOOR = 1e-4  # ε, added to a sum of squares so that a duplicated variable has some noise
_MOST_PRIOR_DF = 1e4
LEVEL_PRIOR = 0.01, _LEVEL_FLOOR / 2
"""In a sampler, the shape and rate of the gamma prior on one over a variable's level."""


@dataclass(frozen=True)
class Noise:
    """Precisions (groups, p), and all the terms of the objective that involve only them."""

    precision: Array
    objective: float


@dataclass(frozen=True)
class PooledNoise(Noise):
    """τ_lj ~ Gamma(ν_j/2, ν_j·u_j·g_l/2): a variance is u_j·g_l times a scaled inverse χ² ratio.

    u is the `variable_level` (p,), g the `group_level` (groups,), and ν the `prior_df`.
    """

    variable_level: Array
    group_level: Array
    prior_df: Array

    @classmethod
    def start(cls, squares: Array, counts: Array) -> PooledNoise:
        variable_level = (squares.sum(axis=0) + _LEVEL_FLOOR) / np.maximum(counts.sum(axis=0), 1)
        group_level = np.maximum(_per_cell(squares / variable_level, counts), _LEVEL_FLOOR)
        expected = group_level[:, None] * variable_level
        prior_df = _estimate_prior_df(squares / np.maximum(counts, 1) / expected, counts)
        return cls(1 / expected, 0.0, variable_level, group_level, prior_df).update(squares, counts)

    def update(self, squares: Array, counts: Array) -> PooledNoise:
        """A fixed-point step for each level, then q(τ) = Gamma((ν + counts)/2, (ν·u·g + RSS)/2)."""
        posterior_df = self.prior_df + counts

        def precision_given(expected: Array) -> Array:
            return posterior_df / (self.prior_df * expected + squares)

        scaled_rss = squares * precision_given(self.group_level[:, None] * self.variable_level)
        variable_level = self.variable_level * scaled_rss.sum(axis=0) + _LEVEL_FLOOR
        variable_level /= counts.sum(axis=0)
        group_level = self.group_level
        if len(counts) > 1:
            scaled_rss = squares * precision_given(group_level[:, None] * variable_level)
            growth = _per_cell(scaled_rss, counts)
            # Only the product of the levels is identified, so the largest group's stays fixed.
            growth[counts.sum(axis=1).argmax()] = 1
            group_level = np.maximum(group_level * growth, _LEVEL_FLOOR)

        expected = group_level[:, None] * variable_level
        precision = precision_given(expected)
        # The log evidence is E[counts/2 · log τ − τ·RSS/2] − KL. The RSS part is added back, since
        # `update_scores` counts it with the new scores and effects.
        evidence = (
            gammaln(posterior_df / 2)
            - gammaln(self.prior_df / 2)
            - counts / 2 * np.log(self.prior_df * expected / 2)
            - posterior_df / 2 * np.log1p(squares / (self.prior_df * expected))
        )
        level_prior = -_LEVEL_FLOOR / variable_level / 2
        return replace(
            self,
            precision=precision,
            objective=float(evidence.sum() + np.vdot(precision, squares) / 2 + level_prior.sum()),
            variable_level=variable_level,
            group_level=group_level,
        )

    def draw(self, squares: Array, counts: Array, rng: np.random.Generator) -> PooledNoise:
        """A Gibbs step on the variables' levels, then the precisions. g and ν stay fixed."""
        shape, rate = LEVEL_PRIOR
        scaled_rss = (squares * self.precision).sum(axis=0) * self.variable_level
        level = (rate + scaled_rss / 2) / rng.standard_gamma(
            shape + counts.sum(axis=0) / 2, len(scaled_rss)
        )
        rates = (self.prior_df * self.group_level[:, None] * level + squares) / 2
        precision = rng.standard_gamma((self.prior_df + counts) / 2, squares.shape) / rates
        objective = float((counts * np.log(precision)).sum() / 2)
        return replace(self, precision=precision, objective=objective, variable_level=level)


def _per_cell(values: Array, counts: Array) -> Array:
    """Each group's sum over its count: 1 for a group without cells."""
    total = np.broadcast_to(counts, values.shape).sum(axis=1)
    return np.divide(values.sum(axis=1), total, out=np.ones(len(total)), where=total > 0)


def _estimate_prior_df(ratios: Array, counts: Array) -> Array:
    """ν, from how much more the groups' log variances differ than sampling error explains.

    This is DerSimonian and Laird's estimate. Variables share one value, except those whose groups
    clearly differ more. The shape is (1,) if all share it, else (p,).
    """
    usable, half = np.broadcast_to(counts >= 1, ratios.shape), np.maximum(counts, 1) / 2
    df = usable.sum(axis=0) - 1
    if not (compared := df > 0).any():
        return np.array([_MOST_PRIOR_DF])
    logs = (np.log(np.maximum(ratios, _LEVEL_FLOOR)) - digamma(half) + np.log(half)) * usable
    logs -= _per_cell(logs, usable)[:, None] * (logs.shape[1] > 10)
    sampling_variance = np.where(usable, polygamma(1, half), np.inf)

    def cochran_q(variance: Array) -> Array:
        weight = 1 / variance
        centre = (weight * logs).sum(axis=0) / weight.sum(axis=0)
        return (weight * (logs - centre) ** 2).sum(axis=0)

    total = (1 / sampling_variance).sum(axis=0)
    excess = (cochran_q(sampling_variance) - df) / (
        total - (sampling_variance**-2).sum(axis=0) / total
    )
    shared = max(float(excess[compared].mean()), 2 / _MOST_PRIOR_DF)
    critical = chdtri(np.arange(len(ratios)), 1e-3)[df]
    outlying = compared & (cochran_q(sampling_variance + shared) > critical)
    own = np.where(outlying, np.maximum(excess, shared), shared) if outlying.any() else shared
    return np.atleast_1d((1 + np.sqrt(1 + 2 * own)) / own)  # inverts trigamma(ν/2)
