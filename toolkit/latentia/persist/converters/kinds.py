"""Pick the converters for a kind of result."""

from collections.abc import Callable
from typing import Any, NamedTuple

from latentia.bfr.analysis.choice import Ranking
from latentia.bfr.analysis.risk import RiskFit
from latentia.bfr.result import FactorFit
from latentia.glfm.result import FeatureFit, TrialFit
from latentia.persist.converters import bfr, glfm, trials
from latentia.persist.entries import Content
from latentia.persist.fitted import Fitted
from latentia.trials.compare import Differences
from latentia.trials.result import Findings


def to_content(fitted: Fitted) -> Content:
    (kind,) = (name for name, own in _KINDS.items() if isinstance(fitted.result, own.live_class))
    return {
        "kind": kind,
        "settings": fitted.params,
        "plugins": fitted.plugins,
        "versions": fitted.versions,
        "notes": fitted.notes,
        "result": _KINDS[kind].to_content(fitted.result),
    }


def from_content(saved: Content) -> Fitted:
    return Fitted(
        params=saved["settings"],
        plugins=saved["plugins"],
        versions=saved["versions"],
        notes=saved["notes"],
        result=_KINDS[saved["kind"]].from_content(saved["result"]),
    )


def _choice_content(choice: Ranking) -> Content:
    return {
        "candidates": choice.table,
        "best_settings": choice.best_params,
        "folds": choice.folds,
        "best_fit": to_content(choice.best),
    }


def _choice_from(saved: Content) -> Ranking:
    return Ranking(
        table=saved["candidates"],
        best_params=saved["best_settings"],
        folds=saved["folds"],
        best=from_content(saved["best_fit"]),
    )


class _Kind(NamedTuple):
    live_class: type
    to_content: Callable[[Any], Content]
    from_content: Callable[[Content], Any]


_KINDS = {
    "bfr": _Kind(FactorFit, bfr.bfr_content, bfr.bfr_from),
    "survival": _Kind(RiskFit, bfr.survival_content, bfr.survival_from),
    "choice": _Kind(Ranking, _choice_content, _choice_from),
    "glfm": _Kind(FeatureFit, glfm.glfm_content, glfm.glfm_from),
    "cibp": _Kind(TrialFit, trials.cibp_content, trials.cibp_from),
    "comparison": _Kind(Differences, trials.comparison_content, trials.comparison_from),
    "biomarkers": _Kind(Findings, trials.biomarkers_content, trials.biomarkers_from),
}
