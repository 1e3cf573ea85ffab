"""Simulated randomised trials with known prognostic and predictive markers."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from latentia.contracts import Array, InputError, OutcomeKind

_PREVALENCE, _SHIFT = 0.4, 1.5
_CUTS, _LEVELS = [-np.inf, -1, 0.3, 1.2, 2.5, np.inf], [1, 2, 3, 4, 5]


@dataclass(frozen=True)
class SimulatedTrial:
    table: pd.DataFrame
    """The columns "arm" ("placebo" or "drug"), "outcome", for survival "event", and the markers."""
    prognostic: list[str]
    predictive: list[str]
    modules: Array
    """Patients × modules."""


def simulate_trial(
    n_patients: int = 180,
    n_markers: int = 60,
    *,
    outcome: OutcomeKind = "continuous",
    effect: float = 0.3,
    prognostic: float = 1.0,
    predictive: float = 1.5,
    n_modules: int = 4,
    module_size: int = 5,
    allocation: float = 2.0,
    missing: float = 0.0,
    random_state: int | np.random.Generator | None = None,
) -> SimulatedTrial:
    """Each module is on in 40% of patients, and raises its own markers by 1.5 deviations.

    The first module adds `prognostic` to the outcome in both arms. Treatment adds `effect`, and
    `predictive` more where the second is on. These are in deviations of the noise, log odds, log
    rates, or minus log hazards. `allocation` is treated patients for each control.
    """
    if n_modules < 2 or n_modules * module_size > n_markers:
        raise InputError("There must be at least two modules, and enough markers for all of them.")
    rng = np.random.default_rng(random_state)
    modules = (rng.random((n_patients, n_modules)) < _PREVALENCE).astype(int)
    values = rng.standard_normal((n_patients, n_markers))
    values[:, : n_modules * module_size] += _SHIFT * modules.repeat(module_size, axis=1)
    markers = pd.DataFrame(values, columns=[f"m{j + 1}" for j in range(n_markers)])
    treated = allocate(n_patients, allocation, rng)
    signal = prognostic * modules[:, 0] + treated * (effect + predictive * modules[:, 1])
    table = trial_columns(treated, signal, outcome, rng).join(
        markers.mask(rng.random(values.shape) < missing)
    )
    first, second = (list(markers.columns[k * module_size :][:module_size]) for k in (0, 1))
    return SimulatedTrial(table, first * bool(prognostic), second * bool(predictive), modules)


def allocate(n_patients: int, allocation: float, rng: np.random.Generator) -> Array:
    return rng.permutation(n_patients) >= round(n_patients / (1 + allocation))


def trial_columns(
    treated: Array, signal: Array, kind: OutcomeKind, rng: np.random.Generator
) -> pd.DataFrame:
    """The arm, and an outcome whose linear predictor is `signal`."""
    table, n = pd.DataFrame({"arm": np.where(treated, "drug", "placebo")}), len(signal)
    match kind:
        case "continuous":
            return table.assign(outcome=signal + rng.standard_normal(n))
        case "binary":
            return table.assign(outcome=(rng.random(n) < expit(signal - 1)).astype(int))
        case "count":
            return table.assign(outcome=rng.poisson(rng.gamma(3, np.exp(signal) / 1.5)))
        case "ordinal":
            return table.assign(
                outcome=pd.cut(signal + rng.logistic(size=n), _CUTS, labels=_LEVELS)
            )
        case "survival":
            time, limit = rng.exponential(12 * np.exp(signal)), rng.uniform(12, 72, n)
            return table.assign(outcome=np.minimum(time, limit).round(1), event=(time < limit) * 1)
    raise InputError(
        f"outcome must be continuous, binary, count, ordinal or survival, not {kind!r}."
    )
