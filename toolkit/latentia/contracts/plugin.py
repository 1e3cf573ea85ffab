"""What every kind of plugin has in common."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]


class Plugin:
    """A named, stateless object whose methods take and return whole NumPy arrays."""

    name: str
    """What users type to choose it."""
    summary: str = ""
    """One line, shown by `latentia plugins`."""
    version: str = "1"
    """Recorded in saved fits."""
    thread_safe: bool = True
    """False makes every call come from the thread that started the fit."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r}>"
