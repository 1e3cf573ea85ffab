"""Checks that a plugin keeps its contract. Each raises AssertionError, naming what is wrong."""

from latentia.testing.likelihoods import check_likelihood
from latentia.testing.priors import check_prior

__all__ = ["check_likelihood", "check_prior"]
