"""Bayesian factor regression."""
