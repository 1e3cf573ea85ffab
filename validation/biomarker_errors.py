"""How often `find_biomarkers` and `compare`, with default settings, make a false call."""

import warnings
from collections.abc import Collection, Iterator
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import latentia as lt
from latentia.api.biomarkers import MODELS
from latentia.contracts import Array
from latentia.simulate.trials import allocate, trial_columns
from validation import trial_cases as cases
from validation.checks import Sheet, seeds

_MOST_NULL_RATE = 0.065
_TRIALS, _FIRST_TRIALS, _TRIALS_A_TABLE = 2000, 500, 50
_FAR_BELOW = 0.03  # of the first trials. A true rate at the limit almost never gives less.


def _null_trials(
    markers: cases.Markers, rng: np.random.Generator
) -> Iterator[tuple[str, str, pd.DataFrame, bool]]:
    """Each scenario's name, kind and trial, and whether its markers are also free of prognosis."""
    x, other = (markers.markers[j].design[:, 0] for j in (0, 25))
    n = len(x)
    for kind in MODELS:
        for name, allocation, benefit, prognosis in (
            ("noise, 2:1", 2, 0, 0 * x),
            ("constant benefit, 1:1", 1, 0.7, 0 * x),
            ("strong prognosis, 2:1", 2, 0.7, 0.8 * x + 0.6 * other),
            ("non-linear prognosis, 2:1", 2, 0.7, 0.5 * x**2 + (other > 0.5) - 0.8),
        ):
            treated = allocate(n, allocation, rng)
            trial = trial_columns(treated, prognosis + benefit * treated, kind, rng)
            yield f"{kind}, {name}", kind, trial, name.startswith("noise")
    treated = allocate(n, 2, rng)
    for name, kind, outcome in (
        ("control deviation doubled", "continuous", rng.standard_normal(n) * (2 - treated)),
        ("treated deviation doubled", "continuous", rng.standard_normal(n) * (1 + treated)),
        ("skewed noise", "continuous", np.exp(rng.standard_normal(n))),
        ("10% events", "binary", rng.random(n) < 0.1),
    ):
        trial = pd.DataFrame({"arm": np.where(treated, "drug", "placebo"), "outcome": outcome})
        yield f"{name}, 2:1", kind, trial, True


def _calls_on_a_table(n: int, awkward: bool, only: Collection[str] | None, seed: int) -> list[dict]:
    rng = np.random.default_rng(seed)
    table = (
        cases.awkward_markers(n, rng)
        if awkward
        else lt.simulate_trial(n, random_state=rng).table.iloc[:, 2:]
    )
    markers = cases.Markers(table)
    return [
        {
            key: len(markers.calls(trial, kind, route)[0]) > 0
            for name, kind, trial, no_prognosis in _null_trials(markers, rng)
            for route in ("predictive", "prognostic")[: 1 + no_prognosis]
            if (key := f"{name}: {route}") in (only or [key])
        }
        for _ in range(_TRIALS_A_TABLE)
    ]


def _null_rates(sheet: Sheet, n: int, awkward: bool) -> None:
    def run(tables: range, only: Collection[str] | None) -> pd.DataFrame:
        jobs = map(delayed(partial(_calls_on_a_table, n, awkward, only)), tables)
        return pd.DataFrame([trial for table in Parallel(-1)(jobs) for trial in table], dtype=float)

    trials = seeds(sheet, _TRIALS)
    tables, first = trials[: -(-len(trials) // _TRIALS_A_TABLE)], _FIRST_TRIALS // _TRIALS_A_TABLE
    results = run(tables[:first], None)
    if len(tables) > first and len(near := results.columns[results.mean() >= _FAR_BELOW]):
        results = pd.concat([results, run(tables[first:], set(near))])
    for name, values in results.items():
        what = f"{name} ({values.count():,} trials, {cases.with_error(values)})"
        sheet.check(what, values.mean(), most=_MOST_NULL_RATE)
    sheet.show("highest rate", f"{results.mean().max():.4f}, for {results.mean().idxmax()}")
    sheet.check("mean over these scenarios", results.mean().mean(), most=cases.FDR)


def normal_markers(sheet: Sheet) -> None:
    """Null trials with any call: 180 patients, 60 markers in and outside modules. A scenario has
    2,000 trials, on 40 tables of markers. It stops at 500 if its rate is then under 3%."""
    _null_rates(sheet, 180, awkward=False)


def awkward_markers(sheet: Sheet) -> None:
    """The same, with skewed, rare, categorical and missing markers."""
    _null_rates(sheet, 180, awkward=True)


def larger_trials(sheet: Sheet) -> None:
    """The same awkward markers, with 600 patients."""
    _null_rates(sheet, 600, awkward=True)


def _clustered_nulls(seed: int) -> dict[str, float]:
    rng, found = np.random.default_rng(seed), {}
    for name, count, sizes in (("24 clusters", 24, (10, 41)), ("repeated visits", 100, (2, 7))):
        cluster = np.repeat(range(count), rng.integers(*sizes, count))
        own: Array = rng.standard_normal((len(cluster), 10)) * (name == "24 clusters")
        x = rng.standard_normal((count, 10))[cluster] + own * np.linspace(0, 3, 10)
        markers = cases.Markers(pd.DataFrame(x))
        treated, shared = allocate(count, 1, rng)[cluster], rng.normal(0, 0.7, count)[cluster]
        for kind in ("continuous", "binary", "survival"):
            trial = trial_columns(treated, shared + 0.5 * treated, kind, rng).assign(
                cluster=cluster
            )
            routes = "predictive", "prognostic"
            for route, called in zip(routes, markers.calls(trial, kind, *routes), strict=True):
                found[f"{kind}, {name}: {route}"] = len(called) > 0
    return found


def clusters(sheet: Sheet) -> None:
    """Null trials with any call, over 500, where clusters were randomised and share part of their
    outcome and of their ten markers."""
    for name, values in cases.replicate(sheet, 500, _clustered_nulls).astype(float).items():
        sheet.check(f"{name} ({cases.with_error(values)})", values.mean(), most=_MOST_NULL_RATE)


def shuffled_arms(sheet: Sheet) -> None:
    """Real trials whose arms are dealt again at random."""
    if not sheet.has("data", "prostate and colon"):
        return
    for name, roles in cases.REAL.items():
        table = lt.read_table(sheet.options.data / f"{name}.csv")
        markers = cases.Markers(
            table.drop(columns=["arm", "died", roles["outcome"], *roles["exclude"]])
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
