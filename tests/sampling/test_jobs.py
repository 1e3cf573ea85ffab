"""Where jobs run: on one thread, on several, or on a cluster."""

import os
from pathlib import Path

import dask.array as da
import joblib
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import latentia as lt
from latentia.io import stored
from latentia.sampling.jobs import job_count, run_jobs
from latentia_plugins.priors.mom import Mom
from validation import bfr_cases as cases
from validation.checks import measure, parser_for


@pytest.fixture
def cluster():
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(2, **options) as local, Client(local, set_as_default=False) as client:
        yield client


def dying_once(marker):
    """A function that ends the first worker to call it."""
    client = os.getpid()

    def call(value):
        if os.getpid() != client and not Path(marker).exists():
            Path(marker).touch()
            os._exit(1)
        return value

    return call


def test_a_cluster_gives_the_same_fit_though_a_worker_dies(
    cluster, studies, design, bfr, tmp_path, monkeypatch
):
    monkeypatch.setattr(stored, "_TASK_CELLS", 1500)
    X = da.from_array(studies.X.to_numpy(), chunks=(45, -1))
    X = X.map_blocks(dying_once(tmp_path / "died"), meta=X._meta)
    with cluster.as_current(), da.core.config.set(scheduler=cluster):
        model = lt.BFR().fit(X, **design)
    assert (tmp_path / "died").exists()
    assert_allclose(model.scores_, bfr.scores_, atol=1e-8)


@pytest.mark.filterwarnings("ignore::latentia.LatentiaWarning")
def test_chains_and_folds_run_on_a_cluster_though_a_worker_dies(cluster, studies, design, tmp_path):
    die = dying_once(tmp_path / "died")

    class Mortal(Mom):
        def draw(self, *arguments):
            return die(Mom.draw(self, *arguments))

    def results():
        chains = {"n_sweeps": 20, "n_chains": 2, "random_state": 0}
        return [
            cases.fit(studies, method="gibbs", prior=Mortal(), **chains).loadings_,
            lt.GLFM(**chains).fit(studies.X.iloc[:, :12]).membership_,
            lt.choose_bfr(
                studies.X, {"n_factors": [1, 3]}, n_folds=2, random_state=0, **design
            ).table,
        ]

    local = results()
    with joblib.parallel_config(backend="dask", client=cluster):
        assert os.getpid() not in run_jobs(lambda *_: os.getpid(), range(4), job_count(None, 0), [])
        remote = results()
    assert (tmp_path / "died").exists()
    assert all(here.equals(there) for here, there in zip(local, remote, strict=True))


def test_calibration_replicates_run_on_a_cluster(cluster):
    def part(sheet):
        sheet.figures += joblib.Parallel(-1)(joblib.delayed(os.getpid)() for _ in range(4))

    options = parser_for(None).parse_args(["--scheduler", cluster.scheduler.address])
    assert os.getpid() not in measure(part, options).figures


def test_by_default_only_a_large_job_gets_threads():
    assert (job_count(None, 1e4), job_count(3, 1e4)) == (1, 3)
    assert job_count(None, 1e7) == job_count(-1, 0) == joblib.cpu_count()
