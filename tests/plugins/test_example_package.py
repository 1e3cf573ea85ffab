"""plugins/example, installed in a throw-away folder and used by name alone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import latentia as lt

EXAMPLE = Path(__file__).parents[2] / "plugins/example"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    offline = ["--no-index", "--no-deps", "--no-build-isolation"]
    install = ["install", "--quiet", *offline, "--target", site, EXAMPLE]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))


@pytest.fixture
def python(path, tmp_path):
    def run(*arguments):
        env = os.environ | {"PYTHONPATH": path}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


@pytest.fixture(autouse=True)
def files(tmp_path):
    studies = lt.simulate_studies(120, 24, 2, random_state=0)
    X = studies.X - 0.9 * studies.X.mean()
    shares = (0.5 + X / 8).clip(0, 1)
    shares.to_csv(tmp_path / "shares.csv")
    shares.mask(X.rank() == 60).to_csv(tmp_path / "gaps.csv", index=False)
    studies.covariates.join(studies.batch).to_csv(tmp_path / "meta.csv")
    trial = lt.simulate_trial(600, 20, random_state=0).table
    trial.loc[:5, "outcome"] += 500  # slips of the keyboard, which hide the markers from `linear`
    trial.to_csv(tmp_path / "trial.csv", index=False)


def test_its_own_tests_pass(python):
    assert " passed" in python("-m", "pytest", "-q", "-p", "no:cacheprovider", EXAMPLE / "tests")


IN_PYTHON = """
import latentia as lt
X, meta = (lt.read_table(f"{name}.csv", index=True) for name in ("shares", "meta"))
names = {"types": "fraction", "prior": "horseshoe", "n_sweeps": 40, "n_chains": 1}
design = {"batch": meta["batch"], "covariates": meta[["dose"]]}
for method in ("variational", "em", "gibbs"):
    fit = lt.BFR(4, method=method, **names, random_state=0).fit(X, **design)
    assert fit.n_factors_ >= 2 and fit.correct(X, **design).stack().between(0, 1).all()
lt.GLFM(**names, random_state=0).fit(X).save("glfm.latentia")
assert lt.load("glfm.latentia").n_features_ > 0
roles = {"arm": "arm", "control": "placebo", "outcome": "outcome", "random_state": 0}
for model in ("linear", "huber"):
    found = lt.find_biomarkers(lt.read_table("trial.csv"), **roles, model=model)
    print(model, *sorted(found.predictive.query("selected").index))
"""


def test_from_python(python, tmp_path):
    linear, huber = (line.split() for line in python("-c", IN_PYTHON).splitlines())
    assert linear == ["linear"]
    assert set(huber) >= {"m6", "m7", "m8", "m9", "m10"}
    with pytest.raises(lt.InputError, match=r"'(horseshoe|fraction)'\. Install it"):
        lt.load(tmp_path / "glfm.latentia")  # in this process it is not installed


def test_from_the_command_line(python, tmp_path):
    def latentia(line):
        return python("-c", "from latentia.cli.main import main; main()", *line.split())

    assert latentia("plugins").count("latentia-example") == 3
    names = "--types fraction --prior horseshoe"
    latentia(f"integrate shares.csv --meta meta.csv --batch batch {names} --out bfr")
    latentia(f"features gaps.csv {names} --n-sweeps 40 --n-chains 1 --out glfm")
    assert "Read as fraction" in latentia("impute gaps.csv --types fraction --out filled.csv")
    for report in ("bfr/report.html", "glfm/report.html"):
        assert "prior horseshoe 1, likelihood fraction 1" in (tmp_path / report).read_text()
    roles = "--arm arm --control placebo --outcome outcome"
    output = latentia(f"biomarkers trial.csv {roles} --model huber --out found")
    assert "robust mean difference" in output
    assert "predictive markers at" in output


IN_R = """
library(latentia)
x <- read.csv("shares.csv", row.names = 1)
merged <- bfr(x, read.csv("meta.csv")$batch, types = "fraction", prior = "horseshoe")
features <- glfm(x, types = "fraction", prior = "horseshoe", n_sweeps = 40, n_chains = 1)
for (fit in list(merged, features)) cat(unique(fit$types), fit$settings$prior, "\\n")
trial <- read.csv("trial.csv")
find_biomarkers(outcome ~ ., trial, "arm", "placebo", model = "huber", random_state = 0)
"""


@pytest.mark.r
def test_from_r(path, rscript, tmp_path):
    output = rscript(IN_R, tmp_path, PYTHONPATH=path)
    assert output.count("fraction horseshoe") == 2
    assert "robust mean difference" in output
    assert "predictive markers at" in output
