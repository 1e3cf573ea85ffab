"""Libraries that only some inputs need."""

from importlib import import_module
from typing import Any

from latentia.contracts.errors import InputError


def optional(module: str, extra: str) -> Any:
    """The module, or a message that names the extra which installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs the package '{error.name}'. Install latentia with the extra [{extra}]."
        ) from error
