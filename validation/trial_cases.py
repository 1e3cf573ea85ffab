"""Trials with a known truth, and a quick way to analyse many outcomes on one set of markers."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit, ndtr

import latentia as lt
from latentia.api.biomarkers import MODELS
from latentia.contracts import Array, Outcome
from latentia.contracts.registry import resolve
from latentia.numerics.multiplicity import benjamini_hochberg
from latentia.trials.design import TrialDesign
from latentia.trials.markers import code_markers
from latentia.trials.search import Baseline, Search
from validation.checks import Sheet, seeds

FDR = 0.05
ROLES = {"arm": "arm", "control": "placebo", "outcome": "outcome"}
"""Of a simulated trial's columns."""


class Markers:
    """The steps of `find_biomarkers`, with its outcome-blind features learned only once."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.baseline = Baseline.learn(code_markers(table, {})[0], len(table))
        self.markers = self.baseline.markers
        self.names = pd.Index([marker.name for marker in self.markers])

    def search(self, trial: pd.DataFrame, kind: str) -> Search:
        return Search(resolve("test", MODELS[kind]), design_of(trial), self.baseline, [])

    def calls(self, trial: pd.DataFrame, kind: str, *routes: str) -> list[pd.Index]:
        """The markers selected by each of: prognostic, predictive, adjusted and plain.

        The last two are per-marker interaction tests under Benjamini–Hochberg, with the same test.
        """
        search, q = self.search(trial, kind), {}
        if "prognostic" in routes:
            q["prognostic"] = search.prognostic().markers["q_value"]
        if "predictive" in routes:
            tests = search.predictive(estimates=False).markers
            q["predictive"] = tests["q_value"]
            q["adjusted"] = benjamini_hochberg(tests["p_value"].to_numpy())
        if "plain" in routes:
            plain = replace(search.interaction_tests, shared=search.design.with_arm)
            q["plain"] = benjamini_hochberg(plain.p_values(self.markers))
        return [self.names[np.asarray(q[route] <= FDR)] for route in routes]


def design_of(trial: pd.DataFrame) -> TrialDesign:
    """Of a simulated trial's columns, without strata or covariates."""
    arm = (trial["arm"] == "drug").to_numpy(int)
    censored = np.asarray(trial.get("event", 1 + arm) == 0)
    cluster = trial["cluster"].to_numpy() if "cluster" in trial else None
    outcome = Outcome(trial["outcome"].to_numpy(float), censored, arm, 0 * arm, cluster)
    return TrialDesign.of(outcome, np.empty((len(arm), 0)))


def replicate(sheet: Sheet, trials: int, one: Callable[[int], dict[Any, float]]) -> pd.DataFrame:
    """A row for each trial, on every core."""
    return pd.DataFrame(Parallel(-1)(map(delayed(one), seeds(sheet, trials))))


def with_error(values: pd.Series) -> str:
    return f"± {values.sem():.3f}"


def check_rate(sheet: Sheet, what: str, values: pd.Series) -> None:
    """At most the nominal rate, within three Monte Carlo errors, as there are many scenarios."""
    allowed = FDR + 3 * np.sqrt(FDR * (1 - FDR) / len(values))
    sheet.check(f"{what} ({with_error(values)})", values.mean(), most=allowed)


def graded_markers(n: int, rng: np.random.Generator) -> tuple[pd.DataFrame, Array]:
    """60 markers with unit noise, and the four factors on which five each load by 0.75."""
    factors, x = rng.standard_normal((n, 4)), rng.standard_normal((n, 60))
    x[:, :20] += 0.75 * factors.repeat(5, axis=1)
    return pd.DataFrame(x, columns=[f"m{j + 1}" for j in range(60)]), factors


def implied_factors(x: pd.DataFrame) -> Array:
    """Their means, given those markers."""
    totals = x.iloc[:, :20].to_numpy().reshape(-1, 4, 5).sum(axis=2)
    return totals * 0.75 / (1 + 5 * 0.75**2)


def graded_benefit(factors: Array) -> Array:
    return 0.3 + 0.6 * factors[:, 1]


def awkward_markers(n: int, rng: np.random.Generator) -> pd.DataFrame:
    """The module markers, made skewed, rare, tied or categorical, with 15% missing."""
    table = lt.simulate_trial(n, random_state=rng).table.filter(regex="^m")
    forms = (
        lambda x: np.exp(1.5 * x),
        lambda x: x > x.quantile(0.93),
        lambda x: np.floor(np.exp(x) / 2),
        lambda x: pd.cut(x, [-9, -1.8, 0, 1, 2, 9], labels=list("abcde"), ordered=False),
        lambda x: x > x.quantile(0.8),
    )
    table = pd.DataFrame({name: forms[j % 5](table[name]) for j, name in enumerate(table)})
    return table.mask(rng.random(table.shape) < 0.15)


_BENCHTM: dict[str, tuple[Callable[[Any], Array], Callable[[Any], Array], list[str]]] = {
    "pnorm(20*(X11-0.5))": (
        lambda x: 0.5 * (x.X1 == "Y") + x.X11,
        lambda x: ndtr(20 * (x.X11 - 0.5)),
        ["X11"],
    ),
    "X14": (lambda x: x.X14 - (x.X8 == "N"), lambda x: x.X14, ["X14"]),
    "(X14 > 0.25) & (X1 == 'N')": (
        lambda x: (x.X1 == "N") - 0.5 * x.X17,
        lambda x: (x.X14 > 0.25) & (x.X1 == "N"),
        ["X14", "X1"],
    ),
    "(X14 > 0.3)|(X4 == 'Y')": (
        lambda x: x.X11 - x.X14,
        lambda x: (x.X14 > 0.3) | (x.X4 == "Y"),
        ["X14", "X4"],
    ),
}
"""By its predictive term: the prognostic term before scaling, that term, and its variables."""


def benchtm_tables(folder: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    return lt.read_table(folder / "benchtm_covariates.csv"), lt.read_table(
        folder / "benchtm_scenarios.csv"
    )


def _benchtm_signal(x: pd.DataFrame, scenario: Any, treated: Any) -> Array:
    prognostic, predictive, _ = _BENCHTM[scenario.pred]
    eta = float(scenario.prog.split("*")[0]) * prognostic(x)
    return (eta + treated * (scenario.b0 + scenario.b1 * predictive(x))).to_numpy(float)


def benchtm_benefit(x: pd.DataFrame, scenario: Any, horizon: float) -> Array:
    eta = np.array([_benchtm_signal(x, scenario, arm) for arm in (0, 1)])
    survival = np.exp(-0.0002 * horizon * np.exp(eta))
    means = {"continuous": eta, "binary": expit(eta), "count": np.exp(eta), "survival": survival}
    return np.diff(means[scenario.type], axis=0)[0]


def benchtm_trial(
    x: pd.DataFrame, scenario: Any, rng: np.random.Generator
) -> tuple[pd.DataFrame, list[str]]:
    """Arm and outcome for these covariates, and the predictive variables."""
    n, treated, causes = len(x), rng.permutation(len(x)) % 2, _BENCHTM[scenario.pred][2]
    eta = _benchtm_signal(x, scenario, treated)
    table = pd.DataFrame({"arm": np.where(treated, "drug", "placebo")})
    if scenario.type == "survival":
        time = rng.exponential(np.exp(-eta) / 0.0002)
        limit = np.where(
            rng.random(n) < 0.05, rng.uniform(0, 1000, n), 1000 + 1000 * rng.beta(1, 1.5, n)
        )
        return table.assign(outcome=np.minimum(time, limit), event=time < limit), causes
    outcomes = {
        "continuous": eta + rng.standard_normal(n),
        "binary": rng.random(n) < expit(eta),
        "count": rng.poisson(rng.gamma(4.8, np.exp(eta) / 4.8)),
    }
    return table.assign(outcome=outcomes[scenario.type]), causes


MORE_REAL: dict[str, dict[str, Any]] = {
    "sepsis": {"arm": "THERAPY", "control": 0, "outcome": "survival", "higher_is_better": False},
    "actg175": {
        "arm": "arms",
        "control": 0,
        "treated": [1, 2, 3],
        "outcome": "days",
        "event": "cens",
        "event_value": 1,
        "exclude": ["pidnum", "offtrt", "cd420", "cd496", "r", "cd820", "treat"],
    },
}
"""In the folder `trials`."""
REAL: dict[str, dict[str, Any]] = {
    "prostate": {"control": "control", "outcome": "months", "exclude": ["id", "dose", "cause"]},
    "colon": {
        "control": "observation",
        "treated": "levamisole+5FU",
        "outcome": "days",
        "exclude": ["id", "recurrence_days", "recurred"],
    },
}
