"""Laplace spike and Laplace slab."""

from latentia_plugins.priors.components import Laplace
from latentia_plugins.priors.mixture import Mixture


class LaplaceSpikeSlab(Mixture):
    name = "laplace"
    summary = "Laplace spike and Laplace slab"
    spike = Laplace()
    slab = Laplace()
