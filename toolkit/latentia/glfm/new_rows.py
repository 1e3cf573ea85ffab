"""The features and the density of rows that were not fitted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import logit, logsumexp

from latentia.contracts import Array, Parameters
from latentia.encoding.rows import Rows
from latentia.glfm.known_weights import Patterns
from latentia.glfm.result import FeatureFit

_DRAWS = 32
_HEATS = (5.0, 3.3, 2.4, 1.8, 1.4, 1.15, 1.0, 1.0, 1.0)
_KEPT = 12
_GOLDEN = (5**0.5 - 1) / 2  # any run of its multiples covers the unit circle evenly
_IMPORTANCE_DRAWS = 32


@dataclass(frozen=True)
class Sample:
    """One posterior draw of the parameters, with draws (m, n, 1 + k) of some rows' features."""

    chain: int
    draw: int
    z: Array
    weights: Array
    sd: Array
    parameters: list[Parameters]

    @classmethod
    def of(cls, fit: FeatureFit, chain: int, draw: int, z: Array) -> Sample:
        draws = fit.chains[chain]
        return cls(chain, draw, z, draws.weights[draw], draws.sd[draw], draws.parameters_at(draw))


def spaced(fit: FeatureFit, count: int) -> Iterator[tuple[int, int]]:
    """Chain and draw, for `count` draws spread evenly over all."""
    length = len(fit.chains[0])
    for position in (np.arange(count) + 0.5) * len(fit.chains) * length / count:
        yield divmod(int(position), length)


def _chances(fit: FeatureFit, chain: int, draw: int) -> Array:
    """That the buffet's next customer takes each feature."""
    return np.bitwise_count(fit.chains[chain].packed[draw]).sum(axis=1) / (len(fit.table) + 1)


def infer(
    fit: FeatureFit, rows: Rows, rng: np.random.Generator, shared: bool = True
) -> Iterator[Sample]:
    """A chain under each of some draws, cooled from a high noise to avoid local modes.

    With `shared` random numbers, a row's result does not depend on the other rows.
    """
    n_rows, heats = len(rows.observed), _HEATS + (1.0,) * _KEPT
    common = rng.random((len(heats), 1, max(chain.weights.shape[1] for chain in fit.chains)))
    for turn, (chain, draw) in enumerate(spaced(fit, _DRAWS)):
        chances = np.append(1, _chances(fit, chain, draw)[1:])
        sample = Sample.of(fit, chain, draw, np.empty((_KEPT, n_rows, len(chances)), np.uint8))
        z = np.tile(rng.random(len(chances)) < chances, (n_rows, 1)).astype(np.uint8)
        patterns = Patterns(rows, sample.weights, sample.sd, sample.parameters, logit(chances), z)
        # Each draw turns the same numbers a little further, so that their errors cancel.
        turned = (common[:, :, : len(chances)] + turn * _GOLDEN) % 1
        for index, (heat, uniform) in enumerate(zip(heats, turned, strict=True), -len(_HEATS)):
            patterns.step(heat, uniform if shared else rng.random(z.shape), rng)
            if index >= 0:
                sample.z[index] = patterns.z
        yield sample


def membership(fit: FeatureFit, rows: Rows, rng: np.random.Generator) -> Array:
    found = [fit.features.aligned(s.z.mean(axis=0), s.chain, s.draw) for s in infer(fit, rows, rng)]
    present = np.sum(~np.isnan(found), axis=0)
    average = np.nansum(found, axis=0) / np.maximum(present, 1)
    return np.where(present > 0, average, fit.features.membership.mean(axis=0))


def log_density(fit: FeatureFit, rows: Rows, rng: np.random.Generator) -> Array:
    """Features are summed out by importance sampling around the patterns that Gibbs visited."""
    estimates, n_rows = [], len(rows.observed)
    for sample in infer(fit, rows, rng):
        chances = _chances(fit, sample.chain, sample.draw)
        live = np.flatnonzero(chances)[1:]
        chances, visited = chances[live], sample.z[:, :, live]
        edge = np.minimum(np.minimum(chances, 1 - chances), 0.3 / max(len(live), 2))
        centres = np.clip(0.6 * visited + 0.4 * visited.mean(axis=0), edge, 1 - edge)
        chosen = centres[np.arange(_IMPORTANCE_DRAWS) % _KEPT]
        z = rng.random((_IMPORTANCE_DRAWS, 1, len(live))) < chosen
        shares = np.bincount(np.arange(_IMPORTANCE_DRAWS) % _KEPT) / _IMPORTANCE_DRAWS
        logits = np.log(centres / (1 - centres)).transpose(1, 2, 0)
        chance = z.transpose(1, 0, 2) @ logits + np.log1p(-centres).sum(axis=2).T[:, None]
        log_prior = z @ np.log(chances / (1 - chances)) + np.log1p(-chances).sum()
        # Most draws repeat a few patterns, and the likelihood is the costly part.
        owner = np.tile(np.arange(n_rows), _IMPORTANCE_DRAWS)
        flat = z.reshape(len(owner), len(live))
        keys = flat @ rng.integers(2**63, size=len(live), dtype=np.uint64) + owner.astype(np.uint64)
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        mean = sample.weights[0] + flat[first] @ sample.weights[live]
        likelihood = rows.subset(owner[first]).log_likelihood(sample.parameters, mean, sample.sd)
        ratio = likelihood[inverse].reshape(z.shape[:2]) + log_prior
        # A draw is likely enough under its own centre that this sum does not underflow.
        estimates.append(ratio - np.log(np.exp(chance) @ shares).T)
    return logsumexp(np.concatenate(estimates), axis=0) - np.log(_DRAWS * _IMPORTANCE_DRAWS)
