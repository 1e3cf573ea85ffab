"""Whether the intervals of patients and of the rule cover, and `benefit_check` holds its level."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import latentia as lt
from latentia.contracts import Array
from latentia.simulate.trials import allocate, trial_columns
from validation import trial_cases as cases
from validation.checks import Sheet

_NEW, _HORIZON, _CLUSTERS = 2000, 12.0, 30
MEANS: dict[str, Callable[[Array], Array]] = {
    "continuous": lambda signal: signal,
    "binary": lambda signal: expit(signal - 1),
    "count": lambda signal: 2 * np.exp(signal),
    "ordinal": lambda signal: 1 + sum(expit(signal - cut) for cut in (-1, 0.3, 1.2, 2.5)),
    "survival": lambda signal: np.exp(-_HORIZON / (12 * np.exp(signal))),
}
"""Of the outcomes that `trial_columns` draws."""
_MODIFIERS: dict[str, Callable[[pd.DataFrame], Any]] = {
    "none": lambda x: 0.6 + 0 * x["m1"],
    "a weak marker": lambda x: 0.3 + 0.3 * x["m21"],
    "a module": lambda x: cases.graded_benefit(cases.implied_factors(x)),
    "a threshold": lambda x: 1.2 * (x["m21"] > 0.5),
    "two markers": lambda x: 1.5 * (x["m21"] > -0.3) * (x["m22"] < 0.5) - 0.3,
}
_SCENARIOS = [
    *((kind, "none", 300, "") for kind in MEANS),
    ("continuous", "none", 450, "clusters"),
    ("continuous", "a weak marker", 300, ""),
    ("continuous", "a module", 180, ""),
    ("continuous", "a threshold", 300, ""),
    ("continuous", "two markers", 300, "gaps"),
    ("binary", "a module", 500, ""),
    ("binary", "two markers", 500, ""),
    ("count", "a threshold", 300, ""),
    ("ordinal", "two markers", 500, ""),
    ("survival", "a module", 300, ""),
]


def _signals(x: pd.DataFrame, modifier: str) -> Array:
    """Under control and under treatment, with strong prognosis."""
    control = 1.2 * cases.implied_factors(x)[:, 0] + 0.5 * (x["m23"] > 0).to_numpy()
    return np.array([control, control + np.asarray(_MODIFIERS[modifier](x))])


def _one_trial(kind: str, modifier: str, n: int, twist: str, seed: int) -> dict[str, float]:
    warnings.simplefilter("ignore", lt.LatentiaWarning)
    rng = np.random.default_rng(seed)
    x, new = (cases.graded_markers(size, rng)[0].iloc[:, :30] for size in (n, _NEW))
    roles: dict[str, Any] = {"event": "event", "horizon": _HORIZON} if kind == "survival" else {}
    treated, noise, site = allocate(n, 2, rng), 0, np.arange(n) % _CLUSTERS
    if twist == "clusters":
        treated, noise = allocate(_CLUSTERS, 1, rng)[site], rng.normal(0, 0.5, _CLUSTERS)[site]
        x["m24"] = rng.standard_normal(_CLUSTERS)[site]
        x, roles = x.assign(site=site), {"cluster": "site"}
    signal = _signals(x, modifier)[treated.astype(int), np.arange(n)] + noise
    trial = trial_columns(treated, signal, kind, rng)
    own_truth, truth = (np.diff(MEANS[kind](_signals(t, modifier)), axis=0)[0] for t in (x, new))
    if twist == "gaps":
        x = x.mask(rng.random(x.shape) < 0.1)
    found = lt.find_biomarkers(trial.join(x), **cases.ROLES, **roles, model=cases.MODELS[kind])

    favoured, first = found.apply_rule(new).to_numpy(bool), found.rule.iloc[0]
    covers = first["absolute_low"] <= truth[favoured].mean() <= first["absolute_high"]
    return {
        "patients": _covered(found.benefit, own_truth),
        "new patients": _covered(found.predict(new), truth),
        "rule": covers,
        "rule, when there is one": covers if len(found.rule) > 1 else np.nan,
        "has a rule": len(found.rule) > 1,
        "check": found.benefit_check["p_value"] <= 0.05,
    }


def _covered(benefit: pd.DataFrame, truth: Array) -> float:
    return float(((benefit["ci_low"] <= truth) & (truth <= benefit["ci_high"])).mean())


def coverage(sheet: Sheet) -> None:
    """200 trials a scenario, at 2:1 with 30 markers and strong prognosis. With no modifier, the
    relative effect is constant. The rule's truth is the mean benefit of new patients in its first
    group. The last column is how often `benefit_check` finds a modified effect."""
    rows, results = [], {}
    for kind, modifier, n, twist in _SCENARIOS:
        name = ", ".join(filter(None, [kind, modifier, twist, str(n)]))
        one = partial(_one_trial, kind, modifier, n, twist)
        results[name] = cases.replicate(sheet, 200, one).astype(float)
        rows.append([name, *(f"{value:.1%}" for value in results[name].mean())])
    every = pd.concat(results)
    sheet.table(["Outcome, modifier, patients", *every.columns], rows)
    means = every.groupby(level=0).mean()
    lowest = means[["patients", "new patients"]].min(axis=None)
    sheet.check("patients' intervals cover, in the worst scenario", lowest, least=0.9)
    sheet.check("the rule's interval covers, over all", every["rule"].mean(), least=0.93)
    sheet.check("and in the worst scenario", means["rule"].min(), least=0.93)
    null = means.index.str.contains("none")
    sheet.check("`benefit_check` with no modifier, at worst", means["check"][null].max(), most=0.05)
