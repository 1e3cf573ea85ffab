"""What all kinds of result share. The rest is converted by the module named after the kind."""

from importlib import import_module
from types import ModuleType

from latentia.persist.entries import Content
from latentia.persist.fitted import Fitted


def to_content(fitted: Fitted) -> Content:
    return {
        "kind": fitted.kind,
        "settings": fitted.params,
        "plugins": fitted.plugins,
        "versions": fitted.versions,
        "notes": fitted.notes,
        "result": _converter(fitted.kind).to_content(fitted.result),
    }


def from_content(saved: Content) -> Fitted:
    return Fitted(
        kind=saved["kind"],
        params=saved["settings"],
        plugins=saved["plugins"],
        versions=saved["versions"],
        notes=saved["notes"],
        result=_converter(saved["kind"]).from_content(saved["result"]),
    )


def _converter(kind: str) -> ModuleType:
    """Imported on first use, so that saving one model does not wait for the others to import."""
    return import_module(f"latentia.persist.converters.{kind}")
