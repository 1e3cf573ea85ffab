"""The errors and the warning that latentia raises."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The data or a setting cannot be used. The message names the cause and the remedy."""


class PluginError(InputError):
    """A plugin is unknown, ambiguous, broken, or unfit for the job asked of it."""


class FitError(InputError):
    """A fit broke down numerically."""


class LatentiaWarning(UserWarning):
    """The result stands, but something about it should be known."""


def counted(count: int, noun: str, plural: str = "") -> str:
    """Such as "1 factor" or "1,200 factors"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listing(items: Iterable[object], most: int = 5) -> str:
    """Quote the first few items for a message and count the rest."""
    items = list(items)
    shown = ", ".join(f"'{item}'" for item in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def hint(name: object, known: Iterable[object]) -> str:
    """Such as "Did you mean 'age'? ", or nothing if no name is close."""
    spelt = {str(option).lower(): option for option in known}
    close = get_close_matches(str(name).strip().lower(), spelt, n=1)
    return f"Did you mean '{spelt[close[0]]}'? " if close else ""
