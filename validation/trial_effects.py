"""Whether the intervals in `effects` cover the truth, on trials that break the working models."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from latentia.api.biomarkers import MODELS
from latentia.contracts import Array, Outcome
from latentia.contracts.registry import resolve
from latentia.trials.design import TrialDesign
from latentia.trials.effects import EffectEstimator
from validation import trial_cases as cases
from validation.checks import Sheet

HORIZON = 1.0
_LIMIT_PATIENTS = 400_000

Signal = Callable[[Any, Array], Array]
"""From the patients and their arms."""


def _strong(p: Any, arm: Array) -> Array:
    return 1.5 * p.x + 0.7 * arm


def _wrong(p: Any, arm: Array) -> Array:
    """Curved, with an effect that depends on the covariate. Both are left out of the model."""
    return 0.8 * np.abs(p.x) + np.sin(2 * p.x) + arm * (0.5 + 0.6 * p.x) - 0.6


def _cohorts(p: Any, arm: Array) -> Array:
    """The later cohort is healthier, and gains more."""
    return 0.5 * p.x + p.cohort + arm * (0.2 + 0.7 * p.cohort) - 0.6


def _grouped(p: Any, arm: Array) -> Array:
    return 0.5 * p.x + p.shared + 0.5 * arm


def _crossing(p: Any, arm: Array) -> Array:
    return 0.3 * p.x


@dataclass(frozen=True)
class Scenario:
    kind: str
    signal: Signal
    roles: dict[str, Any] = field(default_factory=dict)
    n: int = 300
    """Patients, or clusters if `size` is given."""
    size: tuple[int, int] = (1, 1)
    """The fewest and most rows of a cluster."""
    shared: float = 0.0
    """The deviation of what a cluster's rows share."""
    shares: tuple[float, float] = (0.5, 0.5)
    """Treated, in each of two cohorts."""

    def patients(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        """Arms are dealt out in exact shares within each cohort."""
        cohort, arm = (rng.random(n) < 0.5) * 1, np.zeros(n, dtype=int)
        blocks = cohort if self.shares[0] != self.shares[1] else 0 * cohort
        for block, share in enumerate(self.shares):
            count = (blocks == block).sum()
            arm[blocks == block] = rng.permutation(count) < round(share * count)
        units = {"cohort": cohort, "arm": arm, "shared": rng.normal(0, self.shared, n)}
        cluster = np.repeat(range(n), rng.integers(*self.size, n, endpoint=True))
        table = pd.DataFrame(units).iloc[cluster].reset_index(drop=True)
        table["x"], table["years"] = rng.normal(size=len(table)), rng.uniform(0.3, 2, len(table))
        return table.assign(cluster=cluster)

    def outcomes(self, p: pd.DataFrame, arm: Array, rng: np.random.Generator) -> Array:
        """Before any censoring."""
        signal, n = np.asarray(self.signal(p, arm)), len(p)
        match self.kind:
            case "continuous":
                return signal + rng.standard_t(5, n) * (1.5 - 0.5 * arm)
            case "binary":
                return (rng.random(n) < expit(signal - 0.5)) * 1
            case "count":
                return rng.poisson(p.years * 2 * np.exp(signal / 2) * rng.lognormal(-0.18, 0.6, n))
            case "ordinal":
                return np.digitize(signal + 1.6 * rng.standard_normal(n), [-1, 0, 1, 2.5]) + 1
        shape = np.where(arm, 1.8, 0.7) if self.signal is _crossing else 1.0
        return 1.3 * (rng.exponential(size=n) * np.exp(signal)) ** (1 / shape)

    def trial(self, n: int, rng: np.random.Generator) -> pd.DataFrame:
        p = self.patients(n, rng)
        p["outcome"] = self.outcomes(p, p["arm"].to_numpy(), rng)
        if self.kind == "survival":
            # Under unequal allocation the later cohort is also followed for less time.
            longest = 5 - 2 * p["cohort"] * (self.shares[0] != self.shares[1])
            limit = rng.uniform(0.3, longest, len(p))
            p["outcome"], p["event"] = np.minimum(p["outcome"], limit), p["outcome"] < limit
        return p

    def estimator(self, trial: pd.DataFrame) -> EffectEstimator:
        """What `find_biomarkers` computes `effects` with, given `roles`, from arrays."""
        own = {role: trial[name].to_numpy() for role, name in self.roles.items()}
        outcome = Outcome(
            trial["outcome"].to_numpy(float),
            ~np.asarray(trial.get("event", np.ones(len(trial), dtype=bool))),
            trial["arm"].to_numpy(),
            own.get("strata", np.zeros(len(trial), dtype=int)),
            own.get("cluster"),
            trial["years"].to_numpy() if self.kind == "count" else None,
        )
        covariates = own["adjust"][:, None] if "adjust" in own else np.empty((len(trial), 0))
        model, horizon = resolve("test", MODELS[self.kind]), HORIZON if "event" in trial else None
        return EffectEstimator(model, TrialDesign.of(outcome, covariates), horizon, outcome.arm)

    def truth(self, rng: np.random.Generator) -> dict[str, float]:
        """Marginal effects come from both potential outcomes of many patients. The model's own
        ratio is its limit in one huge trial. Ratios are logarithms."""
        n = int(_LIMIT_PATIENTS / np.mean(self.size) ** 0.5)
        p, seed = self.patients(n * 3, rng), rng.integers(2**31)
        both = [self.outcomes(p, np.full(len(p), a), np.random.default_rng(seed)) for a in (0, 1)]
        means = np.mean(both, axis=1) / (p["years"].mean() if self.kind == "count" else 1)
        found = dict.fromkeys(("mean difference", "risk difference", "rate difference"), means)
        found |= dict.fromkeys(("risk ratio", "marginal rate ratio"), np.log(np.abs(means)))
        found["marginal odds ratio"] = logit(means)
        found["survival difference"] = np.mean(np.greater(both, HORIZON), axis=1)
        found["restricted mean difference"] = np.mean(np.minimum(both, HORIZON), axis=1)
        truth = {scale: values[1] - values[0] for scale, values in found.items()}
        if self.kind != "continuous":
            huge = self.estimator(self.trial(n, rng))
            truth[huge.model.scale] = huge.model.effect(huge.design.outcome, huge.design.with_arm)[
                0
            ]
        return truth


_STRONG = Scenario("binary", _strong, {"adjust": "x"})
_WRONG = Scenario("binary", _wrong, {"adjust": "x"}, shares=(2 / 3, 2 / 3))
_COHORTS = Scenario("binary", _cohorts, {"strata": "cohort"}, n=400, shares=(0.5, 0.8))
_GROUPED = {"cluster": "cluster", "adjust": "x"}
_SITES = Scenario("binary", _grouped, _GROUPED, n=24, size=(10, 40), shared=0.4)
_VISITS = Scenario("binary", _grouped, {"cluster": "cluster"}, n=100, size=(2, 6), shared=1.0)
_DESIGNS = {
    "strong prognosis": _STRONG,
    "a wrong model, 2:1": _WRONG,
    "strata at 1:1 and 4:1": _COHORTS,
    "24 clusters": _SITES,
    "repeated visits": _VISITS,
}
SCENARIOS = {
    f"{kind}, {name}": replace(design, kind=kind)
    for kind in MODELS
    for name, design in _DESIGNS.items()
} | {
    "survival, crossing hazards": Scenario("survival", _crossing),
    "survival, crossing hazards, adjusted, 2:1": replace(_WRONG, kind="survival", signal=_crossing),
}


def errors(scenario: Scenario, truth: dict[str, float], seed: int) -> dict[Any, float]:
    """For each scale: the estimate's error, its standard error, and whether the interval covers."""
    trial, found = scenario.trial(scenario.n, np.random.default_rng(seed)), {}
    for effect in scenario.estimator(trial).within().every:
        actual = truth[effect.scale]
        _, low, high = np.log(effect.ends()) if effect.ratio else effect.ends()
        found[effect.scale, "error"] = effect.coefficient - actual
        found[effect.scale, "standard error"] = effect.error
        found[effect.scale, "covers"] = float(low <= actual <= high)
    return found


def coverage(sheet: Sheet) -> None:
    """Coverage of 95% intervals, and bias in standard errors, over 4,000 trials a scenario. Each
    has 300 patients, 400 in two cohorts, 24 clusters of 10 to 40, or 100 patients with 2 to 6
    visits. Ratios are judged as logarithms."""
    rows = []
    for name, scenario in SCENARIOS.items():
        truth = scenario.truth(np.random.default_rng(sheet.options.seed))
        results = cases.replicate(sheet, 4000, partial(errors, scenario, truth))
        for scale in dict.fromkeys(scale for scale, _ in results):
            bias = results[scale, "error"].mean() / results[scale, "standard error"].mean()
            rows.append((name, scale, results[scale, "covers"].mean(), bias))
    cells = [[name, scale, f"{covers:.1%}", f"{bias:+.3f}"] for name, scale, covers, bias in rows]
    sheet.table(["Scenario", "Scale", "Coverage", "Bias"], cells)
    for name, scale, covers, bias in rows:
        sheet.check(f"{name}: {scale} covers", covers, least=0.935, most=0.97)
        sheet.check(f"{name}: {scale}, size of bias", abs(bias), most=0.1)
