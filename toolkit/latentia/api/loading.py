"""Open a saved fit."""

import warnings
from collections.abc import Iterable
from functools import cache
from typing import Any

from latentia.api.base import Result
from latentia.api.bfr import BFR
from latentia.api.biomarkers import Biomarkers
from latentia.api.choice import Choice
from latentia.api.cibp import CIBP, Comparison
from latentia.api.glfm import GLFM
from latentia.api.imputer import Imputer
from latentia.api.survival import Survival
from latentia.contracts import LatentiaWarning, Plugin, PluginError
from latentia.contracts.registry import kind_of, resolve
from latentia.persist.archive import Place, described
from latentia.persist.files import load_fit

_RESULTS: tuple[type[Result], ...] = (
    BFR,
    Survival,
    Choice,
    GLFM,
    CIBP,
    Comparison,
    Biomarkers,
    Imputer,
)


def load(path: Place, plugins: Iterable[Plugin] = ()) -> Any:
    """Open a file written by `save`, in this release or any earlier one.

    Parameters
    ----------
    path : str, Path or BytesIO
        The file. A damaged, foreign or newer one raises `InputError`.
    plugins : list of Plugin, optional
        Any that the fit used which are not installed.
    """
    given = {(kind_of(plugin), plugin.name): plugin for plugin in plugins}

    @cache
    def find(kind: str, name: str, version: str) -> Plugin:
        try:
            plugin = given.get((kind, name)) or resolve(kind, name)
        except PluginError as error:
            raise PluginError(
                f"{described(path)} was made with the {kind} '{name}'. Install it, or pass it as "
                f"load(path, plugins=[...]). {error}"
            ) from error
        if plugin.version != version:
            message = (
                f"The fit used version {version} of the {kind} '{name}', not {plugin.version}."
            )
            warnings.warn(message, LatentiaWarning, stacklevel=2)
        return plugin

    classes = {result._kind: result for result in _RESULTS}
    return load_fit(path, find, lambda fitted: classes[fitted.kind]._restored(fitted))
