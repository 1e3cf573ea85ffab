"""Normal spike and normal slab."""

from latentia_plugins.priors.components import Normal
from latentia_plugins.priors.mixture import Mixture


class SpikeSlab(Mixture):
    name = "spike_slab"
    summary = "Normal spike and normal slab"
    spike = Normal()
    slab = Normal()
