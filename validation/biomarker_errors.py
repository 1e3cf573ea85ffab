"""How often `find_biomarkers` and `compare`, with default settings, make a false call."""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import latentia as lt
from latentia.api.biomarkers import MODELS
from latentia.simulate.trials import allocate, trial_columns
from validation import trial_cases as cases
from validation.checks import Sheet


def _null_trials(n: int, awkward: bool, seed: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    table = (
        cases.awkward_markers(n, rng)
        if awkward
        else lt.simulate_trial(n, random_state=rng).table.iloc[:, 2:]
    )
    markers, found = cases.Markers(table, seed), {}
    x, other = (markers.markers[j].design[:, 0] for j in (0, 25))
    for kind in MODELS:
        for name, allocation, benefit, prognosis in (
            ("noise, 2:1", 2, 0, 0 * x),
            ("constant benefit, 1:1", 1, 0.7, 0 * x),
            ("strong prognosis, 2:1", 2, 0.7, 0.8 * x + 0.6 * other),
            ("non-linear prognosis, 2:1", 2, 0.7, 0.5 * x**2 + (other > 0.5) - 0.8),
        ):
            treated = allocate(n, allocation, rng)
            trial = trial_columns(treated, prognosis + benefit * treated, kind, rng)
            routes = ("predictive", "prognostic") if name.startswith("noise") else ("predictive",)
            for route, called in zip(routes, markers.calls(trial, kind, *routes), strict=True):
                found[f"{kind}, {name}: {route}"] = len(called) > 0
    treated = allocate(n, 2, rng)
    for name, kind, outcome in (
        ("control deviation doubled", "continuous", rng.standard_normal(n) * (2 - treated)),
        ("treated deviation doubled", "continuous", rng.standard_normal(n) * (1 + treated)),
        ("skewed noise", "continuous", np.exp(rng.standard_normal(n))),
        ("10% events", "binary", rng.random(n) < 0.1),
    ):
        trial = pd.DataFrame({"arm": np.where(treated, "drug", "placebo"), "outcome": outcome})
        routes = ("predictive", "prognostic")
        for route, called in zip(routes, markers.calls(trial, kind, *routes), strict=True):
            found[f"{name}, 2:1: {route}"] = len(called) > 0
    return found


def _show_nulls(sheet: Sheet, results: pd.DataFrame) -> None:
    for name, values in results.astype(float).items():
        cases.check_rate(sheet, str(name), values)
    sheet.check("mean over these scenarios", results.mean(axis=None), most=cases.FDR)


def normal_markers(sheet: Sheet) -> None:
    """Null trials with any call: 180 patients, 60 markers in and outside modules."""
    _show_nulls(sheet, cases.replicate(sheet, 200, partial(_null_trials, 180, False)))


def awkward_markers(sheet: Sheet) -> None:
    """The same, with skewed, rare, categorical and missing markers."""
    _show_nulls(sheet, cases.replicate(sheet, 200, partial(_null_trials, 180, True)))


def larger_trials(sheet: Sheet) -> None:
    """The same awkward markers, with 600 patients."""
    _show_nulls(sheet, cases.replicate(sheet, 200, partial(_null_trials, 600, True)))


def shuffled_arms(sheet: Sheet) -> None:
    """Real trials whose arms are dealt again at random."""
    if not sheet.has("data", "prostate and colon"):
        return
    for name, roles in cases.REAL.items():
        table = lt.read_table(sheet.options.data / f"{name}.csv")
        markers = cases.Markers(
            table.drop(columns=["arm", "died", roles["outcome"], *roles["exclude"]]), 0
        )
        outcome = pd.DataFrame({"outcome": table[roles["outcome"]], "event": table["died"]})

        def one(
            seed: int, markers: cases.Markers = markers, outcome: pd.DataFrame = outcome
        ) -> dict:
            arm = np.where(
                allocate(len(outcome), 1, np.random.default_rng(seed)), "drug", "placebo"
            )
            return {
                "any": len(markers.calls(outcome.assign(arm=arm), "survival", "predictive")[0]) > 0
            }

        cases.check_rate(sheet, name, cases.replicate(sheet, 1000, one)["any"].astype(float))


def _noise_flags(seed: int) -> dict[str, float]:
    warnings.simplefilter("ignore", lt.LatentiaWarning)
    table = lt.simulate_trial(180, 40, module_size=8, n_modules=3, random_state=seed).table
    noise = table.columns[2 + 24 :]
    table[noise[::2]] = table[noise[::2]] > 0.5
    model = lt.CIBP(n_sweeps=200, n_chains=2, n_jobs=1, random_state=seed)
    model.fit(table, arm="arm", control="placebo", outcome="outcome")
    found = {}
    for scheme in ("pairs", "rest"):
        flags = model.compare(scheme, n_draws=20, n_bootstrap=20).significant
        false = flags[noise].to_numpy().sum()
        found[f"{scheme}: share of noise cells flagged"] = false / max(flags[noise].size, 1)
        found[f"{scheme}: share of flags that are noise"] = false / max(flags.to_numpy().sum(), 1)
    return found


def compare(sheet: Sheet) -> None:
    """Pure-noise columns beside three modules, with shorter chains and 20 × 20 resamples."""
    for name, values in cases.replicate(sheet, 200, _noise_flags).items():
        sheet.check(f"{name} ({cases.with_error(values)})", values.mean(), most=cases.FDR)
