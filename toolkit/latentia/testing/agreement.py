"""The comparison that every check makes."""

from typing import Any

import numpy as np

from latentia.contracts import Plugin


def agree(plugin: Plugin, what: str, found: Any, expected: Any, tolerance: Any) -> None:
    close = np.abs(np.subtract(found, expected)) <= tolerance
    if not np.all(close):
        case = np.argmin(close)
        got, wanted = (np.broadcast_to(v, close.shape).flat[case] for v in (found, expected))
        raise AssertionError(
            f"The plugin '{plugin.name}' is inconsistent: {what} is {got:.10g}, where "
            f"{wanted:.10g} was expected."
        )
