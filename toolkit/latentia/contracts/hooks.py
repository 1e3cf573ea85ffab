"""The hooks through which a package offers plugins."""

from collections.abc import Iterable

import pluggy

from latentia.contracts.likelihood import Likelihood
from latentia.contracts.prior import Prior
from latentia.contracts.tests import StatisticalTest

PROJECT = "latentia"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def latentia_priors() -> Iterable[Prior]:
    """Return priors on loadings."""
    raise NotImplementedError


@hookspec
def latentia_likelihoods() -> Iterable[Likelihood]:
    """Return likelihoods, which map a latent Gaussian to a column's values."""
    raise NotImplementedError


@hookspec
def latentia_tests() -> Iterable[StatisticalTest]:
    """Return statistical tests."""
    raise NotImplementedError
