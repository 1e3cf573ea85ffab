"""Prognostic calls: their power with few controls, and their false discovery rate."""

from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import latentia as lt
from latentia.simulate.trials import allocate, trial_columns
from validation import trial_cases as cases
from validation.checks import Sheet, seeds

_TRIALS_A_TABLE = 50
_LOG_RATIO = float(np.log(1.65))


def _on_a_table(
    width: int, kind: str, both: list[str], treated_only: list[str], size: float, seed: int
) -> list[dict[str, float]]:
    """Markers in `both` act in both arms, and the others only under treatment."""
    rng = np.random.default_rng(seed)
    table = lt.simulate_trial(160, 60, random_state=rng).table.iloc[:, -width:]
    markers, table, rows = cases.Markers(table), (table - table.mean()) / table.std(), []

    def score(names: list[str]) -> np.ndarray:
        total = table[names].sum(axis=1).to_numpy()
        return total / total.std() if names else total

    for _ in range(_TRIALS_A_TABLE):
        treated = allocate(160, 3, rng)
        signal = -_LOG_RATIO * score(both) + treated * (0.3 - size * score(treated_only))
        called = markers.calls(trial_columns(treated, signal, kind, rng), kind, "prognostic")[0]
        hits = called.isin(both).sum()
        false = (len(called) - hits) / max(len(called), 1)
        rows.append({"found": hits / max(len(both), 1), "false": false})
    return rows


def _trials(sheet: Sheet, *design: object) -> pd.DataFrame:
    trials = seeds(sheet, 2000)
    jobs = map(delayed(partial(_on_a_table, *design)), trials[: -(-len(trials) // _TRIALS_A_TABLE)])
    return pd.DataFrame([row for table in Parallel(-1)(jobs) for row in table])


def power(sheet: Sheet) -> None:
    """40 controls among 160 patients, about three quarters of whom have the event. One marker has
    a hazard ratio of 1.65 a deviation. The share of 2,000 trials that call it."""
    for width in (10, 60):
        found = _trials(sheet, width, "survival", ["m60"], [], 0.0)["found"]
        sheet.check(f"among {width} markers ({cases.with_error(found)})", found.mean(), least=0.8)


def false_calls(sheet: Sheet) -> None:
    """The false discovery rate in such trials, where a marker that acts only under treatment
    counts as false. Its effect is 0.5 or 1 a deviation, as a log hazard ratio or in σ."""
    module = [f"m{j}" for j in range(1, 6)]
    for name, *design in (
        ("survival, one such marker of 10, at 0.5", 10, "survival", [], ["m59"], 0.5),
        ("survival, one of 10, at 1", 10, "survival", [], ["m59"], 1.0),
        ("survival, one of 10 at 1, beside a true one", 10, "survival", ["m60"], ["m59"], 1.0),
        ("continuous, one of 10, at 1", 10, "continuous", [], ["m59"], 1.0),
        ("continuous, a module of five among 60, at 1", 60, "continuous", [], module, 1.0),
        ("survival, a module of five among 60, at 1", 60, "survival", [], module, 1.0),
    ):
        false = _trials(sheet, *design)["false"]
        sheet.check(f"{name} ({cases.with_error(false)})", false.mean(), most=cases.FDR)
