from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.contracts import PluginError
from latentia.testing import check_likelihood, check_prior, check_test
from latentia_r import call, evaluate, plugin

pytestmark = [pytest.mark.r, pytest.mark.filterwarnings("ignore:The chains disagree")]
TWINS = Path(__file__).parents[2] / "r_bridge/latentia/tests/testthat/twins.R"
SHORT = {"n_sweeps": 40, "n_chains": 2, "n_jobs": 2, "random_state": 0}


def twin(kind, **changes):
    members = call("source", str(TWINS))["value"][kind] | changes
    return plugin(members.pop("contract"), **members)


def test_a_prior_agrees_with_its_twin(studies, design):
    check_prior(twin("prior"))
    ours, theirs = (lt.BFR(prior=p).fit(studies.X, **design) for p in (twin("prior"), "gaussian"))
    pd.testing.assert_frame_equal(ours.loadings_, theirs.loadings_)


def test_a_prior_draws_from_the_fit_s_seed_with_two_jobs(studies):
    prior = twin("prior", gaussian=False)
    first, second = (lt.GLFM(prior=prior, **SHORT).fit(studies.X.iloc[:, :8]) for _ in range(2))
    assert first.n_features_ > 0
    pd.testing.assert_frame_equal(first.weights_, second.weights_)


def test_a_likelihood_agrees_with_its_twin_with_two_jobs(studies):
    check_likelihood(twin("likelihood"))
    table = studies.X.iloc[:, :8]
    ours, theirs = (lt.GLFM(kind, **SHORT).fit(table) for kind in (twin("likelihood"), "real"))
    pd.testing.assert_frame_equal(ours.weights_, theirs.weights_)


def test_a_test_agrees_with_its_twin_with_two_jobs():
    check_test(twin("test"))
    trial = lt.simulate_trial(n_markers=20, random_state=0).table
    fit = lt.CIBP(**SHORT).fit(trial, arm="arm", control="placebo")
    ours, theirs = (
        fit.compare("rest", n_draws=2, n_bootstrap=3, tests={"numbers": test})
        for test in (twin("test"), "welch")
    )
    pd.testing.assert_frame_equal(ours.p_value, theirs.p_value)


LEAST_SQUARES = """list(
  fit = function(outcome, shared, own, term) {
    n <- nrow(shared)
    each <- lapply(seq_len(nrow(term)), function(m) {
      base <- cbind(shared, matrix(own[m, , ], n))
      full <- lm(outcome$values ~ 0 + base + matrix(term[m, , ], n))
      list(tail(coef(summary(full)), dim(term)[3]), anova(full)[2, "Pr(>F)"])
    })
    column <- function(j) do.call(rbind, lapply(each, function(one) unname(one[[1]][, j])))
    list(estimate = column(1), standard_error = column(2), p_value = sapply(each, `[[`, 2))
  },
  residuals = function(outcome, design) lm.fit(design, outcome$values)$residuals,
  absolute = function(controls, effects, everyone) list(effects, "mean difference")
)"""


def test_an_outcome_model_gives_its_twin_s_estimates():
    about = {"name": "lm", "outcome": "continuous", "scale": "mean difference"}
    model = plugin("OutcomeModel", **about, **evaluate(LEAST_SQUARES))
    trial = lt.simulate_trial(n_markers=20, random_state=0).table
    roles = {"arm": "arm", "control": "placebo", "outcome": "outcome", "random_state": 0}
    ours, theirs = (lt.find_biomarkers(trial, **roles, model=m) for m in (model, "linear"))
    pd.testing.assert_series_equal(
        ours.predictive["estimate"].sort_index(), theirs.predictive["estimate"].sort_index()
    )


def test_a_misspelt_optional_method_is_refused():
    members = evaluate(LEAST_SQUARES) | {"predicts": evaluate("function(...) NULL")}
    with pytest.raises(PluginError, match="has no 'predicts':"):
        plugin("OutcomeModel", name="lm", outcome="continuous", scale="difference", **members)


def test_an_outcome_model_may_give_its_own_effect_and_predictions():
    members = evaluate(LEAST_SQUARES) | evaluate("""list(
      effect = function(outcome, design) c(0.25, 0.5, Inf),
      predict = function(outcome, design, new) drop(new %*% qr.solve(design, outcome$values))
    )""")
    model = plugin("OutcomeModel", name="lm", outcome="continuous", scale="shift", **members)
    trial = lt.simulate_trial(n_markers=20, random_state=0).table
    roles = {"arm": "arm", "control": "placebo", "outcome": "outcome", "markers": "m6"}
    ours, theirs = (lt.find_biomarkers(trial, **roles, model=m).effects for m in (model, "linear"))
    assert ours.loc["shift", "ci_high"] == pytest.approx(0.25 + 0.5 * 1.959964)
    pd.testing.assert_series_equal(ours.loc["mean difference"], theirs.loc["mean difference"])


def test_another_thread_is_refused_and_does_not_hang():
    with ThreadPoolExecutor(1) as pool, pytest.raises(PluginError, match="main thread"):
        pool.submit(twin("prior").default_scales).result()


def test_a_method_that_returns_nothing_is_named():
    prior = twin("prior", em_update=evaluate("function(...) NULL"))
    with pytest.raises(PluginError, match=r"'em_update' of the plugin 'r_gaussian'.*NULL"):
        prior.em_update(np.ones(1), np.ones(1), np.ones(1), {})
