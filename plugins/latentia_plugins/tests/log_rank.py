"""The log-rank test."""

import numpy as np
from scipy.special import ndtr

from latentia.contracts import Array, Cells, TwoSampleTest
from latentia_plugins.tests.tally import running, tally


class LogRank(TwoSampleTest):
    name = "log_rank"
    summary = "Two groups of censored times"
    takes = "times"

    def p_values(self, cells: Cells, first: Array, second: Array) -> Array:
        result, both = [], first + second
        for times, censored in zip(cells.values.T, cells.censored.T, strict=True):
            ended = ~censored[:, None]
            ours, everyone, our_events, events = tally(
                -times, first, both, first * ended, both * ended
            )
            at_risk = np.maximum(running(everyone), 1)
            share = running(ours) / at_risk
            excess = (our_events - events * share).sum(axis=0)
            variance = (
                events * share * (1 - share) * (at_risk - events) / np.maximum(at_risk - 1, 1)
            )
            spread = np.sqrt(variance.sum(axis=0))
            result.append(2 * ndtr(-np.abs(excess) / np.where(spread > 0, spread, np.inf)))
        return np.array(result)
