"""Numbers such as 999, which may stand for a gap, in every model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import latentia as lt
from latentia.encoding.checks.missing import refuse_missing_codes

pytestmark = pytest.mark.filterwarnings("ignore:The chains disagree")
AGES = list(range(20, 90, 2))


@pytest.mark.parametrize(
    "cells",
    [[*AGES, 999], [*AGES, -99], [*AGES, 998, 999], [0, 1] * 9 + [99], [*map(str, AGES), "999"]],
)
def test_a_code_far_outside_its_column_is_refused(cells):
    with pytest.raises(lt.InputError, match=r"'x' has .* far outside"):
        refuse_missing_codes(pd.DataFrame({"x": cells}), None)


def test_real_values_pass_and_only_a_clear_answer_settles_a_code():
    table = pd.DataFrame({"age": [*AGES, 99, 99], "days": [*AGES, 991, 999], "x": [*AGES, -99, 1]})
    refuse_missing_codes(table[["age", "days"]], None)
    for settled in ([], {"x": []}):
        refuse_missing_codes(table, settled)
    for unsettled in (None, [888], {"age": []}):
        with pytest.raises(lt.InputError, match="'x' has -99"):
            refuse_missing_codes(table, unsettled)


def test_among_many_genes_some_count_is_99_by_chance():
    counts = pd.DataFrame(np.random.default_rng(0).poisson(np.arange(300), (20, 300)))
    counts.iloc[0, 3] = 99
    refuse_missing_codes(counts, None)
    counts.iloc[:, ::2] = counts.iloc[:, ::2].mask(np.eye(20, 150, dtype=bool), 9999)
    with pytest.raises(lt.InputError, match="has 9999"):
        refuse_missing_codes(counts, None)


@pytest.fixture
def blank(studies):
    return studies.X.mask(np.eye(90, 60, dtype=bool))


def test_bfr(blank, design):
    coded = blank.fillna(-999)
    with pytest.raises(lt.InputError, match=r"missing=\[-999\]"):
        lt.BFR().fit(coded, **design)
    model, expected = lt.BFR(missing=[-999]).fit(coded, **design), lt.BFR().fit(blank, **design)
    for method in ("correct", "impute", "transform"):
        found = getattr(model, method)(coded, **design)
        assert_allclose(found, getattr(expected, method)(blank, **design))
    dose = design["covariates"].mask(design["covariates"] > 2.9, 999)
    with pytest.raises(lt.InputError, match="'dose' has 999"):
        lt.BFR().fit(blank, covariates=dose)


def test_glfm_and_its_command(blank, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(lt.Imputer, "report", lambda _, path: path.touch())
    blank = blank.iloc[:, :6].round(3)
    coded, chains = blank.fillna(999), {"n_sweeps": 20, "n_chains": 1, "random_state": 0}
    with pytest.raises(lt.InputError, match=r"missing=\[999\]"):
        lt.GLFM().fit(coded)
    model, expected = lt.GLFM(missing=999, **chains).fit(coded), lt.GLFM(**chains).fit(blank)
    assert_allclose(model.impute(coded), expected.impute(blank))
    coded.to_csv(tmp_path / "in.csv", index=False)
    options = "--missing", 999, "--out", tmp_path / "out.csv"
    assert cli("impute", tmp_path / "in.csv", *options)[0] == 0
    assert_allclose(lt.read_table(tmp_path / "out.csv"), expected.impute())
