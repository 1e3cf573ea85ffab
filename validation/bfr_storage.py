"""BFR on more data than memory holds."""

import multiprocessing
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import latentia as lt
from latentia.contracts import Array
from latentia.simulate.studies import band_loadings
from validation.checks import Sheet, timed

_CAP = 1.5e9


def _fit_capped(path: Path, batch: Array) -> tuple[float, int, int, int]:
    import zarr
    from threadpoolctl import threadpool_limits

    resource.setrlimit(resource.RLIMIT_DATA, (int(_CAP), int(_CAP)))
    with threadpool_limits(1):
        seconds, model = timed(lambda: lt.BFR().fit(zarr.open_array(path, mode="r"), batch=batch))
    # Unlike getrusage, this does not inherit the peak of the process that started this one.
    peak = 1024 * int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return seconds, peak, model.n_factors_, model.n_iter_


def beyond_memory(sheet: Sheet) -> None:
    """A Zarr store of 2,000 variables in three batches, in a process that may allocate 1.5 GB."""
    import zarr

    rng, loadings, rates = np.random.default_rng(sheet.options.seed), band_loadings(2000), []
    for n in (50_000, 200_000):
        with tempfile.TemporaryDirectory() as folder:
            store = zarr.create_array(folder, shape=(n, 2000), chunks=(2000, 2000), dtype="f8")
            batch = rng.integers(3, size=n)
            for first in range(0, n, 2000):
                own = batch[first : first + 2000, None]
                noise = rng.standard_normal((2000, 2000)) * (1 + own / 4)
                store[first : first + 2000] = (
                    rng.standard_normal((2000, 10)) @ loadings.T + own + noise
                )
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                seconds, peak, factors, steps = pool.submit(
                    _fit_capped, Path(folder), batch
                ).result()
        name = f"{n:,} rows ({n * 16e-6:.1f} GB)"
        sheet.check(
            f"{name}: factors, after {steps} iterations and {seconds:.0f} s",
            factors,
            least=10,
            most=10,
        )
        sheet.check(f"{name}: peak memory in GB", peak / 1e9, most=_CAP / 1e9)
        rates.append(seconds / n)
    sheet.check("time for a row, in the larger over the smaller", rates[1] / rates[0], most=1.25)
