"""Open a saved fit."""

import warnings
from collections.abc import Iterable
from typing import Any

from latentia.api.base import Fitted
from latentia.api.bfr import BFR
from latentia.api.biomarkers import Biomarkers
from latentia.api.choice import Choice
from latentia.api.cibp import CIBP, Comparison
from latentia.api.glfm import GLFM
from latentia.api.survival import Survival
from latentia.biomarkers.compare import Differences
from latentia.biomarkers.result import Findings
from latentia.biomarkers.risk import RiskFit
from latentia.contracts import InputError, LatentiaWarning, Plugin, PluginError
from latentia.contracts.registry import kind_of, resolve
from latentia.data.columns import Column
from latentia.data.design import Covariate, Depth, Design, Encoding
from latentia.data.mixed import Block, Schema
from latentia.data.samples import Layout
from latentia.data.trial import Arms, Response
from latentia.factors.choice import Ranking
from latentia.factors.draws import FactorDraws
from latentia.factors.model import FactorModel
from latentia.factors.result import FactorFit
from latentia.features.align import Features
from latentia.features.case_control import TrialFit
from latentia.features.chains import Draws
from latentia.features.result import FeatureFit
from latentia.output.archive import Place, read_archive

_ESTIMATORS: dict[str, Any] = {
    kind.__name__: kind for kind in (BFR, GLFM, CIBP, Comparison, Biomarkers, Choice, Survival)
}
# The names of these classes and of their fields are part of the file format.
_RECORDS: tuple[type, ...] = (Fitted, FactorFit, FactorModel, Design, Encoding, Covariate)
_RECORDS += (Depth, Layout, FactorDraws, Ranking, RiskFit)
_RECORDS += (FeatureFit, Schema, Block, Column, Draws, Features)
_RECORDS += (TrialFit, Arms, Response, Differences, Findings)


def load(path: Place, plugins: Iterable[Plugin] = ()) -> Any:
    """Open a file written by `save`. Pass in `plugins` any that it used which are not installed."""
    given = {(kind_of(plugin), plugin.name): plugin for plugin in plugins}

    def find(kind: str, name: str, version: str) -> Plugin:
        try:
            plugin = given.get((kind, name)) or resolve(kind, name)
        except PluginError as error:
            raise PluginError(
                f"'{path}' was fitted with the {kind} '{name}'. Install it, or pass it as "
                f"load(path, plugins=[...]). {error}"
            ) from error
        if plugin.version != version:
            message = (
                f"The fit used version {version} of the {kind} '{name}', not {plugin.version}."
            )
            warnings.warn(message, LatentiaWarning, stacklevel=2)
        return plugin

    fitted = read_archive(path, _RECORDS, find)
    if not isinstance(fitted, Fitted) or fitted.estimator not in _ESTIMATORS:
        raise InputError(f"'{path}' holds no kind of fit that this version of latentia knows.")
    return _ESTIMATORS[fitted.estimator]._restored(fitted)
