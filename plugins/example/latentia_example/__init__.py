"""Three plugins, each offered to latentia through the hook of its kind."""

from latentia.contracts import Likelihood, Prior, StatisticalTest, hookimpl
from latentia_example.fraction import Fraction
from latentia_example.horseshoe import Horseshoe
from latentia_example.huber import Huber


@hookimpl
def latentia_likelihoods() -> list[Likelihood]:
    return [Fraction()]


@hookimpl
def latentia_priors() -> list[Prior]:
    return [Horseshoe()]


@hookimpl
def latentia_tests() -> list[StatisticalTest]:
    return [Huber()]
