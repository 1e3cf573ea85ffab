"""The engine's rows, grouped by batch: in memory, or read from a store for every pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from latentia.contracts import Array
from latentia.io.stored import Stored, Sums, merged
from latentia.numerics.chunks import chunks, tiles

Work = Callable[[int, slice, Array], Sums]
"""Takes a batch's index, the places of some of its rows in batch order, and those rows."""
Change = Callable[[int, slice, slice, Array], object]
"""Alters rows in place. Its arguments are those of `Work`, with the columns after the rows."""


def _slices(sizes: Array) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *np.cumsum(sizes).tolist()])]


@dataclass(frozen=True)
class InMemory:
    x: Array
    sizes: Array

    @classmethod
    def copy_of(cls, x: Array, order: NDArray[np.intp], sizes: Array) -> InMemory:
        copy = np.empty(x.shape)
        for rows, columns in tiles(*x.shape):
            copy[rows, columns] = x[order[rows], columns]
        return cls(copy, sizes)

    def fold(self, work: Work, combine: np.ufunc = np.add) -> Sums:
        parts = enumerate(_slices(self.sizes))
        return merged((work(batch, rows, self.x[rows]) for batch, rows in parts), combine)

    def changed(self, change: Change) -> InMemory:
        for batch, rows in enumerate(_slices(self.sizes)):
            for part in chunks(rows.stop - rows.start, self.x.shape[1]):
                part = slice(rows.start + part.start, rows.start + part.stop)
                change(batch, part, slice(None), self.x[part])
        return self

    def only(self, keep: NDArray[np.bool_]) -> InMemory:
        """The kept columns, closed up within the same memory."""
        width = int(keep.sum())
        for rows in chunks(*self.x.shape) if width < len(keep) else ():
            self.x[rows, :width] = self.x[rows, keep]
        return replace(self, x=self.x[:, :width])

    def by_columns(self) -> Iterator[tuple[slice, Array]]:
        """All rows of a few columns at a time, not to be written to."""
        return ((part, self.x[:, part]) for part in chunks(*self.x.shape[::-1]))


@dataclass(frozen=True)
class _Recipe:
    """From stored rows to the engine's. It travels to the workers without the store."""

    batch: NDArray[np.intp]
    place: NDArray[np.intp]
    """Of each stored row, in batch order."""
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
                start = int(self.place[first + members[part.start]])
                x = block[members[part]].astype(float)
                rows = slice(start, start + len(x))
                for change in self.changes:
                    change(batch, rows, columns, x)
                yield batch, rows, x if self.keep is None else x[:, self.keep[columns]]

    def fold(self, work: Work, combine: np.ufunc, first: int, block: Array) -> Sums:
        return merged((work(*piece) for piece in self.pieces(first, block, slice(None))), combine)


@dataclass(frozen=True)
class InStore:
    stored: Stored
    recipe: _Recipe

    @classmethod
    def of(cls, stored: Stored, order: NDArray[np.intp], batch: NDArray[np.intp]) -> InStore:
        return cls(stored, _Recipe(batch, np.argsort(order)))

    def fold(self, work: Work, combine: np.ufunc = np.add) -> Sums:
        return self.stored.fold(partial(self.recipe.fold, work, combine), combine)

    def changed(self, change: Change) -> InStore:
        return replace(self, recipe=replace(self.recipe, changes=(*self.recipe.changes, change)))

    def only(self, keep: NDArray[np.bool_]) -> InStore:
        return replace(self, recipe=replace(self.recipe, keep=None if keep.all() else keep))

    def by_columns(self) -> Iterator[tuple[slice, Array]]:
        (n, p), done = self.stored.shape, 0
        for columns in chunks(p, n // 16):
            pieces = self.recipe.pieces(0, self.stored.part(slice(None), columns), columns)
            block = np.concatenate([x for _, _, x in pieces])
            yield slice(done, done := done + block.shape[1]), block


Blocks = InMemory | InStore
