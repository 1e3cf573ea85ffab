"""Subsets and layers of an AnnData."""

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix

import latentia as lt


@pytest.fixture
def data(studies):
    X = studies.X
    return anndata.AnnData(X.to_numpy(), studies.batch.to_frame(), pd.DataFrame(index=X.columns))


@pytest.mark.parametrize("form", [np.asarray, csr_matrix])
def test_a_subset_is_treated_as_its_copy(data, form):
    data.X = form(data.X)
    data.layers["raw"] = data.X.copy()
    before, subset = data.copy(), data[data.obs["batch"] != "study2", :40]
    model = lt.BFR().fit(subset, batch="batch")
    corrected, expected = (model.correct(each, batch="batch") for each in (subset, subset.copy()))
    assert type(corrected.X) is np.ndarray
    assert_allclose(corrected.X, expected.X)
    assert_allclose(model.scores_, lt.BFR().fit(subset.copy(), batch="batch").scores_)
    assert subset.is_view and not data.obsm
    pd.testing.assert_frame_equal(data.to_df(), before.to_df())


def test_a_layer_is_asked_for_and_can_be_chosen(cli, data, tmp_path):
    layered = anndata.AnnData(None, data.obs, data.var, layers={"logcounts": data.X})
    for model in (lt.BFR(), lt.GLFM()):
        with pytest.raises(lt.InputError, match="no X, and its layers are: 'logcounts'"):
            model.fit(layered)
    with anndata.settings.override(allow_write_nullable_strings=True):
        layered.write_h5ad(path := tmp_path / "data.H5AD")
    command = "integrate", path, "--batch", "batch", "--out", tmp_path / "out"
    assert "'logcounts'. Choose one with sheet= (--layer)" in cli(*command)[2]
    assert cli(*command, "--layer", "logcounts")[0] == 0
    expected = lt.BFR().fit(data, batch="batch").correct(data, batch="batch")
    assert_allclose(anndata.read_h5ad(tmp_path / "out/corrected.h5ad").X, expected.X)
    assert_allclose(lt.read_table(path, index=True, sheet="logcounts"), data.X)
