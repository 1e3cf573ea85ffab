import os
import subprocess
import sys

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
