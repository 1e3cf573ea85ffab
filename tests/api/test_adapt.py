import numpy as np
import pytest
from numpy.testing import assert_allclose

import latentia as lt
from validation import bfr_cases as cases
from validation.bfr_uses import against_refit


@pytest.mark.parametrize("kinds", [None, cases.KINDS])
def test_a_new_batch_is_scored_as_by_a_joint_refit(kinds):
    assert against_refit(seed=0, n_variables=105, n_factors=3, kinds=kinds) > 0.95


def test_adapting_leaves_earlier_results_and_copes_with_gaps(studies, design):
    old = studies.batch != "study3"
    model = lt.BFR().fit(studies.X[old], **design)
    new = cases.with_gaps(studies, 0.2, 0).X[~old].assign(x1=np.nan)
    with pytest.warns(lt.LatentiaWarning, match="'x1' are wholly missing in the batch 'study3'"):
        adapted = model.adapt(new, **design)
    assert adapted.correct(studies.X[old], **design).equals(model.correct(studies.X[old], **design))
    assert adapted.noise_variance_["study3"].mean() == pytest.approx(0.75, rel=0.15)
    assert abs(adapted.batch_effects_.loc["x1", "study3"]) < 1
    assert adapted.impute(new, **design).notna().all(axis=None)


def test_adapt_learns_a_new_batch_and_leaves_the_rest():
    truth = lt.simulate_studies(230, random_state=3)
    new = np.arange(230) >= 200
    X, design = truth.X.copy(), cases.design_of(truth) | {"batch": truth.batch.mask(new, "late")}
    X[new] += 5 + (X - truth.mean)[new] - 2.0 * (truth.batch[new] == "study1").to_numpy()[:, None]
    first, joint = lt.BFR().fit(X[~new], **design), lt.BFR().fit(X, **design)
    adapted = first.adapt(X[new], **design)
    correlation = np.corrcoef(adapted.transform(X[new], **design), joint.scores_[new], rowvar=False)
    assert correlation[:10, 10:].max(axis=1).min() > 0.95
    assert adapted.noise_variance_["late"].mean() == pytest.approx(4 * 0.625, rel=0.1)
    assert adapted.correct(X[~new], **design).equals(first.correct(X[~new], **design))
    assert "late" not in first.batch_effects_


@pytest.mark.filterwarnings("ignore:The chains disagree", "ignore:.*are constant")
def test_awkward_new_batches(studies, design):
    X, old = studies.X.assign(silent=0.0), studies.batch != "study3"
    model = lt.BFR(method="gibbs", n_sweeps=20, random_state=0).fit(X[old], **design)
    new = X[~old].assign(silent=np.arange((~old).sum()) % 3)
    adapted = model.adapt(new, **design)
    assert_allclose(adapted.correct(new, **design)["silent"], new["silent"])
    assert list(adapted.credible_interval("batch_effects").lower) == ["study1", "study2"]
    with pytest.warns(lt.LatentiaWarning, match="only 2 samples"):
        model.adapt(new[:2], **design)
    for other, message in (
        ((2 ** (new + 9)).round(), "raw counts"),
        (2 ** (new + 9), "another scale"),
    ):
        with pytest.raises(lt.InputError, match=message):
            model.adapt(other, **design)
