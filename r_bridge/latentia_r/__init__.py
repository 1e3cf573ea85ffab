"""Use R from Python: tables in both directions, R's data sets and functions, plugins written in R.

R is embedded through rpy2, and starts on first use.
"""

from latentia_r.embedded import RError, RUnavailableError, call, dataset, evaluate, from_r, to_r
from latentia_r.plugins import plugin

__all__ = ["RError", "RUnavailableError", "call", "dataset", "evaluate", "from_r", "plugin", "to_r"]
