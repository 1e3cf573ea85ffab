"""Normal spike and non-local moment slab."""

from latentia_plugins.priors.components import Normal
from latentia_plugins.priors.mixture import Mixture


class Mom(Mixture):
    name = "mom"
    summary = "Normal spike and non-local moment slab"
    spike = Normal()
    slab = Normal(power=2)
