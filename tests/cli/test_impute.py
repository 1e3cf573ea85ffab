import pandas as pd

import latentia as lt


def test_only_the_gaps_change(cli, tmp_path):
    table = lt.simulate_table(80, 12, 1, random_state=0).table.round(2)
    table.insert(0, "id", [f"{i:03}" for i in range(80)])
    table.to_csv(tmp_path / "in.csv", index=False, na_rep="NA")
    options = "--types", "ordinal5=none<low<mid<high", "--n-sweeps", 60
    status, output, notes = cli(
        "impute", tmp_path / "in.csv", "--out", tmp_path / "out.csv", *options
    )
    assert status == 0
    assert "Read as ordinal: 'ordinal5'" in output
    assert "as IDs: 'id'" in notes
    before, after = (pd.read_csv(tmp_path / name, dtype=str) for name in ("in.csv", "out.csv"))
    assert after.notna().all(axis=None)
    assert after.mask(before.isna()).equals(before)
    assert lt.load(tmp_path / "out.latentia").types_["count3"] == "count"


def test_the_input_is_never_overwritten(cli, tmp_path):
    (tmp_path / "in.csv").write_text("a,b\n1,2\n")
    status, _, errors = cli("impute", tmp_path / "in.csv", "--out", tmp_path / "in.csv", "--force")
    assert (status, "is an input" in errors) == (2, True)
