import os
import subprocess
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import latentia
from latentia_r.session import calls, catalogue, wire
from latentia_r.values import Converter

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCRIPT = """
import latentia, latentia_r
assert len(latentia.simulate_trial().table) == 180
try:
    latentia_r.dataset("iris")
except latentia_r.RUnavailableError as error:
    print(error)
"""


def test_without_r_there_is_one_clear_error_and_the_rest_works():
    bare = {name: value for name, value in os.environ.items() if name not in ("PATH", "R_HOME")}
    output = subprocess.check_output(
        [sys.executable, "-c", SCRIPT], env=bare | {"PATH": ""}, text=True
    )
    assert "needs R on the PATH, and rpy2" in output


def test_an_annotation_may_name_what_only_a_type_checker_imports(monkeypatch):
    def count(names: Sequence[str], figure: Figure | None = None) -> int:
        return len(names)

    monkeypatch.setattr(latentia, "load", count)
    arguments, no_fit = (wire.pack(Converter().to_r(value)) for value in ({"names": "age"}, None))
    assert calls.call("load", arguments, no_fit)["value"]["values"].tolist() == [1]
    assert "count(names, figure=None)" in catalogue.describe("load")
    for name in catalogue.offered():
        assert catalogue.describe(name)
