"""Built-in statistical tests."""

from latentia.contracts import StatisticalTest, hookimpl
from latentia_plugins.tests.cox import Cox
from latentia_plugins.tests.fisher import Fisher
from latentia_plugins.tests.linear import Linear
from latentia_plugins.tests.log_rank import LogRank
from latentia_plugins.tests.logistic import Logistic
from latentia_plugins.tests.mann_whitney import MannWhitney
from latentia_plugins.tests.negative_binomial import NegativeBinomial
from latentia_plugins.tests.proportional_odds import ProportionalOdds
from latentia_plugins.tests.welch import Welch


@hookimpl
def latentia_tests() -> list[StatisticalTest]:
    two_sample = [MannWhitney(), Fisher(), Welch(), LogRank()]
    return [*two_sample, Linear(), Logistic(), NegativeBinomial(), ProportionalOdds(), Cox()]
