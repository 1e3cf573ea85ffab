"""Row numbers in front of a table are never taken for the sample IDs."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import latentia as lt


@pytest.mark.parametrize("front", ["", "X", "...1", "Unnamed: 0"])
@pytest.mark.parametrize(
    ("name", "ids"), [("sample", "312"), ("id", "312"), ("ID", "234"), ("array", "cab")]
)
def test_the_ids_follow_the_row_numbers(from_text, front, name, ids):
    lines = (f"{row},{id},b{row % 2}\n" for row, id in enumerate(ids, 1))
    table = from_text(f"{front},{name},batch\n" + "".join(lines), index=True)
    assert (table.index.name, list(table.index), list(table)) == (name, list(ids), ["batch"])


def test_nameless_numbers_are_ids_if_nothing_else_is(from_text):
    table = from_text(",file,age\n1001,a.cel,61\n1002,b.cel,50\n", index=True)
    assert (list(table.index), list(table)) == (["1001", "1002"], ["file", "age"])


def test_two_readings_are_refused_until_one_is_named(from_text):
    text = ",batch,tube\n1,a,3\n2,b,1\n3,a,2\n"
    with pytest.raises(lt.InputError, match=r"'tube'.*index="):
        from_text(text, index=True)
    assert from_text(text, index="tube").to_dict() == {"batch": {"3": "a", "1": "b", "2": "a"}}
    assert list(from_text(text, index="").index) == ["1", "2", "3"]


@pytest.fixture
def integrate(cli, studies, tmp_path):
    """Samples 1 to n, with metadata in another order under R's row numbers."""

    def run(name, *extra, numbered_rows=False):
        ids = np.arange(1, 91)
        X = studies.X.set_axis(ids)
        if numbered_rows:
            X = X.rename_axis(name).iloc[::-1].reset_index().set_axis(ids)
        X.to_csv(tmp_path / "x.csv")
        meta = pd.DataFrame({"study": studies.batch.array, name: ids})
        meta.sample(frac=1, random_state=0).set_axis(ids).to_csv(tmp_path / "meta.csv")
        files = tmp_path / "x.csv", "--meta", tmp_path / "meta.csv", "--out", tmp_path / "out"
        status, _, errors = cli("integrate", *files, "--batch", "study", *extra)
        if status:
            return errors
        return pd.read_csv(tmp_path / "out/scores.csv", index_col=0).sort_index()

    return run


@pytest.mark.parametrize("numbered_rows", [False, True])
def test_the_command_matches_on_the_id_column(integrate, studies, numbered_rows):
    expected = lt.BFR().fit(studies.X, batch=studies.batch).scores_
    assert_allclose(integrate("sample_id", numbered_rows=numbered_rows), expected, atol=1e-6)


def test_the_command_asks_which_column_holds_the_ids(integrate, studies):
    assert "'tube' all hold the sample IDs" in integrate("tube")
    expected = lt.BFR().fit(studies.X, batch=studies.batch).scores_
    assert_allclose(integrate("tube", "--sample-id", "tube"), expected, atol=1e-6)
