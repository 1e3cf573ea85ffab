"""The Kaplan–Meier curve."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def kaplan_meier(times: Array, censored: Array) -> tuple[Array, Array]:
    """The times from 0 on, and the share without an event just after each."""
    distinct, place, counts = np.unique(times, return_inverse=True, return_counts=True)
    hazard = np.bincount(place, ~censored) / counts[::-1].cumsum()[::-1]
    return np.append(0, distinct), np.append(1, np.cumprod(1 - hazard))
