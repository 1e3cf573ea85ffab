"""Check the numbers, choices and seeds that users pass."""

import numbers
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import InputError


def whole_number(name: str, value: Any, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or float(value) % 1:
        raise InputError(f"{name} must be a whole number, not {value!r}.")
    if float(value) < least:
        raise InputError(f"{name} must be at least {least}, not {value}.")
    return int(value)  # type: ignore[call-overload]


def proportion(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real) or not 0 < float(value) < 1:
        raise InputError(f"{name} must be between 0 and 1, not {value!r}.")
    return float(value)


def positive_number(name: str, value: Any) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, numbers.Real)
        or not 0 < float(value) < np.inf
    ):
        raise InputError(f"{name} must be a positive number, not {value!r}.")
    return float(value)


def plain_values(value: Any) -> Any:
    """One value, a list or a dict, from any container, so that it can be saved."""
    if isinstance(value, Mapping | pd.Series):
        return {key: plain_values(item) for key, item in value.items()}
    return list(value) if pd.api.types.is_list_like(value) else value


def one_of(name: str, value: Any, choices: Collection[Any]) -> Any:
    if not isinstance(value, str | bool | np.bool_ | None) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def seed_of(random_state: Any) -> int | None:
    """A number that can be saved in place of a generator."""
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    return None if random_state is None else whole_number("random_state", random_state, 0)


def fresh_seed(random_state: Any) -> int:
    """The same, but never None: even an unseeded fit records how to repeat it."""
    seed = seed_of(random_state)
    return int(np.random.default_rng().integers(2**31 - 1)) if seed is None else seed
