"""Benchmarks of subpopulation comparison and marker calls."""

import numpy as np
import pandas as pd
from scipy import stats

import latentia as lt
from latentia.simulate.trials import allocate
from validation.checks import Sheet, timed
from validation.glfm_speed import reference_sweep
from validation.trial_cases import ROLES


def compare(sheet: Sheet) -> None:
    """All pairs of 12 subpopulations, 80 variables, 50 draws × 100 resamples."""
    rng = np.random.default_rng(sheet.options.seed)
    z = (np.arange(240)[:, None] % 12 >> np.arange(4)) & 1
    table = pd.DataFrame(z @ rng.normal(0, 1.2, (4, 80)) + rng.standard_normal((240, 80)))
    table[table.columns[:20]] = table.iloc[:, :20] > table.iloc[:, :20].median()
    trial = table.assign(arm=allocate(240, 1, rng))
    model = lt.CIBP(random_state=0, n_jobs=1).fit(trial, arm="arm", control=False)
    groups = model.subpopulations().index[:12]
    pairs = [(a, b) for i, a in enumerate(groups) for b in groups[:i]]
    ours, found = timed(lambda: model.compare(pairs))
    x = table.to_numpy(float)

    def one_resample() -> None:
        a, b = (x[rng.choice(np.arange(k, 240, 12), 20)] for k in (0, 1))
        for j in range(20):
            stats.fisher_exact([[g[:, j].sum(), 20 - g[:, j].sum()] for g in (a, b)])
        for j in range(20, 80):
            stats.mannwhitneyu(a[:, j], b[:, j])

    done = int(found.p_value.notna().all(axis=1).sum())
    theirs = timed(one_resample, 101)[0] * done * 50 * 100
    sheet.check(
        f"{done} pairs in {ours:.1f} s: times a SciPy loop ({theirs:.0f} s)",
        theirs / ours,
        least=100,
    )


def marker_tables(sheet: Sheet) -> None:
    """`find_biomarkers` on 180 patients and 80 mixed markers, with a tenth missing."""
    truth = lt.simulate_table(180, 80, 5, random_state=sheet.options.seed)
    trial = (
        lt.simulate_trial(outcome="survival", random_state=0).table.iloc[:, :3].join(truth.table)
    )
    roles = ROLES | {"event": "event"}
    ours, _ = timed(lambda: lt.find_biomarkers(trial, **roles, n_jobs=1, random_state=0), 3)
    sheet.show("seconds", ours)
    if sheet.has("glfm", "GLFM"):
        sheet.check(
            "in sweeps of GLFM", ours / reference_sweep(sheet.options.glfm, truth), most=100
        )
