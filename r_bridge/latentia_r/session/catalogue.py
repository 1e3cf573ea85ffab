"""What Python offers to R, by name."""

import inspect
import warnings
from annotationlib import Format
from functools import cached_property
from inspect import getdoc, isclass, isfunction
from typing import Any

import pandas as pd

import latentia
from latentia import contracts, testing
from latentia.api.base import Result
from latentia.contracts import InputError, LatentiaWarning
from latentia.contracts.registry import discover
from latentia_r.session import rules


def signature(target: Any) -> inspect.Signature:
    """Python evaluates annotations on demand, and some name what only a type checker imports."""
    return inspect.signature(target, annotation_format=Format.FORWARDREF)


def function(name: str) -> Any:
    if name in _OWN:
        return _OWN[name]
    return getattr(testing if name in testing.__all__ else latentia, name)


def offered() -> dict[str, list[Any]]:
    """Every public function, estimator and method. A test holds the R package to this list."""
    found = {name: [function(name)] for name in [*latentia.__all__, *testing.__all__]}
    for kind in _family(Result):
        for name, member in vars(kind).items():
            if name[0] != "_" and (isfunction(member) or isinstance(member, cached_property)):
                found.setdefault(name, []).append(getattr(member, "func", member))
    return {k: v for k, v in found.items() if not (isclass(v[0]) and issubclass(v[0], Exception))}


def _family(kind: Any) -> list[type]:
    return [kind, *(member for child in kind.__subclasses__() for member in _family(child))]


def describe(name: str) -> str:
    if name in contracts.__all__:
        contract = getattr(contracts, name)
        methods = [
            m for n in dir(contract) if n[0] != "_" and isfunction(m := getattr(contract, n))
        ]
        return "\n\n".join([getdoc(contract) or "", *map(_help, methods)])
    if not (targets := offered().get(name)):
        raise InputError(f"latentia has no function '{name}'.")
    return "\n\n".join(map(_help, [*targets, *(t.fit for t in targets if hasattr(t, "fit"))]))


def _help(target: Any) -> str:
    options = [p.replace(annotation=p.empty) for p in signature(target).parameters.values()]
    listed = ", ".join(str(option) for option in options if option.name != "self")
    return f"{target.__qualname__}({listed})\n{getdoc(target) or ''}"


def plugins() -> pd.DataFrame:
    for problem in discover().problems():
        warnings.warn(problem, LatentiaWarning, stacklevel=1)
    return pd.DataFrame(discover().rows(), columns=["kind", "name", "source", "summary"])


_OWN = {
    own.__name__: own
    for own in (describe, plugins, rules.gaps, rules.may_mark_censoring, rules.refuse_codes)
}
