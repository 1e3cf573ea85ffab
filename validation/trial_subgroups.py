"""The treatment effect in subgroups: those that a search found, and those named in advance."""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import latentia as lt
from latentia.api.biomarkers import MODELS
from latentia.contracts import Array
from latentia.contracts.registry import resolve
from latentia.simulate.trials import SimulatedTrial, allocate, trial_columns
from validation import trial_cases as cases
from validation.checks import Sheet

_LIMIT_ROWS = 40_000
_DESIGNS = {
    "180 patients, continuous, a weak module": (180, 60, 4, "continuous", 1.0),
    "400 patients, survival, a strong module": (400, 16, 2, "survival", 1.5),
}


def true_effect(truth: SimulatedTrial, rows: Array, kind: str, predictive: float) -> float:
    """The model's coefficient in a huge trial of patients who are like those in `rows`."""
    rng = np.random.default_rng(0)
    modules = np.resize(truth.modules[rows], (_LIMIT_ROWS, truth.modules.shape[1]))
    treated = allocate(_LIMIT_ROWS, 2, rng)
    signal = modules[:, 0] + treated * (0.3 + predictive * modules[:, 1])
    design = cases.design_of(trial_columns(treated, signal, kind, rng))
    return resolve("test", MODELS[kind]).effect(design.outcome, design.with_arm).estimate


def _found_errors(design: tuple, seed: int) -> dict[str, float]:
    warnings.simplefilter("ignore", lt.LatentiaWarning)
    n, markers, n_modules, kind, predictive = design
    truth = lt.simulate_trial(
        n, markers, n_modules=n_modules, outcome=kind, predictive=predictive, random_state=seed
    )
    event = {"event": "event"} if kind == "survival" else {}
    found = lt.find_biomarkers(truth.table, **cases.ROLES, **event, n_jobs=1, random_state=seed)
    if found.subgroups.empty:
        return {}
    # The side that seems to gain more, with signs turned so that a larger gain is positive.
    sign, linear = (-1, np.log) if event else (1, np.asarray)
    ends = found.subgroups[["uncorrected", "estimate", "ci_low", "ci_high"]][:2]
    ends = linear(ends.to_numpy(float))
    side = int(np.argmax(sign * ends[:, 0]))
    raw, corrected, low, high = ends[side]
    actual = true_effect(truth, found.fitted_.result.sides[side], kind, predictive)
    planted = sign * (0.3 + predictive)
    return {
        "uncorrected": sign * (raw - actual),
        "corrected": sign * (corrected - actual),
        "covers": float(low <= actual <= high),
        "planted": float(low <= planted <= high),
        "diluted": sign * (planted - actual),
    }


def found(sheet: Sheet) -> None:
    """The better side of the first split that `subgroups` reports, against the true effect among
    those patients. A positive bias overstates the gain, in σ or log hazard ratio. The planted
    effect is that of a patient who has the module, given their prognosis."""
    for name, design in _DESIGNS.items():
        results = cases.replicate(sheet, 400, partial(_found_errors, design)).dropna()
        for which in ("uncorrected", "corrected"):
            bias = results[which]
            sheet.show(f"{name}: bias, {which} ({cases.with_error(bias)})", bias.mean())
        covers = results["covers"].mean()
        sheet.check(f"{name}: 95% intervals cover ({len(results)} trials)", covers, least=0.9)
        sheet.show(f"{name}: the planted effect exceeds the true one by", results["diluted"].mean())
        sheet.show(f"{name}: intervals that hold the planted effect", results["planted"].mean())


def _prespecified_errors(gap: float, seed: int) -> dict[str, float]:
    rng, n = np.random.default_rng(seed), 400
    table = pd.DataFrame({"sex": rng.integers(2, size=n), "region": rng.integers(5, size=n)})
    treated = allocate(n, 1, rng)
    signal = treated * (0.3 + gap * (table["sex"].to_numpy() - 0.5))
    table = trial_columns(treated, signal, "continuous", rng).join(table)
    try:
        parts = lt.find_biomarkers(table, **cases.ROLES, subgroups=["sex", "region"]).prespecified
    except lt.InputError:  # arms so unlike by chance that the sexes look like cohorts
        return {"refused": 1}
    actual = 0.3 + np.array([-gap / 2, gap / 2, *[0] * 5])
    return {
        "refused": 0,
        "raw": np.mean((parts["estimate"] - actual) ** 2),
        "shrunken": np.mean((parts["shrunken"] - actual) ** 2),
        "raw intervals cover": np.mean((parts["ci_low"] < actual) & (actual < parts["ci_high"])),
        "shrunken intervals cover": np.mean(
            (parts["shrunken_low"] < actual) & (actual < parts["shrunken_high"])
        ),
        "region's interaction p is under 0.05": float(parts["interaction_p"].iloc[-1] < 0.05),
    }


def prespecified(sheet: Sheet) -> None:
    """400 patients, split by sex and by five regions. Only sex may change the effect."""
    for gap in (0.0, 0.6):
        results, name = cases.replicate(sheet, 500, partial(_prespecified_errors, gap)), f"{gap} σ"
        ratio = results.pop("shrunken").mean() / results.pop("raw").mean()
        sheet.check(f"Sexes {name} apart: squared error, shrunken over raw", ratio, most=1)
        for what, values in results.items():
            sheet.show(f"Sexes {name} apart: {what}", values.mean())
