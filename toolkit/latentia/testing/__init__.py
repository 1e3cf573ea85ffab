"""Checks that a plugin keeps its contract. Each raises AssertionError, naming what is wrong."""

from latentia.testing.likelihoods import check_likelihood
from latentia.testing.priors import check_prior
from latentia.testing.tests import check_test

__all__ = ["check_likelihood", "check_prior", "check_test"]
