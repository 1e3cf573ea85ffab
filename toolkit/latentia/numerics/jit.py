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


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    try:
        return numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # neither the install folder nor the user's cache can be written
        return numba.njit(**_OPTIONS, **options)(function)


def in_place(function: Callable[..., Any]) -> Any:
    """For a kernel that makes no array. Counting references to `rng` costs a fifth of a draw."""
    return kernel(function, _nrt=False)


def inlined(function: Callable[..., Any]) -> Any:
    """For a helper in a hot loop, where a call would count references to its arguments."""
    return numba.njit(inline="always", **_OPTIONS)(function)
