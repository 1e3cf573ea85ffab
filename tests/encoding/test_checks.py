"""Every check on input fires on the fault that it names, and none fires on published data."""

import pkgutil
import sys
from importlib import import_module
from inspect import getmembers, isfunction

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from statsmodels.datasets import anes96, fair, grunfeld, star98

import latentia as lt
from latentia.encoding import checks
from latentia.encoding.schema import learn_schema

pytestmark = pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")

CHECKS = {
    name: function
    for found in pkgutil.iter_modules(checks.__path__, f"{checks.__name__}.")
    for name, function in getmembers(import_module(found.name), isfunction)
    if function.__module__ == found.name and name.startswith("refuse_")
}
STUDIES = lt.simulate_studies(60, 40, 2, random_state=0)
X, BATCH, DOSE = STUDIES.X, STUDIES.batch, STUDIES.covariates["dose"]
COUNTS = np.random.default_rng(0).poisson(5, X.shape)


def column(cells, kind=None):
    learn_schema(pd.DataFrame({"x": cells}), kind)


def bfr(table=X, **design):
    return lt.BFR(2).fit(table, **design)


def confounded_where_measured():
    batch = np.repeat(["a", "b", "c"], 20)
    dose = np.where(batch == "c", np.arange(60), batch == "a")
    bfr(X.assign(x1=X["x1"].mask(batch == "c")), batch=batch, covariates=dose)


def trial(**changes):
    """Keywords that name a column set it, and the others are roles."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"arm": [0, 1] * 100, "y": rng.normal(size=200), "x": rng.normal(size=200)}
    )
    roles = {
        name: changes.pop(name) for name in ("cluster", "event", "event_value") if name in changes
    }
    table = table.assign(**changes)
    outcome = "days" if "days" in table else "y"
    lt.find_biomarkers(table, arm="arm", control=0, outcome=outcome, **roles)


ROWS = np.arange(200)
FAULTS = {
    "refuse_missing_codes": lambda: trial(x=pd.col("x").mask(ROWS < 9, 999)),
    "refuse_unexplained_events": lambda: trial(days=ROWS, e=ROWS % 3, event="e", event_value=1),
    "refuse_small_arms": lambda: trial(arm=(ROWS < 3) * 1),
    "refuse_few_clusters": lambda: trial(site=ROWS % 4, cluster="site"),
    "refuse_dependent_rows": lambda: trial(site=ROWS % 20),
    "refuse_unequal_allocation": lambda: trial(
        late=ROWS >= 100,
        arm=(ROWS % np.where(ROWS < 100, 2, 10) > 0) * 1,
        y=pd.col("y") + ROWS // 100,
    ),
    "refuse_baseline_of_outcome": lambda: trial(x=pd.col("y") + pd.col("x") / 5),
    "refuse_time_without_event": lambda: trial(days=ROWS, died=ROWS % 3 > 0),
    "refuse_unexplained_blanks": lambda: lt.Imputer().fit(
        pd.DataFrame({"smoker": ROWS % 2, "cigarettes": np.where(ROWS % 2, ROWS % 7, np.nan)})
    ),
    "refuse_similar_spellings": lambda: column(["drug", "Drug", "none"] * 5),
    "refuse_mostly_numeric": lambda: column(["1", "2", "3", "<0.5"] * 5),
    "refuse_numbers_with_units": lambda: column([f"{i} mg" for i in range(12)] * 3),
    "refuse_merging_codes": lambda: column(["1.1", "1.10", "1.2"] * 5),
    "refuse_words": lambda: column(["1", "two"] * 5, "real"),
    "refuse_many_labels": lambda: column(np.arange(99), "categorical"),
    "refuse_outside_support": lambda: column([1, -1, 2], "count"),
    "refuse_half_matched": lambda: bfr(batch=BATCH[::-1].to_numpy(), covariates=DOSE[::-1]),
    "refuse_ids_as_batch": lambda: bfr(batch=X.index),
    "refuse_ids_as_covariate": lambda: bfr(covariates=X.index),
    "refuse_gaps": lambda: bfr(covariates=DOSE.mask(DOSE > 2)),
    "refuse_too_few_samples": lambda: bfr(X[:3], covariates=DOSE),
    "refuse_confounded": lambda: bfr(batch=BATCH, covariates=BATCH),
    "refuse_infinite": lambda: bfr(X.assign(x1=np.inf)),
    "refuse_counts_without_depth": lambda: bfr(COUNTS),
    "refuse_new_counts": lambda: bfr().transform(COUNTS),
    "refuse_confounded_by_gaps": confounded_where_measured,
}


@pytest.mark.parametrize("name", CHECKS)
def test_a_check_fires_on_its_fault(name):
    with pytest.raises(lt.InputError) as caught:
        FAULTS[name]()
    assert caught.traceback[-1].name == name


def published_data():
    """Surveys, firms and laboratory measurements, as statsmodels and scikit-learn ship them."""
    for source in (anes96, fair, star98, grunfeld):
        table = source.load_pandas().data
        learn_schema(table)
        learn_schema(table.astype(str))
    voters = anes96.load_pandas().data
    lt.Imputer().fit(voters.mask(np.random.default_rng(0).random(voters.shape) < 0.2))
    firms = grunfeld.load_pandas().data
    bfr(firms[["invest", "value", "capital"]], covariates=firms[["firm", "year"]])
    for source in (load_wine, load_breast_cancer):
        data = source(as_frame=True)
        table, design = data.data.iloc[:, 1:], {"batch": data.target}
        design["covariates"] = data.data.iloc[:, :1]
        bfr(table, **design).transform(table, **design)
    # None of these is a trial, so the arms are dealt out here.
    voters = anes96.load_pandas().data[["TVnews", "age", "educ", "income", "vote"]]
    voters["arm"] = np.random.default_rng(0).integers(2, size=len(voters))
    for roles in ({"outcome": "vote", "event_value": 1}, {"outcome": "TVnews", "cluster": "age"}):
        lt.find_biomarkers(voters, arm="arm", control=0, **roles)


def test_no_check_fires_on_published_data():
    called, monitor = set(), sys.monitoring
    monitor.use_tool_id(tool := 4, "checks")
    monitor.register_callback(tool, monitor.events.PY_START, lambda code, _: called.add(code))
    for check in CHECKS.values():
        monitor.set_local_events(tool, check.__code__, monitor.events.PY_START)
    try:
        published_data()
    finally:
        monitor.free_tool_id(tool)
    # This one is reached only by a column that has two spellings of one number.
    assert CHECKS.keys() - {code.co_name for code in called} == {"refuse_merging_codes"}
