import io
import json
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import pytest

import latentia as lt
from latentia.persist.archive import read_archive, write_archive
from latentia_plugins.priors.gaussian import Gaussian


@pytest.fixture
def saved(bfr, tmp_path):
    bfr.save(tmp_path / "fit.latentia")
    return tmp_path / "fit.latentia"


def test_a_loaded_fit_is_the_same_fit(studies, design, bfr, saved):
    loaded = lt.load(saved)
    assert loaded.get_params() == bfr.get_params()
    for name in (
        "scores_",
        "loadings_",
        "inclusion_",
        "coef_",
        "batch_effects_",
        "noise_variance_",
    ):
        assert getattr(loaded, name).equals(getattr(bfr, name))
    for name in ("transform", "reconstruct", "correct", "score_samples"):
        assert getattr(loaded, name)(studies.X, **design).equals(
            getattr(bfr, name)(studies.X, **design)
        )


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(3),
        pd.Index([1, "1", (2, "b")], name=7),
        pd.Index(["a", "b", "c"], dtype=object),
        pd.CategoricalIndex(["b", "a", "b"], categories=["z", "b", "a"], ordered=True),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["x", None]),
        pd.date_range("2020-01-01", periods=3, tz="UTC")[[0, 2, 1]],
        pd.Index([date(2020, 1, d) for d in (1, 2, 3)]),
    ],
)
def test_labels_and_dtypes_survive(tmp_path, index):
    table = pd.DataFrame(
        {0: pd.array([1, None, 3], "Int8"), "t": ["a", None, "c"], 2.5: [True, 0, pd.NA]}, index
    )
    write_archive(tmp_path / "a", table)
    pd.testing.assert_frame_equal(read_archive(tmp_path / "a", None)[1], table)


def test_an_open_file_loads_and_stays_open(bfr, saved):
    with saved.open("rb") as file:
        assert lt.load(file).scores_.equals(bfr.scores_)
        assert not file.closed


def rewrite(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in (members | change(members)).items():
            archive.writestr(name, content)


def test_a_newer_format_is_refused(saved):
    rewrite(saved, lambda _: {"latentia.json": json.dumps({"format": 99})})
    with pytest.raises(lt.InputError, match="newer latentia"):
        lt.load(saved)


def test_a_pickle_inside_is_refused(saved):
    pickled = io.BytesIO()
    np.save(pickled, np.array([{}], dtype=object))
    rewrite(saved, lambda members: {n: pickled.getvalue() for n in members if n.endswith("npy")})
    with pytest.raises(lt.InputError, match="damaged"):
        lt.load(saved)


@pytest.mark.parametrize(
    "spoil",
    [lambda b: b[: len(b) // 2], lambda b: b"a,b\n", lambda b: b[:400] + b"spoilt" + b[406:]],
)
def test_a_damaged_or_foreign_file_is_refused(saved, spoil):
    saved.write_bytes(spoil(saved.read_bytes()))
    with pytest.raises(lt.InputError, match="not a fit saved by latentia"):
        lt.load(saved)


@pytest.mark.parametrize("accident", [KeyboardInterrupt, OSError])
def test_an_interrupted_save_leaves_the_earlier_file(bfr, saved, monkeypatch, accident):
    def fail(file, value):
        file.write(b"half")
        raise accident

    before = saved.read_bytes()
    monkeypatch.setattr(np, "save", fail)
    with pytest.raises(accident):
        bfr.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_an_unregistered_plugin_is_handed_to_load(studies, tmp_path):
    prior = type("Mine", (Gaussian,), {"name": "mine"})()
    lt.BFR(prior=prior).fit(studies.X).save(tmp_path / "fit")
    with pytest.raises(lt.InputError, match=r"prior 'mine'.*plugins="):
        lt.load(tmp_path / "fit")
    assert lt.load(tmp_path / "fit", plugins=[prior]).prior is prior
