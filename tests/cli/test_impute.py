import pandas as pd

import latentia as lt


def test_only_the_gaps_change(cli, tmp_path):
    table = lt.simulate_table(80, 12, 1, random_state=0).table.round(2)
    table.insert(0, "id", [f"{i:03}" for i in range(80)])
    table.to_csv(tmp_path / "in.csv", index=False, na_rep="NA")
    options = "--types", "ordinal5=none<low<mid<high"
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


def test_cells_stay_as_typed_and_fills_are_spelt_like_them(cli, tmp_path):
    rows = [
        f'"{k % 3},2",{["+ve", "-ve"][k % 2]},{["TRUE", "FALSE"][k % 2]},0{k % 4}7,{k % 7}.50'
        for k in range(60)
    ]
    rows[5], rows[9] = '"1,2",-ve,,,5.50', ",,,,"
    (tmp_path / "in.csv").write_text("\n".join(["note,test,flag,site,dose", *rows]))
    options = "--out", tmp_path / "out.csv", "--exclude", "note"
    assert cli("impute", tmp_path / "in.csv", *options)[0] == 0
    before, after = (pd.read_csv(tmp_path / name, dtype=str) for name in ("in.csv", "out.csv"))
    assert after.mask(before.isna()).equals(before)
    assert after.loc[5, "flag"] == "FALSE"
    for name in ("test", "flag", "site", "dose"):
        assert set(after[name]) == set(before[name].dropna())


def test_copies_come_in_the_long_form(cli, tmp_path):
    table = lt.simulate_table(80, 6, 1, random_state=0).table.round(2)
    table.to_csv(tmp_path / "in.csv", index=False)
    options = "--copies", 3, "--bounds", f"{table.columns[0]}=-99:", "--structural", "none"
    assert cli("impute", tmp_path / "in.csv", "--out", tmp_path / "out.csv", *options)[0] == 0
    read = lt.read_table(tmp_path / "in.csv")
    ours = lt.load(tmp_path / "out.latentia").sample_imputations(3, long=True)
    long = lt.read_table(tmp_path / "out.csv")
    assert long[".imp"].tolist() == sorted([0, 1, 2, 3] * 80)
    pd.testing.assert_frame_equal(long.iloc[:80, 2:], read, check_dtype=False)
    assert long[80:].notna().all(axis=None)
    pd.testing.assert_frame_equal(long, ours, check_dtype=False)


def test_features_writes_the_feature_model(cli, tmp_path):
    lt.simulate_table(200, 12, 1, random_state=0).table.to_csv(tmp_path / "in.csv", index=False)
    status, output, _ = cli("features", tmp_path / "in.csv", "--out", tmp_path, "--n-sweeps", 60)
    assert (status, "Found 1 latent feature" in output) == (0, True)
    written = pd.read_csv(tmp_path / "membership.csv", index_col=0)
    pd.testing.assert_frame_equal(written, lt.load(tmp_path / "fit.latentia").membership_)
