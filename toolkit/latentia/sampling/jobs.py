"""Run chains or folds side by side: on threads, or on whichever joblib backend is active."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend
from threadpoolctl import threadpool_limits

from latentia.contracts import Plugin

KEPT = 100
"""Draws kept from the second half of each chain."""
_LEAST_WORK = 500_000  # below this, threads lose more time waiting for each other than they gain


@dataclass(frozen=True)
class Schedule:
    n_sweeps: int
    n_chains: int
    n_jobs: int | None
    on_sweep: Callable[[], object] = lambda: None


def kept_sweeps(n_sweeps: int, most: int = KEPT) -> set[int]:
    warm_up = n_sweeps // 2
    return set(
        np.linspace(n_sweeps - 1, warm_up, min(most, n_sweeps - warm_up)).round().astype(int)
    )


class _Stopped(Exception):
    """Another thread was interrupted or failed."""


class Watch:
    """A job's line to the caller, for progress and Ctrl-C. In another process it does nothing."""

    def __init__(self, on_step: Callable[[], object] = lambda: None) -> None:
        self.on_step, self.stop = on_step, threading.Event()

    def __reduce__(self) -> tuple[Any, ...]:
        return Watch, ()

    def check(self) -> None:
        if self.stop.is_set():
            raise _Stopped

    def step(self) -> None:
        self.check()
        self.on_step()


def job_count(n_jobs: int | None, work: float) -> int:
    """By default, all the cores or workers that there are. `work` is that of a job's step, in the
    cells of a BFR iteration on plain numbers that would take as long."""
    on_threads = getattr(get_active_backend(prefer="threads")[0], "uses_threads", False)
    return effective_n_jobs(n_jobs or (1 if on_threads and work < _LEAST_WORK else -1))


def run_jobs[Item, Outcome](
    job: Callable[[Item, Watch], Outcome],
    items: Iterable[Item],
    n_jobs: int,
    plugins: Iterable[Plugin],
    on_step: Callable[[], object] = lambda: None,
) -> list[Outcome]:
    """Each job gets one BLAS thread, so its result does not depend on where it runs."""
    items, watch = list(items), Watch(on_step)
    thread_safe, n_jobs = all(plugin.thread_safe for plugin in plugins), min(n_jobs, len(items))

    def run() -> list[Outcome]:
        # The outer limit keeps one thread from lifting the inner limit under another.
        with threadpool_limits(1):
            return Parallel(n_jobs, None if thread_safe else "sequential", prefer="threads")(
                delayed(_on_one_thread)(job, item, watch) for item in items
            )

    try:
        return _off_the_main_thread(run) if thread_safe and n_jobs == 1 else run()
    finally:
        watch.stop.set()


def _off_the_main_thread[Result](work: Callable[[], Result]) -> Result:
    """Only that thread gets Ctrl-C, which can crash numba while it takes in a Generator."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(copy_context().run, work)
    pool.shutdown(wait=False)
    while not wait([future], timeout=0.05).done:  # a wait without end would not see Ctrl-C from R
        pass
    return future.result()


def _on_one_thread[Item, Outcome](
    job: Callable[[Item, Watch], Outcome], item: Item, watch: Watch
) -> Outcome:
    with threadpool_limits(1):
        return job(item, watch)
