import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

import latentia as lt
from latentia.cli.main import main
from validation.bfr_cases import design_of

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture
def studies():
    return lt.simulate_studies(90, 60, 3, n_batches=3, random_state=5)


@pytest.fixture
def design(studies):
    return design_of(studies)


@pytest.fixture
def bfr(studies, design):
    return lt.BFR().fit(studies.X, **design)


@pytest.fixture
def cli(capsys):
    """Run a command, and return its status, output and errors."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return (stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def rscript(tmp_path_factory):
    """Run R code with the package installed from a tarball, and return its output."""
    library = tmp_path_factory.mktemp("library")
    build = [
        "R",
        "CMD",
        "build",
        "--no-build-vignettes",
        Path(__file__).parents[1] / "r_bridge/latentia",
    ]
    subprocess.run(build, cwd=library, check=True)
    subprocess.run(["R", "CMD", "INSTALL", "-l", library, *library.glob("*.tar.gz")], check=True)
    env = os.environ | {"R_LIBS": str(library), "RETICULATE_PYTHON": sys.executable}

    def run(code, folder, **more):
        (folder / "script.R").write_text(code)
        return subprocess.check_output(
            ["Rscript", "script.R"], cwd=folder, env=env | more, text=True
        )

    return run
