"""What `find_biomarkers` and the C-IBP find, with default settings, where there is something."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import latentia as lt
from latentia.simulate.trials import allocate, trial_columns
from validation import trial_cases as cases
from validation.checks import Sheet, seeds
from validation.glfm_cases import recovery

_ROUTES = ("predictive", "adjusted", "plain")


def _recalls(
    markers: cases.Markers, trial: pd.DataFrame, kind: str, causes: list[str], name: object
) -> dict:
    found = {}
    for route, called in zip(_ROUTES, markers.calls(trial, kind, *_ROUTES), strict=True):
        hits = called.isin(causes).sum()
        found[name, route] = hits / len(causes)
        found[name, f"{route} false"] = (len(called) - hits) / max(len(called), 1)
    return found


def _module_trials(seed: int) -> dict:
    rng = np.random.default_rng(seed)
    truth = lt.simulate_trial(random_state=rng)
    markers = cases.Markers(truth.table.iloc[:, 2:])
    treated = allocate(180, 2, rng)
    found = {}
    for name, modifier, causes in (
        ("1.0", truth.modules[:, 1], truth.predictive),
        ("1.5", 1.5 * truth.modules[:, 1], truth.predictive),
        ("lone", 0.6 * truth.table["m40"].to_numpy(), ["m40"]),
    ):
        trial = trial_columns(treated, truth.modules[:, 0] + treated * modifier, "continuous", rng)
        found |= _recalls(markers, trial, "continuous", causes, name)
    crossover = 0.6 * truth.table["m40"].to_numpy() * (treated - treated.mean())
    trial = trial_columns(treated, truth.modules[:, 0] + crossover, "continuous", rng)
    found |= _recalls(markers, trial, "continuous", ["m40"], "lone, no main effect")

    table, factors = cases.graded_markers(180, rng)
    markers = cases.Markers(table)
    for name, arm in (("graded", treated), ("graded, no main effect", treated - treated.mean())):
        signal = factors[:, 0] + arm * cases.graded_benefit(factors)
        trial = trial_columns(treated, signal, "continuous", rng)
        found |= _recalls(markers, trial, "continuous", truth.predictive, name)
    return found


def modules(sheet: Sheet) -> None:
    """180 patients at 2:1 and 60 markers, in 600 trials. An on/off module adds 1.0 or 1.5 σ under
    treatment, or a graded module or a lone marker 0.6 σ a deviation. With no main effect, the
    slopes in the two arms cancel."""
    results = cases.replicate(sheet, 600, _module_trials)
    for name, least, times in (
        ("1.0", 0.30, 2),
        ("1.5", 0.80, 2),
        ("graded", 0.55, 2),
        ("graded, no main effect", 0, 2),
        ("lone", 0, 0.95),
        ("lone, no main effect", 0, 0.95),
    ):
        ours, false = results[name, "predictive"], results[name, "predictive false"]
        baseline = max(results[name, route].mean() for route in _ROUTES[1:])
        sheet.check(f"{name}: recall ({cases.with_error(ours)})", ours.mean(), least=least)
        sheet.check(
            f"{name}: over the better baseline's {baseline:.3f}",
            ours.mean() / baseline,
            least=times,
        )
        sheet.check(
            f"{name}: false discovery rate ({cases.with_error(false)})",
            false.mean(),
            most=cases.FDR,
        )


def _benchtm_trials(covariates: pd.DataFrame, scenarios: pd.DataFrame, seed: int) -> dict:
    rng = np.random.default_rng(seed)
    x = covariates.sample(500, random_state=rng).reset_index(drop=True)
    markers, found = cases.Markers(x), {}
    for scenario in scenarios.itertuples():
        trial, causes = cases.benchtm_trial(x, scenario, rng)
        if scenario.b1_rel:
            found |= _recalls(markers, trial, scenario.type, causes, scenario.Index)
        else:
            found[scenario.Index, "any"] = float(
                len(markers.calls(trial, scenario.type, "predictive")[0]) > 0
            )
    return found


def benchtm(sheet: Sheet) -> None:
    """benchtm's 16 null scenarios, and its alternatives where a baseline's recall reaches 0.2. Each
    has 100 trials."""
    if not sheet.has("data", "benchtm"):
        return
    covariates, scenarios = cases.benchtm_tables(sheet.options.data)
    results = cases.replicate(sheet, 100, partial(_benchtm_trials, covariates, scenarios))
    recalls = []
    for scenario in scenarios.itertuples():
        if scenario.b1_rel:
            recalls.append([results[scenario.Index, route].mean() for route in _ROUTES])
        else:
            cases.check_rate(
                sheet, f"null, {scenario.type}, {scenario.prog}", results[scenario.Index, "any"]
            )
    table = np.array(recalls)
    table = table[table[:, 1:].max(axis=1) >= 0.2]
    ours, baseline = table[:, 0].mean(), table[:, 1:].max(axis=1).mean()
    sheet.check(
        f"recall {ours:.3f} over {baseline:.3f}, in {len(table)} alternatives",
        ours / baseline,
        least=1,
    )
    sheet.show("the lowest such ratio", f"{(table[:, 0] / table[:, 1:].max(axis=1)).min():.2f}")


def planted_trial(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """180 patients at 2:1 and 60 columns, with three global features and a treatment feature."""
    rng = np.random.default_rng(seed)
    treated = allocate(180, 2, rng)
    z = rng.random((180, 4)) < [0.3, 0.35, 0.4, 0.4]
    z[:, 3] &= treated
    x = z @ (rng.normal(0, 1.5, (4, 60)) * (rng.random((4, 60)) < 0.5)) + rng.standard_normal(
        (180, 60)
    )
    table = pd.DataFrame(x).rename(columns=str)
    table[table.columns[:10]] = table.iloc[:, :10] > 0
    return table.assign(arm=np.where(treated, "drug", "placebo")), z


def cibp(sheet: Sheet) -> None:
    """Runs in which every planted feature is found, as the right kind, and runs with no other."""
    right, clean = [], []
    for seed in seeds(sheet, 20):
        table, z = planted_trial(seed)
        model = lt.CIBP(random_state=seed).fit(table, arm="arm", control="placebo")
        kinds = [
            model.membership_.loc[:, model.feature_kind_ == kind]
            for kind in ("global", "treatment")
        ]
        (shared, extra), (own, more) = recovery(kinds[0], z[:, :3]), recovery(kinds[1], z[:, 3:])
        right.append(np.abs([*shared, *own]).min() >= 0.9)
        clean.append(extra + more == 0)
    sheet.check("all found", np.mean(right), least=0.9)
    sheet.check("no spurious feature above 3% of patients", np.mean(clean), least=0.9)
    none = []
    for seed in seeds(sheet, 20):
        table = lt.simulate_trial(module_size=10, effect=0, predictive=0, random_state=seed).table
        model = lt.CIBP(random_state=seed).fit(table, arm="arm", control="placebo")
        none.append((model.feature_kind_ == "global").all())
    sheet.check("no treatment feature under a drug that does nothing", np.mean(none), least=0.9)


def real_trials(sheet: Sheet) -> None:
    """What comes out, to set beside the published findings, and how many lists of markers ten seeds
    give. Sepsis was simulated with a benefit where PRAPACHE ≤ 26 and AGE ≤ 49.8."""
    if not sheet.has("data", "prostate, colon, sepsis and ACTG175"):
        return
    trials = {name: {"arm": "arm", "event": "died"} | roles for name, roles in cases.REAL.items()}
    trials |= {f"trials/{name}": roles for name, roles in cases.MORE_REAL.items()}
    for path, roles in trials.items():
        table, name = lt.read_table(sheet.options.data / f"{path}.csv"), Path(path).name
        fits = [lt.find_biomarkers(table, **roles, random_state=s) for s in seeds(sheet, 10)]
        sheet.show(name, fits[0].summary().replace("\n", " "))
        lists = {
            tuple(tuple(t.index[t["selected"]]) for t in (f.predictive, f.prognostic)) for f in fits
        }
        sheet.check(f"{name}: different lists", len(lists), most=1)
        if name == "sepsis":
            truth = (table["PRAPACHE"] <= 26) & (table["AGE"] <= 49.8)
            favoured = fits[0].apply_rule(table)
            sheet.show("sepsis: of the true subgroup, in the rule", float(favoured[truth].mean()))
            sheet.show("sepsis: of the rule, in the true subgroup", float(truth[favoured].mean()))
