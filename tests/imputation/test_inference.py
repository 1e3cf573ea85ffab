import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import latentia as lt
from latentia.imputation.responses import CoxResponse
from validation.imputation_inference import one_table


@pytest.mark.parametrize(
    "name", ["treatment effect", "x × z, gaps in y", "x × z, gaps in x", "hazard ratio"]
)
def test_pooled_estimates_stay_near_those_without_gaps(name):
    runs = pd.DataFrame([one_table(name, True, False, seed) for seed in range(20)])
    shift = (runs["error"] - runs["without gaps"]) / runs["standard error"]
    assert abs(shift.mean()) < 0.1 + 2 * shift.sem()
    assert runs["covers"].sum() >= 17


@pytest.mark.filterwarnings("ignore:The chains disagree")
@pytest.mark.parametrize(
    "model", [lt.Imputer(random_state=0), lt.GLFM(n_sweeps=20, random_state=0)]
)
def test_missing_outcomes_leave_the_complete_case_answer(model):
    """With gaps in the outcome alone, that answer is the right one, and so is its error."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"arm": rng.choice(["a", "b"], 3000), "x": rng.standard_normal(3000)})
    y = 0.5 * (table["arm"] == "b") + table["x"] + rng.standard_normal(3000)
    table["y"] = y.mask(rng.random(3000) < 0.5)
    copies = model.fit(table).sample_imputations(60)
    pooled = lt.pool([smf.ols("y ~ arm + x", copy).fit() for copy in copies])
    right = smf.ols("y ~ arm + x", table).fit()
    assert ((pooled["estimate"] - right.params).abs() < 0.5 * right.bse).all()
    np.testing.assert_allclose(pooled["standard_error"], right.bse, rtol=0.15)


def test_the_cox_response_fits_coxs_model():
    rng = np.random.default_rng(1)
    x, ended = rng.standard_normal((2000, 2)), rng.random(2000) < 0.7
    time = rng.exponential(np.exp(-x @ [0.8, -0.3])).round(1)
    response = CoxResponse(None, [], time, ended * 1.0)
    coefficients, _ = response.fit(sm.add_constant(x), np.arange(2000))
    np.testing.assert_allclose(coefficients[1:], sm.PHReg(time, x, ended).fit().params, atol=0.005)


def test_rubins_rules_by_hand():
    found = lt.pool(([1.0, 2, 3], [0.5, 1, 1.5]), df=10).iloc[0]
    share = (4 / 3) / (7 / 3)
    old, observed = 2 / share**2, 11 / 13 * 10 * (1 - share)
    assert found["estimate"] == 2
    assert found["standard_error"] ** 2 == pytest.approx(7 / 3)
    assert found["degrees_of_freedom"] == pytest.approx(old * observed / (old + observed))
    assert lt.pool([1, 2, 3], [1, 1, 1])["degrees_of_freedom"][0] == pytest.approx(old)
    same = lt.pool([(1.0, 0.25), (1.0, 0.25), (1.0, 0.25)]).iloc[0]
    assert same["ci_high"] == pytest.approx(1.98, abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (([1.0], [1.0]), "at least two"),
        (([1, 2], [1, -1]), "from 0 up"),
        (([1, 2, 3],), "statsmodels results"),
        (([{"a": 1}, {"b": 1}], [1, 1]), "same terms"),
    ],
)
def test_what_cannot_be_pooled_is_refused(arguments, words):
    with pytest.raises(lt.InputError, match=words):
        lt.pool(*arguments)
