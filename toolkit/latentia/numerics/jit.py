"""How kernels are compiled. Importing this imports numba, which is slow: do so on first use."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba

from latentia.numerics.cache import KernelCache

# Reordering sums lets loops vectorise. Infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on the first call, and keep the machine code on disk for later processes."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError, OSError):  # numba found no folder that it can write to
        dispatcher._cache = KernelCache(function, dispatcher)
    return dispatcher


def inlined(function: Callable[..., Any]) -> Any:
    """For a helper in a hot loop, where a call would count references to its arguments."""
    return numba.njit(inline="always", **_OPTIONS)(function)


def subroutine(function: Callable[..., Any]) -> Any:
    """For a step of a kernel that takes many arrays, but neither creates nor returns any.

    It is compiled without reference counting and inlined by LLVM, so that calling it costs nothing.
    """
    return numba.njit(
        _nrt=False, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS
    )(function)
