"""Whether the chains agree."""

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats

from latentia.contracts import Array
from latentia.contracts.errors import listing
from latentia.features.chains import NOTABLE_SHARE, Draws
from latentia.features.result import FeatureFit

MOST_R_HAT = 1.1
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


def diagnose(chains: list[Draws]) -> pd.DataFrame:
    """Rank-normalised split R-hat and bulk effective sample size. A constant has converged."""
    rows = {}
    for name, values in traces(chains).items():
        r_hat, ess = (np.nan, np.nan) if np.ptp(values) else (1.0, float(values.size))
        if np.ptp(values) and values.shape[1] >= 8:
            halves = values[:, values.shape[1] % 2 :].reshape(2, -1)  # lets one chain be judged
            with np.errstate(all="ignore"):
                r_hat = float(array_stats.rhat(values if len(values) > 1 else halves))
                ess = float(array_stats.ess(values))
        rows[name] = values.mean(), values.std(), r_hat, ess
    return pd.DataFrame.from_dict(rows, "index", columns=["mean", "sd", "r_hat", "ess"])


def disagreement(fit: FeatureFit) -> list[str]:
    """A note, if the chains have not found the same answer."""
    r_hat, features, signs = diagnose(fit.chains)["r_hat"].copy(), fit.features, []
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
