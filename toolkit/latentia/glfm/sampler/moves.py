"""Metropolis–Hastings moves on whole features, which single flips cannot make."""

import math

import numpy as np

from latentia.glfm.sampler.collapsed import Fit


def _accept_or_reject(
    fit: Fit, proposal: Fit, log_correction: float, rng: np.random.Generator
) -> Fit:
    gain = proposal.log_posterior - fit.log_posterior + log_correction
    return proposal if gain > -rng.standard_exponential() else fit


def _pick(fit: Fit, count: int, rng: np.random.Generator) -> list[int]:
    """Up to `count` different features."""
    first = fit.regression.n_bias
    return (first + rng.permutation(fit.z.shape[1] - first)[:count]).tolist()


def complement(fit: Fit, rng: np.random.Generator) -> Fit:
    """Swap a feature's holders with everyone else."""
    chosen = _pick(fit, 1, rng)
    if not chosen or fit.counts[chosen[0]] == len(fit.z):
        return fit
    return _accept_or_reject(fit, fit.edited(chosen, [1 - fit.z[:, chosen[0]]]), 0.0, rng)


def toggle(fit: Fit, rng: np.random.Generator) -> Fit:
    """Flip one feature wherever another is on, which frees a feature that contains another."""
    chosen = _pick(fit, 2, rng)
    if len(chosen) < 2:
        return fit
    column = np.abs(fit.z[:, chosen[0]] - fit.z[:, chosen[1]])
    return (
        _accept_or_reject(fit, fit.edited(chosen[:1], [column]), 0.0, rng) if column.any() else fit
    )


def _log_allocation(first: float, second: float, union: float) -> float:
    """The log probability of a split, in which each holder gets one feature, the other or both."""
    sizes = (union - second, union - first, first + second - union)
    return math.log(2) + sum(math.lgamma(size + 1) for size in sizes) - math.lgamma(union + 3)


def split_or_merge(fit: Fit, rng: np.random.Generator) -> Fit:
    """Merge two features into their union, or divide one feature's holders between two."""
    count = fit.z.shape[1] - fit.regression.n_bias
    if rng.random() < 0.5:
        chosen = _pick(fit, 2, rng)
        if len(chosen) < 2:
            return fit
        union = np.maximum(fit.z[:, chosen[0]], fit.z[:, chosen[1]])
        backward = _log_allocation(fit.counts[chosen[0]], fit.counts[chosen[1]], union.sum())
        return _accept_or_reject(fit, fit.edited(chosen, [union]), backward + math.log(count), rng)
    if not count:
        return fit
    chosen = _pick(fit, 1, rng)
    whole, uniform = fit.z[:, chosen[0]], rng.random(len(fit.z))
    low, high = np.sort(rng.random(2))
    first, second = whole * (uniform < high), whole * (uniform >= low)
    if not (first.any() and second.any()):
        return fit
    forward = _log_allocation(first.sum(), second.sum(), fit.counts[chosen[0]])
    return _accept_or_reject(
        fit, fit.edited(chosen, [first, second]), -forward - math.log(count + 1), rng
    )


MOVES = (complement, toggle, split_or_merge)
