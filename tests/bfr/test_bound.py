import numpy as np
import pytest
from scipy import stats
from scipy.special import digamma, expit, xlogy

import latentia as lt
from latentia.bfr.data.prepare import prepare
from latentia.bfr.methods import variational
from latentia.bfr.methods.state import EffectsPrior, Problem
from latentia.bfr.start.principal import principal_start
from latentia.encoding.design import Design
from latentia_plugins.priors.spike_slab import SpikeSlab


class Recording(SpikeSlab):
    def __init__(self):
        super().__init__()
        self.calls = []

    def posterior(self, *arguments):
        self.calls.append(arguments)
        return super().posterior(*arguments)


def loadings_and_weights(calls, old_inclusion):
    """Terms (3) and (4), from each loading's posterior as a mixture of two normals."""
    total = 0.0
    for k, (a, b, scales, log_odds) in enumerate(calls):
        included = old_inclusion[k].sum()
        shapes = 1 / (k + 1) + included, 1 + len(a) - included
        log_weights = (digamma(shapes) - digamma(sum(shapes)))[:, None]
        prior = np.array([[scales["slab"]], [scales["spike"]]])
        variance = 1 / (a + 1 / prior)
        slab, spike = stats.norm.logpdf(b / a, scale=np.sqrt(prior + 1 / a))
        share = expit(np.outer([1, -1], slab - spike + log_odds))
        normal_kl = ((variance + (b * variance) ** 2) / prior - 1 - np.log(variance / prior)) / 2
        total -= (xlogy(share, share) + share * (normal_kl - log_weights)).sum()
        total += stats.beta.entropy(*shapes) - np.log(k + 1) + (1 / (k + 1) - 1) * log_weights[0, 0]
    return total


@pytest.mark.parametrize("effects_precision", [0, 0.01])
def test_the_objective_is_the_documented_bound(effects_precision):
    truth = lt.simulate_studies(60, 30, 2, n_batches=3, random_state=0)
    design = Design(np.unique(truth.batch, return_inverse=True)[1], truth.covariates.to_numpy())
    options = {"standardise": True, "restricted": True, "shared_noise": False}
    data = prepare(truth.X.to_numpy(), design, **options).data
    problem = Problem(Recording(), EffectsPrior(effects_precision, data.zero_effects()))
    before = variational.fit(problem, data, principal_start(data, 2), 3, 0).state
    state = variational.step(problem, before)
    loadings, noise, effects = state.loadings, state.noise, state.effects
    assert len(loadings.mean) == 2

    shape = (noise.prior_df + data.counts[:, None]) / 2
    log_precision = digamma(shape) - np.log(shape / noise.precision)
    bound = loadings_and_weights(problem.prior.calls[-2:], before.loadings.inclusion)
    for batch, rows in enumerate(data.design.slices):
        n, m, V = data.counts[batch], state.scores.mean[rows], state.scores.covariance[batch]
        r = data.x[rows] - data.design.covariates[rows] @ effects.coef - effects.means[batch]
        S = ((r - m @ loadings.mean) ** 2).sum(axis=0)
        S += n * np.diag(loadings.mean.T @ V @ loadings.mean)
        S += ((m**2).sum(axis=0) + n * np.diag(V)) @ loadings.variance
        bound += n / 2 * (log_precision[batch] - np.log(2 * np.pi)).sum()  # (1)
        bound -= noise.precision[batch] @ S / 2
        bound -= ((m**2).sum() + n * (np.trace(V) - np.linalg.slogdet(V)[1] - 2)) / 2  # (2)
    # (5): the entropy of q(τ), and the expected log prior, which is linear in τ and log τ.
    half, level = noise.prior_df / 2, np.outer(noise.group_level, noise.variable_level)
    bound += stats.gamma.entropy(shape, scale=noise.precision / shape).sum()
    bound += stats.gamma.logpdf(noise.precision, half, scale=1 / (half * level)).sum()
    bound += ((half - 1) * (log_precision - np.log(noise.precision))).sum()
    bound -= (1e-4 / 2 / noise.variable_level).sum()
    if effects_precision:  # (6)
        bound += stats.norm.logpdf(np.vstack([effects.coef, effects.means]), scale=10).sum()
    assert state.objective == pytest.approx(bound, rel=1e-9)
