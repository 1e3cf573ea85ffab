"""What a plugin must supply, how it is found, and the errors users see."""

from latentia.contracts.errors import FitError, InputError, LatentiaWarning, PluginError
from latentia.contracts.hooks import hookimpl
from latentia.contracts.likelihood import (
    Cells,
    IntervalLikelihood,
    LatentMoments,
    Likelihood,
    Parameters,
)
from latentia.contracts.plugin import Array, Plugin
from latentia.contracts.prior import Posterior, Prior, Scales
from latentia.contracts.tests import (
    Coefficient,
    Outcome,
    OutcomeKind,
    OutcomeModel,
    StatisticalTest,
    TermFit,
    TwoSampleTest,
)

__all__ = [
    "Array",
    "Cells",
    "Coefficient",
    "FitError",
    "InputError",
    "IntervalLikelihood",
    "LatentMoments",
    "LatentiaWarning",
    "Likelihood",
    "Outcome",
    "OutcomeKind",
    "OutcomeModel",
    "Parameters",
    "Plugin",
    "PluginError",
    "Posterior",
    "Prior",
    "Scales",
    "StatisticalTest",
    "TermFit",
    "TwoSampleTest",
    "hookimpl",
]
