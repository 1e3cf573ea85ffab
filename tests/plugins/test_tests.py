"""The test plugins against SciPy and statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from statsmodels.miscmodels.ordinal_model import OrderedModel
from statsmodels.stats.multitest import multipletests

from latentia.contracts import Cells, Outcome
from latentia.contracts.registry import discover, resolve
from latentia.numerics.multiplicity import benjamini_hochberg, holm
from latentia.simulate.trials import trial_columns
from latentia.testing import check_test
from latentia_plugins.tests.linear import Linear
from latentia_plugins.tests.welch import Welch

SIZES = st.integers(2, 40)
SEEDS = st.integers(0, 10**6)


@pytest.mark.parametrize("name", [o.plugin.name for o in discover().offers if o.kind == "test"])
def test_built_ins_keep_the_contract(name):
    check_test(name)


def test_the_check_catches_tests_that_call_too_much():
    class Eager(Welch):
        def p_values(self, *arguments):
            return super().p_values(*arguments) / 2

    class Pooled(Linear):
        def fit(self, outcome, shared, own, term):
            tests = [
                sm.OLS(outcome.values, np.hstack([shared[:, :2], x, t])).fit().pvalues[-1]
                for x, t in zip(own, term, strict=True)
            ]
            return super().fit(outcome, shared, own, term)._replace(p_value=np.array(tests))

    for plugin in (Eager(), Pooled()):
        with pytest.raises(AssertionError, match="under the null"):
            check_test(plugin)


def ours(name, a, b, censored=None):
    values = np.concatenate([a, b])[:, None] * 1.0
    first = (np.arange(len(values)) < len(a))[:, None] * 1.0
    cells = Cells(values, values * 0 > 0 if censored is None else censored[:, None])
    return resolve("test", name).p_values(cells, first, 1 - first)[0, 0]


@given(SIZES, SIZES, st.sampled_from([0, 1, 9]), SEEDS)
def test_mann_whitney(m, n, digits, seed):
    a, b = np.split(np.random.default_rng(seed).normal(0, 2, m + n).round(digits), [m])
    method = "exact" if len({*a + 1, *b}) == m + n else "asymptotic"
    expected = stats.mannwhitneyu(a + 1, b, method=method).pvalue
    assert ours("mann_whitney", a + 1, b) == pytest.approx(expected)


@given(SIZES, SIZES, SEEDS)
def test_welch(m, n, seed):
    a, b = np.split(np.random.default_rng(seed).normal(1e6, 2, m + n), [m])
    assert ours("welch", a, b + 1) == pytest.approx(
        stats.ttest_ind(a, b + 1, equal_var=False).pvalue
    )


@given(st.lists(st.integers(1, 30) | st.integers(0, 3), min_size=4, max_size=4))
def test_fisher(table):
    a, b = np.repeat([0, 1], table[:2]), np.repeat([0, 1], table[2:])
    assert ours("fisher", a, b) == pytest.approx(stats.fisher_exact([table[:2], table[2:]]).pvalue)


def test_fisher_with_three_labels_corrects_its_best_label():
    p = stats.fisher_exact([[12, 8], [2, 18]]).pvalue
    a, b = np.repeat([0, 1, 2], [4, 4, 12]), np.repeat([0, 1, 2], [9, 9, 2])
    assert ours("fisher", a, b) == pytest.approx(3 * p)


@given(st.integers(8, 40), st.integers(8, 40), SEEDS)
def test_log_rank(m, n, seed):
    rng = np.random.default_rng(seed)
    times, censored = rng.exponential(5, m + n).round(), rng.random(m + n) < 0.3
    groups = (
        stats.CensoredData.right_censored(times[g], censored[g]) for g in (np.s_[:m], np.s_[m:])
    )
    assert ours("log_rank", times[:m], times[m:], censored) == pytest.approx(
        stats.logrank(*groups).pvalue
    )


@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_adjusted_p_values(p):
    for adjust, method in ((benjamini_hochberg, "fdr_bh"), (holm, "holm")):
        assert_allclose(
            adjust(np.array([np.nan, *p])), [np.nan, *multipletests(p, method=method)[1]]
        )


def regression(name, strata=1):
    rng, plugin = np.random.default_rng(3), resolve("test", name)
    arm = np.arange(200) % 2
    (other, marker) = rng.normal(size=(2, 200))
    stratum = rng.integers(strata, size=200)
    table = trial_columns(arm, 0.5 * other + 0.3 * arm * marker, plugin.outcome, rng)
    y, censored = table["outcome"].to_numpy(float), np.asarray(table.get("event", arm + 1) == 0)
    y = y.round() if name == "cox" else y
    x = np.column_stack([np.ones(200), arm, other, marker, arm * marker])
    return (
        y,
        censored,
        stratum,
        x,
        plugin.fit(
            Outcome(y, censored, 0 * arm, stratum), x[:, :3], x[None, :, 3:4], x[None, :, 4:]
        ),
    )


def test_linear():
    y, _, _, x, fit = regression("linear")
    expected = sm.OLS(y, x).fit(cov_type="HC2")
    assert_allclose(
        [fit.estimate[0, 0], fit.standard_error[0, 0]],
        [expected.params[-1], expected.bse[-1]],
        1e-6,
    )


@pytest.mark.parametrize("name", ["linear", "logistic", "negative_binomial"])
def test_estimates_and_score_tests_match_statsmodels(name):
    y, _, _, x, fit = regression(name)
    family = {"linear": sm.families.Gaussian(), "logistic": sm.families.Binomial()}.get(name)
    if family is None:
        alpha = sm.NegativeBinomial(y, x[:, :3]).fit(method="newton", disp=0).params[-1]
        family = sm.families.NegativeBinomial(alpha=alpha)
    full, null = (sm.GLM(y, design, family).fit(tol=1e-12) for design in (x, x[:, :4]))
    assert fit.estimate[0, 0] == pytest.approx(full.params[-1], rel=1e-4)
    if name != "linear":
        assert fit.standard_error[0, 0] == pytest.approx(full.bse[-1], rel=1e-4)
    weight, slope = family.weights(null.mu), null.model.score_factor(null.params, scale=1)
    fresh = sm.WLS(x[:, 4], x[:, :4], weight).fit().resid
    variance = max(fresh**2 @ slope**2, fresh**2 @ weight * (slope @ slope) / weight.sum())
    variance *= 1 if name == "linear" else 200 / 196
    assert fit.p_value[0] == pytest.approx(
        stats.chi2.sf((fresh @ slope) ** 2 / variance, 1), rel=1e-3
    )
    if name == "logistic":
        sandwich = null.score_test(exog_extra=x[:, 4:], cov_type="HC0")
        assert fit.p_value[0] >= np.squeeze(sandwich[1]) * (1 - 1e-6)


@pytest.mark.parametrize("strata", [1, 3])
def test_cox_with_ties_and_strata(strata):
    y, censored, stratum, x, fit = regression("cox", strata)
    expected = sm.PHReg(y, x[:, 1:], ~censored, strata=stratum, ties="efron").fit()
    assert_allclose(
        [fit.estimate[0, 0], fit.standard_error[0, 0]],
        [expected.params[-1], expected.bse[-1]],
        1e-5,
    )
    assert stats.norm.isf(fit.p_value[0] / 2) == pytest.approx(abs(expected.tvalues[-1]), abs=0.3)


def test_cox_ignores_what_is_constant_in_a_stratum():
    y, censored, stratum, x, _ = regression("cox", 3)
    x = np.column_stack([np.eye(3)[stratum], x[:, 1:]])[None]
    family = resolve("test", "cox").family(Outcome(y, censored, 0 * stratum, stratum), x[0])
    level, tilted = (family(x, x[..., -1] + slope * stratum) for slope in (0, -40))
    assert_allclose(tilted.residual, level.residual, atol=1e-10)
    assert not tilted.information[0, :3].any()


def test_log_rank_is_the_same_for_many_resamples_at_once():
    rng, test = np.random.default_rng(0), resolve("test", "log_rank")
    cells = Cells(rng.integers(20, size=(50, 2)) * 1.0, rng.random((50, 2)) < 0.3)
    first, second = rng.poisson(0.5, (2, 50, 300)) * 1.0
    few = test.p_values(cells, first[:, :5], second[:, :5])
    np.testing.assert_allclose(test.p_values(cells, first, second)[:, :5], few)


def test_cox_on_many_rows_does_not_chase_rounding():
    rng, plugin, calls = np.random.default_rng(0), resolve("test", "cox"), []
    stratum, x = np.arange(40_000) % 2, rng.standard_normal(40_000)
    outcome = Outcome(rng.exponential(np.exp(x)), rng.random(40_000) < 0.3, 0 * stratum, stratum)
    design = np.column_stack([np.eye(2)[stratum], x])
    family = plugin.family(outcome, design)
    coef, _ = plugin.maximise(lambda *given: calls.append(1) or family(*given), design[None])
    assert coef[0] == pytest.approx([0, 0, -1], abs=0.03)
    assert len(calls) < 10


def test_proportional_odds():
    y, _, _, x, fit = regression("ordinal")
    expected = OrderedModel(y, x[:, 1:], distr="logit").fit(method="newton", disp=0)
    found = fit.estimate[0, 0], fit.standard_error[0, 0]
    assert_allclose(found, [expected.params[3], expected.bse[3]], 1e-4)
    assert stats.norm.isf(fit.p_value[0] / 2) == pytest.approx(abs(expected.tvalues[3]), abs=0.2)


@pytest.mark.parametrize("name", ["logistic", "cox", "ordinal"])
def test_an_effects_error_is_near_the_jackknifes_under_a_wrong_model(name):
    y, censored, stratum, x, _ = regression(name)
    plugin, x = resolve("test", name), x[:, [0, 3, 1]]
    outcome = Outcome(y, censored, x[:, -1].astype(int), stratum)
    others = ~np.eye(200, dtype=bool)
    without = [plugin.effect(outcome.subset(rows), x[rows]).estimate for rows in others]
    jackknife = np.std(without) * np.sqrt(199)
    assert plugin.effect(outcome, x).standard_error == pytest.approx(jackknife, rel=0.04)
