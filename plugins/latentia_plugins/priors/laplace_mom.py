"""Laplace spike and non-local Laplace moment slab."""

from latentia_plugins.priors.components import Laplace
from latentia_plugins.priors.mixture import Mixture


class LaplaceMom(Mixture):
    name = "laplace_mom"
    summary = "Laplace spike and non-local Laplace moment slab"
    spike = Laplace()
    slab = Laplace(power=2)
