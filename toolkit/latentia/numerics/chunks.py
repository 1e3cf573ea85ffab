"""Work on a large array a piece at a time."""

from collections.abc import Iterator

_CHUNK_CELLS = 1 << 19


def chunks(length: int, width: int) -> Iterator[slice]:
    """Slices over `length` lines of `width` cells, sized so that a temporary copy stays small."""
    step = max(_CHUNK_CELLS // max(width, 1), 1)
    return (slice(start, min(start + step, length)) for start in range(0, length, step))
