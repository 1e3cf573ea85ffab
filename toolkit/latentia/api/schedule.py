"""Check how long and how widely a sampler is to run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from latentia.api.arguments import whole_number
from latentia.sampling.jobs import Schedule


def progress_bar(show: bool | None, unit: str, total: int | None = None) -> tqdm:
    """None shows it on a terminal only. A quick job never shows it."""
    hidden = None if show is None else not show
    return tqdm(total=total, unit=f" {unit}", disable=hidden, delay=0.5, leave=False)


def read_jobs(n_jobs: Any) -> int | None:
    """None leaves it to the size of the job, and −1 is every core."""
    return n_jobs if n_jobs in (None, -1) else whole_number("n_jobs", n_jobs, 1)


@contextmanager
def scheduled(
    n_sweeps: Any, n_chains: Any, n_jobs: Any, progress: bool | None, stages: int = 1
) -> Iterator[Schedule]:
    """With no stages of sampling, the progress bar only counts."""
    n_sweeps = whole_number("n_sweeps", n_sweeps, 2)
    n_chains = whole_number("n_chains", n_chains, 1)
    with progress_bar(progress, "sweeps", stages * n_chains * n_sweeps or None) as bar:
        yield Schedule(n_sweeps, n_chains, read_jobs(n_jobs), bar.update)
