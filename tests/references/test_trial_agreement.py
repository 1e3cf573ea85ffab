import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.numerics import sandwich
from latentia.trials import standardisation
from validation import trial_agreement
from validation.checks import measure, parser_for

pytestmark = pytest.mark.r


def run(part):
    return measure(part, parser_for("").parse_args([]))


@pytest.mark.parametrize("name", ["treatment_effects", "marker_effects", "strong_markers"])
def test_r_gives_the_same_on_its_own_trials(name):
    sheet = run(getattr(trial_agreement, name))
    assert sheet.figures
    assert sheet.misses == []


@pytest.mark.parametrize("kind", ["binary", "continuous", "ordinal"])
def test_r_gives_the_same_for_the_other_outcomes(kind):
    table = lt.simulate_trial(300, 20, random_state=0).table
    levels = {"binary": 2, "ordinal": 4}
    y = pd.qcut(table["outcome"], levels[kind], False) if kind in levels else table["outcome"]
    table = table.assign(y=y, arm=(table["arm"] == "drug") * 1, site=np.arange(300) // 5)
    designs = [{"adjust": ["m1"]}, {"adjust": ["m1"], "cluster": "site"}]
    trial = trial_agreement.Trial("simulated", kind, table, ["m2"], designs)
    for record in trial_agreement.compared_effects(trial):
        assert record["gap"] < 1e-3
        assert kind == "ordinal" or abs(record["error"] - 1) < record["allowed"]
    assert np.max(list(trial_agreement.compared_markers(trial))) < 1e-3


def test_errors_that_ignore_clusters_are_caught(monkeypatch):
    for module in (sandwich, standardisation):
        monkeypatch.setattr(module, "cluster_totals", lambda values, cluster: values)
    miss = " ".join(run(trial_agreement.treatment_effects).misses)
    assert "epil, by visit" in miss
