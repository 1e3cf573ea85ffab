import numpy as np
import pytest
import sklearn
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import latentia as lt


@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
@parametrize_with_checks([lt.BFR(), lt.GLFM(n_sweeps=20, n_chains=1)])
def test_the_estimator_checks_pass(estimator, check):
    check(estimator)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def test_the_design_reaches_every_step_of_a_pipeline(routing, studies, design, bfr):
    y, raw = studies.scores[:, 0], {name: part.to_numpy() for name, part in design.items()}
    pipeline = make_pipeline(StandardScaler(), lt.BFR(), Ridge()).fit(studies.X, y, **raw)
    assert pipeline[1].batch_effects_.shape == (60, 3)
    assert pipeline[:2].transform(studies.X, **raw) == pytest.approx(bfr.scores_.to_numpy())
    assert np.corrcoef(pipeline.predict(studies.X, **raw), y)[0, 1] > 0.9
    assert clone(pipeline[:2]).fit(studies.X, **raw).score(studies.X, **raw) < 0


def test_a_grid_search_scores_held_out_rows_in_their_batches(routing, studies, design):
    folds = list(StratifiedKFold(3).split(studies.X, studies.batch))
    search = GridSearchCV(lt.BFR(), {"n_factors": [1, 5]}, cv=folds, error_score="raise")
    search.fit(studies.X, **design)
    train, test = (studies.X.iloc[rows] for rows in folds[0])
    assert search.best_params_ == {"n_factors": 5}
    assert search.cv_results_["split0_test_score"][1] == pytest.approx(
        lt.BFR(5).fit(train, **design).score(test, **design)
    )


@pytest.mark.filterwarnings("ignore:The chains disagree")
def test_a_new_row_gets_the_same_features_in_any_company():
    table = lt.simulate_table(200, 18, 3, random_state=0).table
    model = lt.GLFM(n_sweeps=200, n_chains=1, random_state=0).fit(table)
    assert model.n_features_ > 1
    for ask in (model.transform, model.score_samples):
        assert np.allclose(ask(table.iloc[[9, 4]]), ask(table.iloc[:30]).iloc[[9, 4]], atol=1e-10)
    assert (model.transform(table) - model.membership_).abs().mean(axis=None) < 0.03
