"""Work on a large array a piece at a time."""

from collections.abc import Iterator
from itertools import product

_CHUNK_CELLS, _TILE_CELLS = 1 << 19, 1 << 16


def chunks(length: int, width: int) -> Iterator[slice]:
    """Slices over `length` lines of `width` cells, sized so that a temporary copy stays small."""
    step = max(_CHUNK_CELLS // max(width, 1), 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


def tiles(height: int, width: int) -> Iterator[tuple[slice, slice]]:
    """Rows and columns of pieces that stay in the cache, whichever way the array is laid out."""
    tall = min(height, max(_TILE_CELLS // max(width, 1), 128))
    wide = _TILE_CELLS // max(tall, 1)
    for top, left in product(range(0, height, max(tall, 1)), range(0, width, wide)):
        yield slice(top, top + tall), slice(left, left + wide)
