"""Built-in likelihoods."""

from latentia.contracts import Likelihood, hookimpl
from latentia_plugins.likelihoods.binary import Binary
from latentia_plugins.likelihoods.categorical import Categorical
from latentia_plugins.likelihoods.censored import Censored
from latentia_plugins.likelihoods.count import Count
from latentia_plugins.likelihoods.ordinal import Ordinal
from latentia_plugins.likelihoods.positive import Positive
from latentia_plugins.likelihoods.real import Real


@hookimpl
def latentia_likelihoods() -> list[Likelihood]:
    return [Real(), Positive(), Count(), Binary(), Ordinal(), Categorical(), Censored()]
