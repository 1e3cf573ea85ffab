"""Labels that look like numbers, or like a gap, stay labels in every role."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import latentia as lt
from latentia.encoding.schema import learn_schema

SPELLINGS = [
    ["1.1", "1.10", "1.2"],
    ["01", "1", "2"],
    ["100", "1E2", "2E1"],
    ["12345678901234567890", "12345678901234567891", "7"],
    ["APAC", "EU", "NA"],
]


def respelt(batch, labels):
    return batch.map(dict(zip(["study1", "study2", "study3"], labels, strict=True)))


@pytest.mark.parametrize("labels", SPELLINGS)
def test_as_batches(studies, tmp_path, labels):
    respelt(studies.batch, labels).to_csv(tmp_path / "meta.csv")
    batch = lt.read_table(tmp_path / "meta.csv", index=True)["batch"]
    model, expected = (lt.BFR().fit(studies.X, batch=each) for each in (batch, studies.batch))
    assert list(model.noise_variance_) == labels
    assert_allclose(model.scores_, expected.scores_)
    last = batch == labels[2]  # alone, without the other labels as a hint
    assert_allclose(model.transform(studies.X[last], batch=batch[last]), model.scores_[last])


def test_a_batch_that_prints_like_a_known_one_is_new(cli, studies, tmp_path):
    batch = respelt(studies.batch, ["1.1", "1.2", "1.10"])
    old = batch != "1.10"
    for name, rows in (("old", old), ("new", ~old)):
        studies.X[rows].to_csv(tmp_path / f"{name}.csv")
        batch[rows].to_csv(tmp_path / f"{name}-meta.csv")
    known = lt.read_table(tmp_path / "old-meta.csv", index=True)["batch"]
    lt.BFR().fit(studies.X[old], batch=known).save(tmp_path / "fit")
    files = tmp_path / "fit", tmp_path / "new.csv", "--meta", tmp_path / "new-meta.csv"
    assert cli("adapt", *files, "--batch", "batch", "--out", tmp_path / "out")[0] == 0
    assert list(lt.load(tmp_path / "out/fit.latentia").noise_variance_) == [1.1, 1.2, "1.10"]


def test_a_fit_on_numbers_knows_them_with_leading_zeros(studies):
    model = lt.BFR().fit(studies.X, batch=respelt(studies.batch, [1, 2, 3]))
    padded = respelt(studies.batch, ["01", "02", "03"])
    assert_allclose(model.transform(studies.X, batch=padded), model.scores_)


def test_a_number_cannot_choose_between_two_labels(studies):
    model = lt.BFR().fit(studies.X, batch=respelt(studies.batch, SPELLINGS[0]))
    with pytest.raises(lt.InputError, match=r"not seen: '1\.1'"):
        model.transform(studies.X, batch=np.full(90, 1.1))


def test_as_arms_and_strata(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("latentia.api.base.Result.report", lambda _, path: path.touch())
    trial = lt.simulate_trial(120, 4, n_modules=2, module_size=1, random_state=0).table
    trial["site"] = ["a", "b", "c"] * 40
    roles = {"arm": "arm", "outcome": "outcome", "strata": "site"}
    expected = lt.find_biomarkers(trial, control="placebo", random_state=0, **roles)
    trial["arm"] = trial["arm"].map({"placebo": "1.1", "drug": "1.10"})
    trial["site"] = ["01", "1", "1E0"] * 40
    trial.to_csv(tmp_path / "trial.csv", index=False)
    options = [part for role, name in roles.items() for part in (f"--{role}", name)]
    cli("biomarkers", tmp_path / "trial.csv", *options, "--control", "1.1", "--out", tmp_path)
    found = lt.load(tmp_path / "fit.latentia")
    assert list(found.counts.index) == ["1.1", "1.10"]
    assert found.treatment_effect["estimate"] == pytest.approx(
        expected.treatment_effect["estimate"]
    )


def column_of(cells, kind=None):
    table = pd.DataFrame({"other": np.linspace(-1, 1, len(cells)), "x": cells})
    schema = learn_schema(table, {"x": kind} if kind else None)[0]
    return schema.left_out.get("x") or schema.column("x")


@pytest.mark.parametrize("labels", [*SPELLINGS, ["1.10", "1.20", "1.30"]])
def test_as_a_categorical_column(labels):
    assert list(column_of(labels * 8, "categorical").levels) == labels


@pytest.mark.parametrize("labels", [["001", "002", "010"], ["APAC", "EU", "NA"]])
def test_plain_codes_need_no_type(labels):
    assert list(column_of(labels * 8).levels) == labels


@pytest.mark.parametrize("ids", [[f"1.{i}" for i in range(1, 25)], [f"{i:04}" for i in range(24)]])
def test_as_ids(ids):
    assert "IDs" in column_of(ids)


def test_without_a_role_two_readings_are_refused(cli, studies, tmp_path):
    with pytest.raises(lt.InputError, match=r"'1\.1', '1\.10', which differ as labels.*types="):
        column_of(SPELLINGS[0] * 8)
    assert column_of(SPELLINGS[0] * 8, "real").levels is None
    studies.X.to_csv(tmp_path / "x.csv")
    studies.batch.to_frame().assign(site=SPELLINGS[0] * 30).to_csv(tmp_path / "meta.csv")
    files = tmp_path / "x.csv", "--meta", tmp_path / "meta.csv", "--out", tmp_path / "out"
    command = "integrate", *files, "--batch", "batch", "--covariates", "site"
    assert "--types" in cli(*command)[2]
    assert cli(*command, "--types", "site=categorical")[0] == 0
    assert list(lt.load(tmp_path / "out/fit.latentia").coef_) == ["site[1.10]", "site[1.2]"]


@pytest.mark.parametrize("cells", [["0.5", "0.50", "2", "2.0"] * 6, ["1.05", "1.1", "1.10"] * 8])
def test_measurements_typed_unevenly_are_numbers(cells):
    assert column_of(cells).likelihood.name == column_of(list(map(float, cells))).likelihood.name


def test_ordered_numbers_in_text_keep_their_order():
    assert list(column_of(["10.0", "2.5", "9.0"] * 8, "ordinal").levels) == ["2.5", "9.0", "10.0"]
