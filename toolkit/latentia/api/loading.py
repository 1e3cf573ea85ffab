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
from latentia.bfr.analysis.choice import Ranking
from latentia.bfr.analysis.draws import FactorDraws
from latentia.bfr.analysis.risk import RiskFit
from latentia.bfr.predict.model import FactorModel
from latentia.bfr.result import FactorFit
from latentia.contracts import InputError, LatentiaWarning, Plugin, PluginError
from latentia.contracts.registry import kind_of, resolve
from latentia.encoding.columns import Column
from latentia.encoding.design import Covariate, Depth, Design, Encoding
from latentia.encoding.samples import Layout
from latentia.encoding.schema import Block, Schema
from latentia.encoding.trial import Arms, Response
from latentia.glfm.align import Features
from latentia.glfm.case_control import TrialFit
from latentia.glfm.chains import Draws
from latentia.glfm.result import FeatureFit
from latentia.persist.archive import Place, read_archive
from latentia.trials.compare import Differences
from latentia.trials.result import Findings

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
