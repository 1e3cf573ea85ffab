"""R functions as a plugin. Every method is wrapped from its signature in the contract."""

import inspect
import threading
from annotationlib import Format
from collections.abc import Callable, Mapping
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd

from latentia import contracts
from latentia.contracts import Array, Plugin, PluginError
from latentia.contracts.errors import hint, listing
from latentia_r.values import RFunction


def plugin(contract: str, /, **members: Any) -> Plugin:
    """A plugin that keeps the named contract, such as "Prior", with R functions for its methods.

    `members` are those methods, and attributes such as `name`. A method gets the contract's
    arguments in order, except `rng`: R's own generator is seeded from that. As with a Python class,
    a function that the contract does not ask for does no harm, unless its name looks misspelt.
    """
    bases = {name: base for name, base in vars(contracts).items() if inspect.isabstract(base)}
    if contract not in bases:
        raise PluginError(f"The contract must be one of {listing(bases, 20)}, not {contract!r}.")
    base = bases[contract]
    known = {name for name in [*dir(base), *_hints(base)] if not name.startswith("_")}
    needed = base.__abstractmethods__ | {name for name in known if not hasattr(base, name)}
    known.remove("thread_safe")
    members = {
        name: member
        for name, member in members.items()
        if name in known or hint(name, known) or not isinstance(member, RFunction)
    }
    if unknown := sorted(members.keys() - known):
        raise PluginError(f"A {contract} has no {listing(unknown)}: {listing(sorted(known), 40)}.")
    if absent := sorted(needed - members.keys()):
        raise PluginError(f"A {contract} also needs {listing(absent, 20)}.")
    for name, member in members.items():
        method = getattr(base, name, None)
        if callable(method) != isinstance(member, RFunction):
            raise PluginError(
                f"'{name}' must {'' if callable(method) else 'not '}be an R function."
            )
        members[name] = _wrapped(member, method) if callable(method) else member
    return type(f"R{contract}", (base,), members | {"thread_safe": False})()


def _hints(target: Any) -> dict[str, Any]:
    """Even if some name what only a type checker imports."""
    return get_type_hints(target, format=Format.FORWARDREF)


def _wrapped(function: RFunction, method: Callable[..., Any]) -> Callable[..., Any]:
    signature = inspect.signature(method, annotation_format=Format.FORWARDREF)
    returns = _hints(method)["return"]

    def call(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        self, rng = bound.arguments.pop("self"), bound.arguments.pop("rng", None)
        what = f"The R function '{method.__name__}' of the plugin '{self.name}'"
        if threading.current_thread() is not threading.main_thread():
            raise PluginError(f"{what} can be called only from the main thread.")  # or R would hang
        seed = None if rng is None else int(rng.integers(2**31 - 1))
        try:
            return _as(returns, function.apply(bound.arguments.values(), {}, seed))
        except Exception as error:
            raise PluginError(f"{what} failed: {error}") from error

    return call


def _as(kind: Any, value: Any) -> Any:
    """What R returned, as the type that the contract states. R has no scalars and no tuples."""
    origin, parts = get_origin(kind), get_args(kind)
    if kind is Any or (value is None and type(None) in parts):
        return value
    if value is None:
        raise TypeError("it returned NULL where a value is needed.")
    if kind == Array:
        array = np.array(value, ndmin=1, order="C")
        return array if array.dtype.kind in "bif" else array.astype(float)
    if origin is UnionType:
        return _as(parts[0], value)
    if origin is dict:
        return {name: _as(parts[1], item) for name, item in dict(value).items()}
    named = isinstance(value, Mapping | pd.Series)
    if origin is tuple:
        items = dict(value).values() if named else value
        return tuple(_as(part, item) for part, item in zip(parts, items, strict=True))
    if hasattr(kind, "_fields"):
        hints = _hints(kind)
        items = dict(value if named else zip(kind._fields, value, strict=False)).items()
        return kind(**{name: _as(hints.get(name, Any), item) for name, item in items})
    return kind(value.item() if named else value)
