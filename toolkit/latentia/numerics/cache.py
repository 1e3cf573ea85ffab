"""A disk cache for compiled kernels that never serves stale or damaged code.

A compiled kernel contains its callees and the values of the globals that they read. numba's own
cache checks only the kernel's file, and runs whatever machine code it finds. Here each signature
has one file, which starts with a checksum of its content and of all that went into the kernel. A
file that fails the check is compiled again and replaced.
"""

import hashlib
import inspect
import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_VERSIONS = sys.version, llvmlite.__version__, numba.__version__, np.__version__
_COVERED_BY_VERSIONS = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(FunctionCache):
    """numba still chooses the folder and serialises the code. Only the files are ours."""

    def __init__(self, function: Any, dispatcher: Any) -> None:
        super().__init__(function)
        self._dispatcher = dispatcher

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            content = self._path(signature, context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
        if checksum != self._checksum(signature, context.codegen(), payload):
            return None
        return self._impl.rebuild(context, pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._impl.check_cachable(compiled):
            return
        path, payload = self._path(signature, compiled.codegen), dumps(self._impl.reduce(compiled))
        # The write need not be atomic, because a partial file fails its checksum.
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            path.write_bytes(self._checksum(signature, compiled.codegen, payload) + payload)

    def _path(self, signature: Any, codegen: Any) -> Path:
        variant = hashlib.sha256(repr((signature, codegen.magic_tuple())).encode()).hexdigest()
        return Path(self.cache_path, f"{self._impl.filename_base}.{variant[:16]}.kernel")

    def _checksum(self, signature: Any, codegen: Any, payload: bytes) -> bytes:
        inputs = _VERSIONS, codegen.magic_tuple(), signature, self._dispatcher
        return hashlib.sha256(repr(list(_describe(inputs, set()))).encode() + payload).digest()


def _describe(value: Any, seen: set[Any], names: tuple[str, ...] = ()) -> Iterator[Any]:
    """All that the compiler may take from a value. Of a module, that is its attributes `names`."""
    match value:
        case np.ndarray() | np.generic():
            yield value.dtype, value.shape, hashlib.sha256(value.tobytes()).digest()
        case tuple() | list():
            yield len(value), getattr(value, "_fields", None)
            for item in value:
                yield from _describe(item, seen, names)
        case numba.types.BaseTuple():  # the type of an argument, whose name omits its fields
            yield value.name, getattr(value, "fields", None)
            yield from _describe(value.types, seen)
        case CodeType():
            yield value.co_code, value.co_names
            yield from _describe(value.co_consts, seen)
        case ModuleType():
            yield value.__name__
            if _is_followed(value.__name__) and (value, names) not in seen:
                seen.add((value, names))
                yield from _describe([vars(value).get(name) for name in names], seen, names)
        case FunctionType() | type():
            yield value.__module__, value.__qualname__
            if _is_followed(value.__module__) and value not in seen:
                seen.add(value)
                yield from _describe_definition(value, seen)
        case _ if hasattr(value, "__wrapped__"):  # another kernel, an intrinsic or a ufunc
            for option, setting in sorted(getattr(value, "targetoptions", {}).items()):
                yield option, sorted(setting) if isinstance(setting, set) else setting
            yield from _describe(value.__wrapped__, seen)
        case _:
            yield repr(value)


def _describe_definition(definition: Any, seen: set[Any]) -> Iterator[Any]:
    """The whole file counts, since it may tell numba how to compile this function or class."""
    yield _file_digest(getattr(inspect.getmodule(definition), "__file__", None))
    if isinstance(definition, FunctionType):
        names = _names_in(definition.__code__)
        used = [definition.__globals__.get(name) for name in names]
        used += [cell.cell_contents for cell in definition.__closure__ or ()]
        yield from _describe((definition.__code__, definition.__defaults__, used), seen, names)


def _names_in(code: CodeType) -> tuple[str, ...]:
    """The globals and attributes that a function names, in its inner functions too."""
    inner = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return sum(inner, code.co_names)


def _is_followed(module: str | None) -> bool:
    return str(module).partition(".")[0] not in _COVERED_BY_VERSIONS


@cache
def _file_digest(path: str | None) -> bytes | None:
    """None for code that has no file, such as a notebook's."""
    with suppress(OSError):
        return hashlib.sha256(Path(path).read_bytes()).digest() if path else None
    return None
