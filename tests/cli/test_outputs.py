"""A folder of results holds one run's files, whole, beside the user's own."""

import errno
import os
from pathlib import Path

import pytest

import latentia as lt

RESULTS = {"corrected.csv", "scores.csv", "loadings.csv", "inclusion.csv"}
RESULTS |= {"fit.latentia", "report.html", ".latentia-files.json"}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "results" / "merged"


@pytest.fixture
def integrate(cli, studies, tmp_path, out, monkeypatch):
    monkeypatch.setattr(lt.BFR, "report", lambda fit, path: path.write_text(fit.summary()))
    studies.X.to_csv(tmp_path / "x.csv")
    studies.batch.to_csv(tmp_path / "meta.csv")
    files = tmp_path / "x.csv", "--meta", tmp_path / "meta.csv"
    return lambda *extra: cli("integrate", *files, "--batch", "batch", "--out", out, *extra)


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


SAMPLED = "--method", "gibbs", "--n-sweeps", 4, "--n-chains", 1


def test_force_leaves_none_of_the_earlier_run_and_all_of_the_users(integrate, out):
    integrate(*SAMPLED)
    own = {"notes.txt": b"mine", "survival.csv": b"mine", "loadings_upper.csv": b"edited"}
    for name, content in own.items():
        (out / name).write_bytes(content)
    (out / "scores.csv").chmod(0o600)
    assert integrate("--force")[0] == 0
    assert contents(out).keys() == RESULTS | own.keys()
    assert contents(out).items() >= own.items()
    assert (out / "scores.csv").stat().st_mode & 0o777 == 0o600


def test_without_a_list_files_that_may_be_earlier_results_are_named(integrate, out):
    integrate(*SAMPLED)
    (out / ".latentia-files.json").unlink()
    before = contents(out)
    status, _, errors = integrate("--force")
    assert (status, contents(out)) == (2, before)
    assert "'loadings_lower.csv', 'loadings_upper.csv', which may be" in errors


@pytest.mark.parametrize("moves", [None, 1, 6, 9, 13])
def test_an_interruption_leaves_the_earlier_run_whole(integrate, out, monkeypatch, moves):
    integrate()
    before, replace, done = contents(out), Path.replace, []

    def interrupt(*_):
        raise KeyboardInterrupt

    def move(source, target):
        if out in (source.parent, target.parent):
            done.append(source)
        replace(source, target)
        if len(done) == moves:
            interrupt()

    monkeypatch.setattr(*((Path, "replace", move) if moves else (lt.BFR, "save", interrupt)))
    assert integrate("--force", "--n-factors", 1)[0] == 130
    assert contents(out) == before


def test_a_second_run_at_once_is_refused(integrate, out, monkeypatch):
    save, second = lt.BFR.save, []

    def save_during_another_run(fit, path):
        monkeypatch.setattr(lt.BFR, "save", save)
        second.extend(integrate("--force", "--n-factors", 1))
        save(fit, path)

    monkeypatch.setattr(lt.BFR, "save", save_during_another_run)
    assert integrate()[0] == 0
    assert second[0] == 2 and "Another run is writing" in second[2]
    assert contents(out).keys() == RESULTS
    assert lt.load(out / "fit.latentia").n_factors_ > 1


def test_what_a_killed_run_left_is_cleared(integrate, out):
    (out / ".latentia.part/new").mkdir(parents=True)
    (out / ".latentia.part/new/choice.csv").touch()
    (out / ".latentia.lock").touch()
    assert integrate()[0] == 0
    assert contents(out).keys() == RESULTS


@pytest.mark.parametrize("command", ["integrate", "impute"])
def test_a_read_only_folder_is_found_before_the_fit(integrate, cli, out, monkeypatch, command):
    def unless_inside(function):
        """Permissions do not bind root, who may be running the tests."""

        def call(path, *arguments, **options):
            if out in Path(path).parents:
                raise PermissionError(errno.EACCES, "Permission denied")
            return function(path, *arguments, **options)

        return call

    out.mkdir(parents=True)
    for name in ("open", "mkdir"):
        monkeypatch.setattr(os, name, unless_inside(getattr(os, name)))
    for model in (lt.BFR, lt.GLFM):
        monkeypatch.setattr(model, "fit", lambda *_, **__: pytest.fail("The fit began."))
    impute = "impute", out.parents[1] / "x.csv", "--out", out / "filled.csv"
    status, _, errors = integrate() if command == "integrate" else cli(*impute)
    assert status == 2
    assert f"Cannot write to '{out}': Permission denied" in errors
