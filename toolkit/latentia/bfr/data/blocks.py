"""Rows sorted by batch: held in memory, or read in chunks from a store on every pass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from latentia.bfr.data.design import batch_slices
from latentia.contracts import Array
from latentia.io.stored import Sums, merged
from latentia.numerics.chunks import chunks, tiles

Work = Callable[[int, slice, Array], Sums]
"""Takes a batch's index, the sorted positions of some of its rows, and those rows."""
Change = Callable[[int, slice, slice, Array], object]
"""Alters rows in place. Its arguments are those of `Work`, with the columns after the rows."""


class ChunkedMatrix(Protocol):
    """The numbers of a matrix that stays on disk or on a cluster."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def fold(self, work: Callable[[int, Array], Sums], combine: np.ufunc, /) -> Sums:
        """Combine `work(first row, chunk)` over all chunks of rows."""

    def part(self, rows: slice, columns: slice, /) -> Array: ...


class Blocks(ABC):
    @abstractmethod
    def fold(self, work: Work, combine: np.ufunc = np.add) -> Sums:
        """Call `work` on all rows, a piece at a time, and combine the arrays under each key."""

    @abstractmethod
    def changed(self, change: Change) -> Blocks:
        """With the change applied: at once in memory, and on every later read from a store."""

    @abstractmethod
    def only(self, keep: NDArray[np.bool_]) -> Blocks:
        """With only the kept columns."""

    @abstractmethod
    def by_columns(self) -> Iterator[tuple[slice, Array]]:
        """All rows of a few columns at a time, not to be written to."""

    def by_batch(
        self, statistic: Callable[[slice, Array], Array], combine: np.ufunc = np.add
    ) -> Array:
        """`statistic(positions, rows)`, combined within each batch and stacked over batches."""
        sums = self.fold(lambda batch, rows, x: {batch: statistic(rows, x)}, combine)
        return np.stack([sums.pop(batch) for batch in range(len(sums))])

    def cross(self, left: Array) -> Array:
        """left' x within each batch, (batches, m, p), for `left` (n, m)."""
        return self.by_batch(lambda rows, x: left[rows].T @ x)


@dataclass(frozen=True)
class InMemory(Blocks):
    x: Array
    sizes: Array

    @classmethod
    def copy_of(cls, x: Array, order: NDArray[np.intp], sizes: Array) -> InMemory:
        copy = np.empty(x.shape)
        for rows, columns in tiles(*x.shape):
            copy[rows, columns] = x[order[rows], columns]
        return cls(copy, sizes)

    def fold(self, work: Work, combine: np.ufunc = np.add) -> Sums:
        parts = enumerate(batch_slices(self.sizes))
        return merged((work(batch, rows, self.x[rows]) for batch, rows in parts), combine)

    def cross(self, left: Array) -> Array:
        # This is the largest array of an iteration, so it is written in place and never copied.
        result = np.empty((len(self.sizes), left.shape[1], self.x.shape[1]))
        for out, rows in zip(result, batch_slices(self.sizes), strict=True):
            np.matmul(left[rows].T, self.x[rows], out=out)
        return result

    def changed(self, change: Change) -> InMemory:
        for batch, rows in enumerate(batch_slices(self.sizes)):
            for part in chunks(rows.stop - rows.start, self.x.shape[1]):
                part = slice(rows.start + part.start, rows.start + part.stop)
                change(batch, part, slice(None), self.x[part])
        return self

    def only(self, keep: NDArray[np.bool_]) -> InMemory:
        # The kept columns move left within the same array, which saves a copy.
        width = int(keep.sum())
        for rows in chunks(*self.x.shape) if width < len(keep) else ():
            self.x[rows, :width] = self.x[rows, keep]
        return replace(self, x=self.x[:, :width])

    def by_columns(self) -> Iterator[tuple[slice, Array]]:
        return ((part, self.x[:, part]) for part in chunks(*self.x.shape[::-1]))


@dataclass(frozen=True)
class _Pipeline:
    """Turns stored rows into prepared ones. It is sent to Dask workers without the store."""

    batch: NDArray[np.intp]
    position: NDArray[np.intp]
    """Each stored row's position once rows are sorted by batch."""
    changes: tuple[Change, ...] = ()
    keep: NDArray[np.bool_] | None = None

    def pieces(
        self, first: int, block: Array, columns: slice
    ) -> Iterator[tuple[int, slice, Array]]:
        labels = self.batch[first : first + len(block)]
        for batch in np.unique(labels).tolist():
            members = np.flatnonzero(labels == batch)
            # Pieces are small enough to stay in the cache, and tall enough for a quick product.
            for part in chunks(len(members), block.shape[1] // 2):
                start = int(self.position[first + members[part.start]])
                x = block[members[part]].astype(float)
                rows = slice(start, start + len(x))
                for change in self.changes:
                    change(batch, rows, columns, x)
                yield batch, rows, x if self.keep is None else x[:, self.keep[columns]]

    def fold(self, work: Work, combine: np.ufunc, first: int, block: Array) -> Sums:
        return merged((work(*piece) for piece in self.pieces(first, block, slice(None))), combine)


@dataclass(frozen=True)
class InStore(Blocks):
    stored: ChunkedMatrix
    pipeline: _Pipeline

    @classmethod
    def of(cls, stored: ChunkedMatrix, order: NDArray[np.intp], batch: NDArray[np.intp]) -> InStore:
        return cls(stored, _Pipeline(batch, np.argsort(order)))

    def fold(self, work: Work, combine: np.ufunc = np.add) -> Sums:
        return self.stored.fold(partial(self.pipeline.fold, work, combine), combine)

    def changed(self, change: Change) -> InStore:
        return replace(
            self, pipeline=replace(self.pipeline, changes=(*self.pipeline.changes, change))
        )

    def only(self, keep: NDArray[np.bool_]) -> InStore:
        return replace(self, pipeline=replace(self.pipeline, keep=None if keep.all() else keep))

    def by_columns(self) -> Iterator[tuple[slice, Array]]:
        (n, p), done = self.stored.shape, 0
        for columns in chunks(p, n // 16):
            pieces = self.pipeline.pieces(0, self.stored.part(slice(None), columns), columns)
            block = np.concatenate([x for _, _, x in pieces])
            yield slice(done, done := done + block.shape[1]), block
