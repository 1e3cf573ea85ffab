"""Built-in priors on loadings."""

from latentia.contracts import Prior, hookimpl
from latentia_plugins.priors.flat import Flat
from latentia_plugins.priors.gaussian import Gaussian
from latentia_plugins.priors.laplace import LaplaceSpikeSlab
from latentia_plugins.priors.laplace_mom import LaplaceMom
from latentia_plugins.priors.mom import Mom
from latentia_plugins.priors.spike_slab import SpikeSlab


@hookimpl
def latentia_priors() -> list[Prior]:
    return [Flat(), Gaussian(), SpikeSlab(), Mom(), LaplaceSpikeSlab(), LaplaceMom()]
