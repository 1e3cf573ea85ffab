"""Match features across draws and chains, whose labels and orientation are arbitrary."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from latentia.contracts import Array
from latentia.glfm.chains import Draws

LEAST_CORRELATION = 0.5
_FEW_HOLDERS = 10
_LEAST_HOLDERS = 2.5  # a feature with fewer holders only marks an outlier


@dataclass(frozen=True)
class Features:
    """The features that the best chain keeps, averaged over every draw in which they appear."""

    membership: Array
    """(n, k)"""
    columns: Array
    """(chains, draws, k): each feature's column in that draw, or 0 if it is absent."""
    flipped: Array
    """(chains, draws, k): the draw holds the feature's complement."""

    @property
    def presence(self) -> Array:
        """(chains, k): the share of each chain's draws that has the feature."""
        return (self.columns > 0).mean(axis=1)

    def aligned(self, z: Array, chain: int, draw: int) -> Array:
        """A draw's z or probabilities in these features' order. NaN for an absent feature."""
        columns = self.columns[chain, draw]
        return np.where(
            columns > 0, np.abs(self.flipped[chain, draw] - z[:, columns].astype(float)), np.nan
        )

    def weights(self, chains: list[Draws]) -> Array:
        """(chains, draws, k, w), NaN for an absent feature."""
        pairs = zip(chains, self.columns, strict=True)
        found = np.stack([np.take_along_axis(c.weights, at[:, :, None], axis=1) for c, at in pairs])
        return found * np.where(self.columns > 0, np.where(self.flipped, -1, 1), np.nan)[..., None]

    def mean_weights(self, chains: list[Draws]) -> Array:
        """(k, w)"""
        return np.nanmean(self.weights(chains), axis=(0, 1))

    def with_bias(self, chains: list[Draws]) -> Array:
        """The mean weights, preceded by a bias that absorbs the average of unreported features."""
        weights = self.mean_weights(chains)
        totals = [
            np.einsum("dk,dkw->dw", np.bitwise_count(chain.packed).sum(axis=2), chain.weights)
            for chain in chains
        ]
        bias = np.mean(totals, axis=(0, 1)) - self.membership.sum(axis=0) @ weights
        return np.vstack([bias / len(self.membership), weights])

    def select(self, order: Array, flip: Array | bool = False) -> Features:
        membership = np.abs(flip - self.membership)
        return Features(
            membership[:, order], self.columns[..., order], (self.flipped ^ flip)[..., order]
        )


def align(
    chains: list[Draws], eligible: Array, n_fixed: int, candidates: Array | None = None
) -> Features:
    """Match features across draws. The first `n_fixed` columns, bias included, stay in place.

    `candidates` (n, k) are more memberships to look for. One is reported if most draws have it.
    """
    best, n_rows = max(chains, key=lambda chain: chain.score), len(eligible)
    reference = best.z(len(best) - 1, n_rows)[:, 1:].astype(float)
    reference = reference[
        :, (reference.sum(axis=0) > 0) | (np.arange(1, best.packed.shape[1]) < n_fixed)
    ]
    own = _match([best], reference, eligible, n_fixed)
    stable = _lasting(own)
    stable[: n_fixed - 1] = True
    reference = own.membership[:, stable]
    if candidates is not None:
        found = _match(chains, candidates, eligible, n_fixed)
        reference = _with_others(found.membership[:, _lasting(found)], reference)
    features = _match(chains, reference, eligible, n_fixed)
    # A handful of rows can look alike by chance, so a small feature must be in nearly every draw.
    least = np.where(features.membership.sum(axis=0) < _FEW_HOLDERS, 0.95, 1e-9)
    features = features.select(np.flatnonzero(features.presence.mean(axis=0) >= least))
    share = features.membership.mean(axis=0)
    fixed = np.arange(len(share)) < n_fixed - 1
    flip = _wrong_way_round(features, chains) & (n_fixed == 1) & eligible.all()
    size = np.where(fixed, np.inf, np.abs(flip - share))
    return features.select(np.argsort(-size, kind="stable"), flip)


def _lasting(features: Features) -> Array:
    common = features.membership.sum(axis=0) > _LEAST_HOLDERS
    return (features.presence.mean(axis=0) >= 0.5) & common


def _with_others(first: Array, second: Array) -> Array:
    """The first memberships, and those of the second that are like none of them."""
    alike = np.abs(correlations(first, second)) > LEAST_CORRELATION
    return np.hstack([first, second[:, ~alike.any(axis=0)]])


def correlations(first: Array, second: Array) -> Array:
    """Between the features of two memberships of the same rows."""
    return _unit(first, centred=True).T @ _unit(second, centred=True)


def _unit(z: Array, centred: bool) -> Array:
    z = z - z.mean(axis=0) if centred else z
    return z / np.maximum(np.linalg.norm(z, axis=0), 1e-9)


def _match(chains: list[Draws], reference: Array, eligible: Array, n_fixed: int) -> Features:
    # A feature and its complement are equivalent if the bias is free, but not if it is frozen.
    centred = n_fixed == 1 and bool(eligible.all())
    shape = len(chains), len(chains[0]), reference.shape[1]
    features = Features(np.zeros_like(reference), np.zeros(shape, int), np.zeros(shape, bool))
    features.columns[..., : n_fixed - 1] = np.arange(1, n_fixed)
    target = _unit(reference[:, n_fixed - 1 :], centred)
    for c, d in np.ndindex(shape[:2]):
        z = chains[c].z(d, len(reference))
        correlation = target.T @ _unit(z[:, n_fixed:].astype(float), centred)
        ours, theirs = linear_sum_assignment(-np.abs(correlation))
        found = correlation[ours, theirs]
        features.columns[c, d, n_fixed - 1 + ours] = (n_fixed + theirs) * (
            np.abs(found) > LEAST_CORRELATION
        )
        features.flipped[c, d, n_fixed - 1 + ours] = found < 0
        present = features.columns[c, d] > 0
        features.membership[:, present] += features.aligned(z, c, d)[:, present]
    features.membership[:] /= np.maximum((features.columns > 0).sum(axis=(0, 1)), 1)
    return features


def _wrong_way_round(features: Features, chains: list[Draws]) -> Array:
    """Which features to complement, so that a minority of the rows holds each.

    A feature that about half of the rows hold is oriented so that its weights are positive.
    """
    share, n_rows = features.membership.mean(axis=0), len(features.membership)
    cubes = features.mean_weights(chains) ** 3
    direction = cubes.sum(axis=1) / np.abs(cubes).sum(axis=1)
    decided_by_weights = (np.abs(share - 0.5) < 1.5 / np.sqrt(n_rows)) & (np.abs(direction) > 0.9)
    return np.where(decided_by_weights, direction < 0, share > 0.5)
