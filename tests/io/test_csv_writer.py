import sys

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.io.csv_writer import write_csv


def test_orjson_and_arrow_write_the_same_numbers(tmp_path, monkeypatch):
    pytest.importorskip("orjson")
    rng = np.random.default_rng(0)
    values = rng.standard_normal((6, 40)) * 10.0 ** rng.integers(-300, 300, (6, 40))
    values[:, 0] = [np.nan, -0.0, 5e-324, np.finfo(float).max, 0.1 + 0.2, 2.0**53 + 2]
    values[:, 1], values[:, 2] = np.nan, np.arange(6)
    labels = pd.Index(["a", 'b "c", d', "=1+1", "007", "é", "-x"], name="id")
    table = pd.DataFrame(values, labels).add_prefix("x")

    write_csv(table, quick := tmp_path / "orjson.csv")
    monkeypatch.setitem(sys.modules, "orjson", None)  # as on Python 3.15
    write_csv(table, plain := tmp_path / "arrow.csv")

    assert quick.read_bytes() != plain.read_bytes()
    for path in (quick, plain):
        found = lt.read_table(path, index=True).astype(float)
        pd.testing.assert_frame_equal(found, table, check_exact=True)
