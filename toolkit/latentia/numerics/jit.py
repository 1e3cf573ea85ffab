"""How kernels are compiled. Importing this imports numba, which is slow: do so on first use."""

from collections.abc import Callable
from typing import Any

import numba

# Reordering sums lets loops vectorise. Infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
}


def kernel(function: Callable[..., Any]) -> Any:
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # neither the install folder nor the user's cache can be written
        return numba.njit(**_OPTIONS)(function)


def inlined(function: Callable[..., Any]) -> Any:
    """For a helper in a hot loop, where a call would count references to its arguments."""
    return numba.njit(inline="always", **_OPTIONS)(function)
