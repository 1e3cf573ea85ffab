import warnings

import pytest

import latentia as lt

AWKWARD = ["<script>document.title='run'</script>", r"$\bad$", "_a", "long" * 60, "<img src=x>"]


@pytest.fixture(scope="package")
def results():
    """One of every kind of result, with awkward names for its columns, batches and arms."""
    studies = lt.simulate_studies(120, 40, 3, n_batches=5, random_state=1)
    X = studies.X.rename(columns=dict(zip(studies.X, AWKWARD, strict=False)))
    batch = studies.batch.map(dict(zip(studies.batch.unique(), AWKWARD, strict=True)))
    trial = lt.simulate_trial(400, 20, outcome="survival", missing=0.03, random_state=0).table
    trial = trial.rename(columns={f"m{j}": name for j, name in enumerate(AWKWARD, 6)})
    trial["arm"] = trial["arm"].map({"placebo": AWKWARD[2], "drug": AWKWARD[1]})
    trial["site"] = AWKWARD * 80
    roles = {"arm": "arm", "control": AWKWARD[2], "outcome": "outcome", "event": "event"}
    roles["exclude"] = ["m20"]
    short = {"n_sweeps": 60, "n_chains": 2, "random_state": 0}
    with warnings.catch_warnings(action="ignore", category=lt.LatentiaWarning):
        bfr = lt.BFR(method="gibbs", **short).fit(X, batch=batch)
        cibp = lt.CIBP(**short).fit(trial, **roles)
        times = (-bfr.scores_["factor1"]).rank()
        return {
            "bfr": bfr,
            "choice": lt.choose_bfr(X, {"n_factors": [1, 3]}, n_folds=2, random_state=0),
            "survival": bfr.survival(times, times % 4 > 0, random_state=0),
            "glfm": lt.GLFM(**short).fit(trial),
            "imputer": lt.Imputer(random_state=0).fit(trial),
            "cibp": cibp,
            "comparison": cibp.compare("rest", n_draws=3, n_bootstrap=3),
            "biomarkers": lt.find_biomarkers(trial, **roles, random_state=0),
        }
