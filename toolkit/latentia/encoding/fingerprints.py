"""Know a column again in other units, from how some of its rows are ordered."""

from zlib import crc32

import numpy as np

from latentia.contracts import Array

_ROWS, _LAGS = 48, 5
_LEAST_RISES = 15
_ROUNDING = 0.06  # the share of rises that a coarser unit may turn into ties


def fingerprint(values: Array) -> Array:
    """(columns, bytes): a bit for each of some pairs of rows, set where the first is larger."""
    rows = np.linspace(0, len(values) - 1, min(len(values), _ROWS)).astype(int)
    some = np.ascontiguousarray(values[rows])
    rises = np.vstack([some > np.roll(some, lag, axis=0) for lag in range(1, _LAGS + 1)])
    return np.packbits(rises.T, axis=1)


def ordered_like(prints: Array, column: Array) -> Array:
    """Which of the columns behind these fingerprints rise and fall with this one."""
    own = fingerprint(column[:, None])
    rises, differences = np.bitwise_count(own).sum(), np.bitwise_count(prints ^ own).sum(axis=1)
    return (differences <= _ROUNDING * rises) & (rises >= _LEAST_RISES)


def tie_checksums(values: Array, prints: Array) -> Array:
    """For a column so tied that its fingerprint says nothing: a checksum of where it rises and
    falls over all rows. 0 for any other."""
    tied = np.flatnonzero(np.bitwise_count(prints).sum(axis=1) < _LEAST_RISES)
    steps = np.diff(values[:, tied], axis=0)
    patterns = np.packbits(np.vstack([steps > 0, steps < 0]).T, axis=1)
    result = np.zeros(values.shape[1], np.uint32)
    result[tied] = [crc32(pattern.tobytes()) if pattern.any() else 0 for pattern in patterns]
    return result


def tied_like(checksums: Array, column: Array) -> Array:
    """Which of the columns behind these checksums rise and fall exactly with this one."""
    own = tie_checksums(column[:, None], fingerprint(column[:, None]))[0]
    return (checksums == own) & (own != 0)
