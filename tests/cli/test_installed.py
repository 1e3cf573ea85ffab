import os
import subprocess
import sys
import sysconfig
from pathlib import Path


def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site]
    subprocess.run([sys.executable, "-m", "pip", *install, Path(__file__).parents[2]], check=True)
    # -S hides the editable install, so anything that the wheel lacks is missed.
    path = os.pathsep.join([str(site), sysconfig.get_path("purelib")])
    output = subprocess.check_output(
        [sys.executable, "-S", site / "bin/latentia", "demo", "--out", "demo"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": path, "PATH": ""},
        text=True,
    )
    assert "Found 10 factors" in output
    assert "5 predictive markers" in output
    assert len(list(tmp_path.glob("demo/*/report.html"))) == 2
