"""Data that are sparse, annotated or on disk give the in-memory result."""

import anndata
import dask.array as da
import numpy as np
import pandas as pd
import pytest
import zarr
from numpy.testing import assert_allclose
from scipy import sparse

import latentia as lt
from latentia.io import annotated, stored
from validation import bfr_cases as cases


@pytest.fixture(autouse=True)
def small_tasks(monkeypatch):
    monkeypatch.setattr(stored, "_TASK_CELLS", 1500)


def on_disk(x, folder):
    return zarr.create_array(folder / "x.zarr", data=x, chunks=(13, 20))


@pytest.mark.parametrize("store", [on_disk, lambda x, _: da.from_array(x, chunks=(40, 25))])
@pytest.mark.parametrize(
    ("n", "p", "method"), [(120, 40, "variational"), (50, 90, "variational"), (120, 40, "em")]
)
@pytest.mark.filterwarnings("ignore:The variables")
def test_chunks_give_the_same_fit(tmp_path, store, n, p, method):
    truth = lt.simulate_studies(n, p, 3, n_batches=3, random_state=0)
    x, design = truth.X.assign(x2=0.5, x5=np.nan).to_numpy(np.float32), cases.design_of(truth)
    X = store(x, tmp_path)
    whole, chunked = (lt.BFR(4, method=method).fit(data, **design) for data in (x, X))
    assert chunked.notes_ == whole.notes_
    assert_allclose(chunked.scores_, whole.scores_, atol=1e-7)
    assert_allclose(chunked.score_samples(X, **design), whole.score_samples(x, **design))
    lazy = chunked.correct(X, **design)
    assert isinstance(lazy, da.Array) and lazy.dtype == np.float32
    assert_allclose(lazy.compute(), whole.correct(x, **design), atol=1e-5)


def test_a_store_is_never_read_whole(studies, design, bfr, tmp_path, monkeypatch):
    X, read, sizes = on_disk(studies.X.to_numpy(), tmp_path), zarr.Array.__getitem__, []
    monkeypatch.setattr(
        zarr.Array, "__getitem__", lambda *key: sizes.append(len(x := read(*key))) or x
    )
    assert_allclose(lt.BFR(types="real").fit(X, **design).scores_, bfr.scores_, atol=1e-8)
    assert max(sizes) == 13


def test_stored_gaps_are_loaded_and_stored_counts_are_not_taken_for_real(studies, design):
    x = cases.with_gaps(studies, 0.1, 0).X.to_numpy()
    masked = da.ma.masked_equal(da.from_array(np.nan_to_num(x, nan=-999), chunks=30), -999)
    fits = [lt.BFR().fit(data, **design) for data in (x, masked)]
    assert_allclose(fits[0].scores_, fits[1].scores_)
    with pytest.raises(lt.InputError, match="raw counts"):
        lt.BFR().fit(da.from_array(cases.with_counts(studies, 9, 0)[0].X.to_numpy()))


def as_anndata(studies, kind=np.asarray):
    obs = studies.covariates.assign(study=studies.batch.astype(object).astype("category"))
    var = pd.DataFrame(index=studies.X.columns.astype(object))
    return anndata.AnnData(
        kind(studies.X.to_numpy()),
        obs.set_axis(obs.index.astype(object)),
        var,
        {"source": "simulated"},
    )


@pytest.mark.parametrize("backed", [None, "r"])
@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_anndata_goes_in_and_comes_out(studies, design, bfr, tmp_path, kind, backed):
    as_anndata(studies, kind).write_h5ad(tmp_path / "x.h5ad")
    data = anndata.read_h5ad(tmp_path / "x.h5ad", backed=backed)
    named = {"batch": "study", "covariates": ["dose"]}
    model = lt.BFR().fit(data, **named)
    result = model.correct(data, **named)
    assert list(model.loadings_.index) == list(studies.X.columns)
    assert_allclose(np.asarray(result.X), bfr.correct(studies.X, **design), atol=1e-8)
    assert_allclose(result.obsm["X_bfr"], bfr.scores_, atol=1e-8)
    assert_allclose(result.varm["bfr_loadings"], bfr.loadings_, atol=1e-8)
    assert result.obs.equals(data.obs) and result.uns["source"] == "simulated"
    with pytest.raises(lt.InputError, match="Did you mean 'study'"):
        model.transform(data, batch="Study", covariates="dose")


@pytest.mark.parametrize(("suffix", "most_cells"), [(".h5ad", 1e8), (".h5ad", 0), (".zarr", 0)])
@pytest.mark.filterwarnings("ignore::UserWarning")  # AnnData's, on its coming Zarr defaults
def test_the_command_line_takes_anndata(
    cli, studies, design, bfr, tmp_path, monkeypatch, suffix, most_cells
):
    monkeypatch.setattr(annotated, "_MOST_CELLS_IN_MEMORY", most_cells)
    data, source = as_anndata(studies, sparse.csr_matrix), tmp_path / f"x{suffix}"
    (data.write_zarr if suffix == ".zarr" else data.write_h5ad)(source)
    data.obs.to_csv(tmp_path / "meta.csv")
    for meta in ((), ("--meta", tmp_path / "meta.csv")):
        options = (
            *meta,
            "--batch",
            "study",
            "--covariates",
            "dose",
            "--out",
            tmp_path / "out",
            "--force",
        )
        assert cli("integrate", source, *options)[0] == 0
    read = anndata.read_zarr if suffix == ".zarr" else anndata.read_h5ad
    assert_allclose(
        read(tmp_path / f"out/corrected{suffix}").X, bfr.correct(studies.X, **design), atol=1e-8
    )
