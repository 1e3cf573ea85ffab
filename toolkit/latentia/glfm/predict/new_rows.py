"""The features and the density of rows that were not fitted."""

from collections.abc import Iterator

import numpy as np
from scipy.special import logit, logsumexp

from latentia.contracts import Array
from latentia.encoding.rows import Rows
from latentia.glfm.posterior import Posterior, Sample
from latentia.glfm.predict.known_weights import Patterns

_DRAWS = 32
_ANNEALING = (5.0, 3.3, 2.4, 1.8, 1.4, 1.15, 1.0, 1.0, 1.0)  # factors on the noise's sd
_KEPT = 12
_GOLDEN = (5**0.5 - 1) / 2  # its multiples modulo 1 are evenly spread
_IMPORTANCE_DRAWS = 32


def _prior_probabilities(posterior: Posterior, chain: int, draw: int) -> Array:
    """The probability under the buffet process that one more row holds each feature."""
    return posterior.holders(chain, draw) / (posterior.n_rows + 1)


def infer(
    posterior: Posterior, rows: Rows, rng: np.random.Generator, common_numbers: bool = True
) -> Iterator[Sample]:
    """Sample the rows' features under each of some draws, with annealing to avoid local modes.

    With `common_numbers`, all rows use the same random numbers, so that a row's result does not
    depend on the other rows.
    """
    n_rows, temperatures = len(rows.observed), _ANNEALING + (1.0,) * _KEPT
    most_columns = max(chain.weights.shape[1] for chain in posterior.chains)
    common = rng.random((len(temperatures), 1, most_columns))
    for turn, (chain, draw) in enumerate(posterior.thinned(_DRAWS)):
        prior = np.append(1, _prior_probabilities(posterior, chain, draw)[1:])
        sample = posterior.sample(chain, draw, np.empty((_KEPT, n_rows, len(prior)), np.uint8))
        z = np.tile(rng.random(len(prior)) < prior, (n_rows, 1)).astype(np.uint8)
        patterns = Patterns(rows, sample.weights, sample.sd, sample.parameters, logit(prior), z)
        # Each draw shifts the same numbers modulo 1, so that their Monte Carlo errors cancel.
        shifted = (common[:, :, : len(prior)] + turn * _GOLDEN) % 1
        steps = zip(temperatures, shifted, strict=True)
        for index, (temperature, uniform) in enumerate(steps, -len(_ANNEALING)):
            patterns.step(temperature, uniform if common_numbers else rng.random(z.shape), rng)
            if index >= 0:
                sample.z[index] = patterns.z
        yield sample


def membership(posterior: Posterior, rows: Rows, rng: np.random.Generator) -> Array:
    """(n, k): the probability that each row holds each of the reported features."""
    found = [
        posterior.features.aligned(s.z.mean(axis=0), s.chain, s.draw)
        for s in infer(posterior, rows, rng)
    ]
    present = np.sum(~np.isnan(found), axis=0)
    average = np.nansum(found, axis=0) / np.maximum(present, 1)
    return np.where(present > 0, average, posterior.features.membership.mean(axis=0))


def log_density(posterior: Posterior, rows: Rows, rng: np.random.Generator) -> Array:
    """Features are summed out by importance sampling around the patterns that Gibbs visited."""
    estimates, n_rows = [], len(rows.observed)
    for sample in infer(posterior, rows, rng):
        prior = _prior_probabilities(posterior, sample.chain, sample.draw)
        live = np.flatnonzero(prior)[1:]
        prior, visited = prior[live], sample.z[:, :, live]
        margin = np.minimum(np.minimum(prior, 1 - prior), 0.3 / max(len(live), 2))
        centres = np.clip(0.6 * visited + 0.4 * visited.mean(axis=0), margin, 1 - margin)
        chosen = centres[np.arange(_IMPORTANCE_DRAWS) % _KEPT]
        z = rng.random((_IMPORTANCE_DRAWS, 1, len(live))) < chosen
        shares = np.bincount(np.arange(_IMPORTANCE_DRAWS) % _KEPT) / _IMPORTANCE_DRAWS
        logits = np.log(centres / (1 - centres)).transpose(1, 2, 0)
        log_proposal = z.transpose(1, 0, 2) @ logits + np.log1p(-centres).sum(axis=2).T[:, None]
        log_prior = z @ np.log(prior / (1 - prior)) + np.log1p(-prior).sum()
        # Most draws repeat a few patterns, and the likelihood is the costly part.
        owner = np.tile(np.arange(n_rows), _IMPORTANCE_DRAWS)
        flat = z.reshape(len(owner), len(live))
        keys = flat @ rng.integers(2**63, size=len(live), dtype=np.uint64) + owner.astype(np.uint64)
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        mean = sample.weights[0] + flat[first] @ sample.weights[live]
        likelihood = rows.subset(owner[first]).log_likelihood(sample.parameters, mean, sample.sd)
        ratio = likelihood[inverse].reshape(z.shape[:2]) + log_prior
        # A draw is likely enough under its own centre that this sum does not underflow.
        estimates.append(ratio - np.log(np.exp(log_proposal) @ shares).T)
    return logsumexp(np.concatenate(estimates), axis=0) - np.log(_DRAWS * _IMPORTANCE_DRAWS)
