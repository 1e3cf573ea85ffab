"""Whether the chains agree."""

import numpy as np

from latentia.contracts import Array
from latentia.contracts.errors import listing
from latentia.glfm.chains import NOTABLE_SHARE, Draws
from latentia.glfm.result import FeatureFit
from latentia.sampling.convergence import MOST_R_HAT, diagnose

_NEGLIGIBLE = {
    "n_features": 0.5,
    "alpha": 0.5,
    "membership_variance": 0.03,
    "variance_explained": 0.03,
}
"""Differences between chains that no conclusion would turn on."""


def traces(chains: list[Draws]) -> dict[str, Array]:
    """(chains, draws) of each quantity that ignores the features' labels."""
    return {name: np.stack([chain.traces[name] for chain in chains]) for name in chains[0].traces}


def disagreement(fit: FeatureFit) -> list[str]:
    """A note, if the chains have not found the same answer."""
    r_hat, features, signs = diagnose(traces(fit.chains))["r_hat"].copy(), fit.features, []
    for name, values in traces(fit.chains).items():
        halves = [half.mean(axis=1) for half in np.array_split(values, 2, axis=1) if half.size]
        if np.ptp(halves) <= _NEGLIGIBLE[name]:
            r_hat[name] = 1
    if r_hat.max() > MOST_R_HAT:
        signs.append(f"R-hat is {r_hat.max():.3g} for {r_hat.idxmax()}")
    notable = features.membership.mean(axis=0) > NOTABLE_SHARE
    if (lost := notable & (features.presence.min(axis=0) < 0.25)).any():
        signs.append(f"not every chain found {listing(fit.names[lost])}")
    if not signs:
        return []
    return [
        f"The chains disagree: {' and '.join(signs)}. Treat single features as one description "
        "among several, or raise n_sweeps. Predictions average over all chains."
    ]
