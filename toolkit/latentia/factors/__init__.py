"""Bayesian factor regression. docs/bfr-method.md gives the equations."""
