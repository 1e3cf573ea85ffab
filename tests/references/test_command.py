"""`python -m validation`, on scripts made for the purpose."""

import importlib
import sys

import pytest

from validation import page
from validation.__main__ import PAGE, find_parts, main

SCRIPT = '''"""What the script is for."""
from validation.checks import Sheet

def steady(sheet: Sheet) -> None:
    """How it is measured."""
    sheet.check("seed", sheet.options.seed, most=10)
    for index in range(sheet.options.runs or 0):
        sheet.show("filler", index)

def needy(sheet: Sheet) -> None:
    """With and without data."""
    sheet.show("always", sheet.options.seed)
    if sheet.has("data", "the real one"):
        sheet.check("real", 0.5, least=0)

def broken(sheet: Sheet) -> None:
    raise ZeroDivisionError

def helper(sheet: Sheet, other: int) -> None: ...
'''


@pytest.fixture
def command(tmp_path, monkeypatch):
    (tmp_path / "made").mkdir()
    (tmp_path / "made" / "new.py").write_text(SCRIPT)
    monkeypatch.syspath_prepend(tmp_path)
    path = tmp_path / "page.md"
    path.write_text("By hand.\n\n<!-- gone.part -->\n- stale: 1\n<!-- end -->\n")

    def run(line):
        parts = find_parts(importlib.import_module("made"))
        return main(parts, [*line.split(), "--page", str(path)]), path.read_text("utf-8")

    yield run
    del sys.modules["made"], sys.modules["made.new"]


def test_a_new_script_gets_a_section_with_its_method(command):
    failed, text = command("new.steady --seed 3")
    blocks = page.blocks(text)
    assert not failed
    assert text.startswith("By hand.") and "What the script is for." in text
    assert list(blocks) == ["new.steady", "new.needy", "new.broken"]
    assert all(s in blocks["new.steady"] for s in ("How it is", "seed 3;", "cores", "seed: 3"))
    assert blocks["new.needy"].endswith("Not run.")


def test_a_rerun_replaces_only_its_own_block(command):
    _, before = command("new.steady new.needy --seed 3")
    _, after = command("*.steady --seed 4")
    old, new = (page.blocks(text)["new.steady"] for text in (before, after))
    assert "seed: 4" in new
    assert after == before.replace(old, new)
    assert command("new.steady --seed 5 --print-only")[1] == after


def test_a_miss_fails_and_stays_in_view(command):
    failed, text = command("new.steady --seed 11 --runs 20")
    assert failed
    assert text.index("**Missed.** seed: 11") < text.index("<details>") < text.index("filler")


def test_a_part_that_breaks_fails_but_the_others_run(command):
    failed, text = command("new.broken new.steady --seed 3")
    assert failed and "seed: 3" in text


def test_not_run_never_replaces_figures(command, capsys):
    assert "the real one: not run" in command("new.needy --seed 1")[1]
    assert "always: 2" in command("new.needy --seed 2")[1]
    _, whole = command("new.needy --seed 3 --data .")
    assert "real: 0.5" in whole and "not run" not in whole
    capsys.readouterr()
    assert command("new.needy --seed 4")[1] == whole
    assert "Not run, wholly or in part: new.needy" in capsys.readouterr().out


@pytest.mark.parametrize("line", ["new.stedy", "new --data nowhere"])
def test_a_mistake_is_refused_before_any_work(command, capsys, line):
    with pytest.raises(SystemExit, match="2"):
        command(line)
    assert capsys.readouterr().out == ""


def test_every_block_of_the_page_belongs_to_a_part():
    blocks = page.blocks(PAGE.read_text("utf-8"))
    assert blocks and set(blocks) <= set(find_parts())
