"""Questions about a fit that are asked or answered with the names of columns and features."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
from latentia.glfm.case_control import seen_in_controls
from latentia.glfm.chains import NOTABLE_SHARE, traces
from latentia.glfm.predict.predictive import given_pattern
from latentia.glfm.result import FeatureFit, TrialFit
from latentia.sampling.convergence import MOST_R_HAT, diagnose

_NEGLIGIBLE = {
    "n_features": 0.5,
    "alpha": 0.5,
    "membership_variance": 0.03,
    "variance_explained": 0.03,
}
"""Chains that differ by less than this agree for all practical purposes, whatever R-hat says."""


def read_pattern(fit: FeatureFit, pattern: Any) -> Array:
    """From "0110", a 0 or 1 for each feature, or the names of the features that are on."""
    items = [pattern] if isinstance(pattern, str) and pattern in fit.names else list(pattern)
    if set(items) <= set(fit.names):
        return np.asarray(fit.names.isin(items))
    if len(items) != len(fit.names) or not set(items) <= {0, 1, "0", "1"}:
        raise InputError(
            f"A pattern is a 0 or 1 for each of the {len(fit.names)} features, or a list of the "
            f"features that are on, not {pattern!r}."
        )
    return np.array([int(item) for item in items], dtype=bool)


def predictive(
    fit: FeatureFit, name: Any, held: Array, values: Any, rng: np.random.Generator
) -> pd.Series:
    """A column's distribution under a pattern, at `values` or else over its whole range."""
    column = fit.schema.column(name)
    distribution = given_pattern(fit.posterior, fit.schema.blocks, fit.schema.find(name), held)
    if values is not None:
        index = pd.Index(values)
        codes = column.code(pd.Series(index, name=name))
    elif column.levels is not None:
        index, codes = column.levels, np.arange(len(column.levels), dtype=float)
    else:
        codes = distribution.grid(rng)
        index = pd.Index(codes)
    kind = "probability" if column.likelihood.discrete else "density"
    return pd.Series(distribution.at(codes), index.rename(name), name=kind)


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


def doubtful_kinds(trial: TrialFit) -> list[str]:
    """A note, if a treatment feature may be a global one."""
    fit = trial.fit
    seen = seen_in_controls(fit.posterior, fit.rows(), trial.treated, len(trial.controls.names))
    if not len(seen):
        return []
    return [
        f"The controls also show signs of {listing(fit.names[seen])}. Do not read that as an "
        "effect of treatment: the control arm may be too small to reveal a global feature."
    ]
