"""A result, with the record of how it was made."""

from dataclasses import dataclass
from typing import Any

from latentia.contracts import Plugin


@dataclass(frozen=True)
class Fitted:
    """All that is saved."""

    kind: str
    """As the schema names it."""
    params: dict[str, Any]
    plugins: list[Plugin]
    versions: dict[str, str]
    notes: list[str]
    result: Any
