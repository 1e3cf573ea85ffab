"""Randomised trials: effects, markers and subpopulations."""
