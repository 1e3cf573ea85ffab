"""Predicted benefit for new patients, beside grf's causal forest and a lasso with interactions."""

import warnings
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import latentia as lt
import latentia_r
from latentia.contracts import Array
from latentia.simulate.trials import allocate, trial_columns
from validation import trial_cases as cases
from validation.checks import Sheet, seeds, timed

_PEERS = "forest", "lasso"
_METHODS = "latentia", *_PEERS, "constant"
_NEW, _HORIZON = 1000, 1000.0


@cache
def _r() -> dict[str, Any]:
    return latentia_r.evaluate(Path(__file__).with_suffix(".R").read_text("utf-8"))


def _has_peers(sheet: Sheet) -> bool:
    return sheet.has_r("grf and glmnet", packages=("grf", "glmnet"))


def _predictions(
    trial: pd.DataFrame, x: pd.DataFrame, new: pd.DataFrame, kind: str, seed: int
) -> dict[str, tuple[float, Array]]:
    """By method, the seconds taken to fit and predict, and the predictions."""
    warnings.simplefilter("ignore", lt.LatentiaWarning)
    roles: dict[str, Any] = {"event": "event", "horizon": _HORIZON} if kind == "survival" else {}
    roles |= cases.ROLES | {"model": cases.MODELS[kind]}
    seconds, found = timed(lambda: lt.find_biomarkers(trial.join(x), **roles))
    more, benefit = timed(lambda: found.predict(new)["estimate"].to_numpy())
    result = {"latentia": (seconds + more, benefit)}
    result["constant"] = 0.0, np.full(len(new), found.treatment_effect["absolute"])
    coded = pd.get_dummies(pd.concat([x, new]), drop_first=True).to_numpy(float)
    columns = trial["arm"] == "drug", trial["outcome"], trial.get("event", trial["outcome"])
    arguments = kind, coded[: len(x)], *(c.to_numpy(float) for c in columns), _HORIZON
    for peer in _PEERS:
        theirs = _r()["run"](peer, seed, *arguments, coded[len(x) :])
        result[peer] = theirs[0], theirs[1:]
    return result


def _graded_trial(n: int, seed: int) -> dict[Any, float]:
    rng = np.random.default_rng(seed)
    (x, factors), (new, hidden) = (cases.graded_markers(size, rng) for size in (n, _NEW))
    treated, truth = allocate(n, 2, rng), cases.graded_benefit(hidden)
    signal = factors[:, 0] + treated * cases.graded_benefit(factors)
    found = _predictions(
        trial_columns(treated, signal, "continuous", rng), x, new, "continuous", seed
    )
    found["floor"] = 0.0, cases.graded_benefit(cases.implied_factors(new))
    errors = {("error", name): np.mean((each[1] - truth) ** 2) for name, each in found.items()}
    return errors | {("seconds", name): each[0] for name, each in found.items()}


def graded(sheet: Sheet) -> None:
    """Root mean squared error for 1,000 new patients, in 40 trials at 2:1 with 60 markers. One
    graded module changes the benefit by 0.6 σ a deviation. The floor knows the true model. Each
    method has one thread, and latentia's time is that of its whole analysis."""
    if not _has_peers(sheet):
        return
    rows = []
    for n in (180, 500):
        results = cases.replicate(sheet, 40, partial(_graded_trial, n))
        results.columns = pd.MultiIndex.from_tuples(results.columns)
        error, seconds = results["error"].mean(), results["seconds"].median()
        rows.append([str(n), *(f"{error[name] ** 0.5:.3f}" for name in (*_METHODS, "floor"))])
    sheet.table(["Patients", *_METHODS, "floor"], rows)
    excess = error - error["floor"]
    for peer in _PEERS:
        what = f"500 patients: squared error above the floor, over the {peer}'s"
        sheet.check(what, excess["latentia"] / excess[peer], most=0.5)
    what = f"times as fast as the forest ({seconds['latentia']:.2f} s, {seconds['forest']:.2f} s)"
    sheet.check(what, seconds["forest"] / seconds["latentia"], least=5)


def _benchtm_trial(covariates: pd.DataFrame, scenario: dict, seed: int) -> dict[str, Any]:
    rng, given = np.random.default_rng([seed, scenario["index"]]), pd.Series(scenario)
    drawn = covariates.sample(500 + _NEW, random_state=rng).reset_index(drop=True)
    x, new = drawn[:500], drawn[500:]
    trial, truth = (
        cases.benchtm_trial(x, given, rng)[0],
        cases.benchtm_benefit(new, given, _HORIZON),
    )
    found = _predictions(trial, x, new, given.type, seed)
    return {"type": given.type} | {m: np.mean((found[m][1] - truth) ** 2) for m in _METHODS}


def benchtm(sheet: Sheet) -> None:
    """Root mean squared error over all 80 scenarios, each with 2 trials of 500 patients."""
    if not (sheet.has("data", "benchtm") and _has_peers(sheet)):
        return
    covariates, scenarios = cases.benchtm_tables(sheet.options.data)
    jobs = (
        delayed(_benchtm_trial)(covariates, scenario, seed)
        for scenario in scenarios.reset_index().to_dict("records")
        for seed in seeds(sheet, 2)
    )
    error = pd.DataFrame(Parallel(-1)(jobs)).groupby("type").mean() ** 0.5
    rows = [[str(kind), *(f"{value:.4f}" for value in row)] for kind, row in error.iterrows()]
    sheet.table(["Outcome", *_METHODS], rows)
    ratio = error["latentia"] / error[list(_PEERS)].min(axis=1)
    sheet.check("over the better peer's, averaged over the outcomes", ratio.mean(), most=1)
