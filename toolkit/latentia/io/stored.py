"""A matrix that stays on disk or on a Dask cluster, and is read in chunks of rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from latentia.contracts import Array, InputError
from latentia.contracts.extras import optional
from latentia.contracts.limits import require_memory

Sums = dict[Any, Array]
"""What some rows yield. Arrays under the same key are combined."""

_TASK_CELLS = 1 << 22
_FAN_IN = 4


def is_stored(X: Any) -> bool:
    """Dask and Zarr arrays, HDF5 data sets, and AnnData's sparse matrices on disk."""
    if isinstance(X, np.ndarray) or issparse(X):  # also the view that a subset of an AnnData has
        return isinstance(X, np.memmap)
    home = type(X).__module__.partition(".")[0]
    return home in ("dask", "zarr", "h5py", "anndata") and hasattr(X, "dtype")


def merged(parts: Iterable[Sums], combine: np.ufunc) -> Sums:
    total: Sums = {}
    for part in parts:
        for key, values in part.items():
            total[key] = combine(total[key], values) if key in total else values
    return total


def in_order(parts: Sums) -> Array:
    """From arrays keyed by their first row."""
    return np.concatenate([parts[key] for key in sorted(parts)])


def _dense(block: Any) -> Array:
    if np.ma.isMaskedArray(block):
        return np.ma.filled(block.astype(float), np.nan)
    return block.toarray() if issparse(block) else np.asarray(block)


def _on_rows(work: Callable[[int, Array], Any], first: int, block: Any) -> Any:
    return work(first, _dense(block))


def _on_slice(work: Callable[[int, Array], Any], array: Any, first: int, stop: int) -> Any:
    return work(first, _dense(array[first:stop]))


@dataclass(frozen=True)
class Stored:
    array: Any
    samples: pd.Index
    variables: pd.Index
    labelled: bool

    @classmethod
    def of(cls, array: Any) -> Stored:
        if len(array.shape) != 2 or not np.prod(array.shape) > 0:
            raise InputError(
                f"X must have samples in rows and variables in columns, in known numbers, but its "
                f"shape is {array.shape}."
            )
        return cls(array, pd.RangeIndex(array.shape[0]), pd.RangeIndex(array.shape[1]), False)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.samples), len(self.variables)

    @property
    def _scheduler(self) -> str | None:
        """Open files cannot be sent to a cluster, so only a Dask array is worked on there."""
        return None if hasattr(self.array, "dask") else "synchronous"

    def _tasks(self, work: Callable[[int, Array], Any]) -> list[tuple[int, Any]]:
        """Each chunk's length, and a task that calls `work` with its first row and its cells."""
        (n, p), tasks, delayed = self.shape, [], optional("dask", "dask").delayed
        if self._scheduler is None:
            array = self.array.rechunk({1: -1})
            shared, first = delayed(work, traverse=False, pure=False), 0  # sent once to each worker
            for length, block in zip(array.chunks[0], array.to_delayed().ravel(), strict=True):
                tasks.append((length, delayed(_on_rows)(shared, first, block)))
                first += length
            return [task for task in tasks if task[0]]
        step = max(_TASK_CELLS // p, 1)
        if (stored := (getattr(self.array, "chunks", None) or (1,))[0]) <= 8 * step:
            step = stored * max(step // stored, 1)  # so that no stored chunk is unpacked twice
        read = delayed(partial(_on_slice, work, self.array), traverse=False, pure=False)
        return [(min(step, n - i), read(i, min(i + step, n))) for i in range(0, n, step)]

    def fold(self, work: Callable[[int, Array], Sums], combine: np.ufunc = np.add) -> Sums:
        parts, delayed = [task for _, task in self._tasks(work)], optional("dask", "dask").delayed
        while len(parts) > 1:  # as a tree, so that few partial sums are alive at once
            groups = (parts[i : i + _FAN_IN] for i in range(0, len(parts), _FAN_IN))
            parts = [delayed(merged)(group, combine) for group in groups]
        return parts[0].compute(scheduler=self._scheduler)

    def map(self, work: Callable[[int, Array], Array], dtype: Any) -> Any:
        """A Dask array of the same shape, which is computed only when it is read or written."""
        p, da = self.shape[1], optional("dask.array", "dask")
        return da.concatenate(
            [da.from_delayed(task, (m, p), dtype) for m, task in self._tasks(work)]
        )

    def as_dask(self) -> Any:
        """From which any rows can be taken."""
        return self.map(lambda _, x: x, self.array.dtype)

    def part(self, rows: slice, columns: slice = slice(None)) -> Array:
        block = self.array[rows, columns]
        return _dense(block.compute() if self._scheduler is None else block)

    def load(self, why: str) -> Any:
        n, p = self.shape
        remedy = f"Only complete, real data are fitted in chunks, and {why}."
        require_memory(3 * 8 * n * p, f"Loading {n:,} × {p:,}", remedy)
        values = self.part(slice(None))
        return (
            pd.DataFrame(values, self.samples, self.variables, copy=False)
            if self.labelled
            else values
        )
