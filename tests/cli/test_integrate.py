import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import latentia as lt
from validation import bfr_cases


@pytest.fixture
def integrate(cli, studies, tmp_path):
    def run(*extra, X=studies.X, meta=None):
        X.to_csv(tmp_path / "x.csv")
        meta = studies.covariates.assign(study=studies.batch) if meta is None else meta
        meta.to_csv(tmp_path / "meta.csv")
        return cli(
            *("integrate", tmp_path / "x.csv", "--meta", tmp_path / "meta.csv"),
            *("--batch", "study", "--covariates", "dose", "--out", tmp_path / "out", *extra),
        )

    return run


def test_it_writes_what_python_computes(integrate, studies, design, bfr, tmp_path):
    status, output, _ = integrate()
    assert (status, output[:15]) == (0, "Found 3 factors")
    corrected = bfr.correct(studies.X, **design)
    for name, table in (
        ("scores", bfr.scores_),
        ("loadings", bfr.loadings_),
        ("corrected", corrected),
    ):
        written = pd.read_csv(tmp_path / f"out/{name}.csv", index_col=0)
        pd.testing.assert_frame_equal(written, table, check_names=False)
    assert lt.load(tmp_path / "out/fit.latentia").n_factors_ == 3
    assert "Found 3 factors" in (tmp_path / "out/report.html").read_text()


def test_genes_in_rows_and_ids_in_a_later_column(integrate, studies, design, bfr, tmp_path):
    meta = studies.covariates.assign(study=studies.batch).iloc[::-1].reset_index()
    assert integrate(X=studies.X.T, meta=meta)[0] == 0
    written = pd.read_csv(tmp_path / "out/corrected.csv", index_col=0)
    assert_allclose(written.T, bfr.correct(studies.X, **design), atol=1e-9)


def test_it_overwrites_only_with_force(integrate, tmp_path):
    integrate()
    (tmp_path / "out/scores.csv").write_text("mine")
    status, _, errors = integrate()
    assert (status, "--force" in errors) == (2, True)
    assert (tmp_path / "out/scores.csv").read_text() == "mine"
    assert integrate("--force")[0] == 0


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (("--batch", "studdy"), "Did you mean 'study'?"),
        (("--prior", "nope"), "no prior named 'nope'"),
        (("--meta", "absent.csv"), "no file 'absent.csv'"),
    ],
)
def test_bad_input_is_one_message_and_status_2(integrate, tmp_path, extra, message):
    status, _, errors = integrate(*extra)
    assert (status, errors.count("\n")) == (2, 1)
    assert message in errors
    assert not (tmp_path / "out").exists()


def test_help_imports_no_numerical_library():
    code = "import sys, latentia.cli.main; print({'numpy', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_mixed_table_with_gaps_is_sampled_and_filled(cli, tmp_path):
    truth = lt.simulate_studies(80, 24, 2, random_state=0)
    table = bfr_cases.with_types(truth, ["real", "ordinal", "count"])[0].X
    table.iloc[:5, :3] = None
    table.to_csv(tmp_path / "x.csv")
    truth.batch.to_frame().assign(depth=2.0).to_csv(tmp_path / "meta.csv")
    status, *_ = cli(
        *("integrate", tmp_path / "x.csv", "--meta", tmp_path / "meta.csv", "--batch", "batch"),
        *("--types", "x2=none<low<mid<high", "--size-factor", "depth", "--impute"),
        *("--method", "gibbs", "--n-sweeps", 40, "--reference", "study1", "--out", tmp_path),
    )
    assert status == 0
    corrected, lower, loadings = (
        lt.read_table(tmp_path / f"{name}.csv", index=True)
        for name in ("corrected", "loadings_lower", "loadings")
    )
    assert corrected.notna().all(axis=None)
    assert set(corrected["x2"]) <= {"none", "low", "mid", "high"}
    assert (lower < loadings).mean(axis=None) > 0.95
    assert lt.load(tmp_path / "fit.latentia").types_["x2"] == "ordinal"


def test_settings_are_chosen_survival_is_related_and_a_batch_is_added(cli, tmp_path):
    truth = lt.simulate_studies(150, 40, 2, n_batches=3, random_state=0)
    time = pd.Series(truth.scores[:, 0], truth.X.index).rank()
    truth.covariates.assign(batch=truth.batch, days=time, died="yes").to_csv(tmp_path / "meta.csv")
    old = truth.batch != "study3"
    truth.X[old].to_csv(tmp_path / "old.csv")
    truth.X[~old].to_csv(tmp_path / "new.csv")
    design = "--meta", tmp_path / "meta.csv", "--batch", "batch", "--covariates", "dose"
    status, text, _ = cli(
        *("integrate", tmp_path / "old.csv", *design, "--out", tmp_path),
        *("--n-factors", "1,5", "--time", "days", "--event", "died"),
    )
    assert status == 0
    assert "n_factors=5 predicted" in text and "The factors order patients" in text
    assert lt.read_table(tmp_path / "risk.csv", index=True)["risk"].corr(time) < -0.9
    fit, new = tmp_path / "fit.latentia", tmp_path / "new.csv"
    assert cli("adapt", fit, new, *design, "--out", tmp_path / "new")[0] == 0
    scores = lt.read_table(tmp_path / "new/scores.csv", index=True)
    assert scores.corrwith(time).abs().max() > 0.9
