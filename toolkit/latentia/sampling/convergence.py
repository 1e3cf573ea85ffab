"""R-hat and effective sample size."""

import numpy as np
import pandas as pd

from latentia.contracts import Array

MOST_R_HAT = 1.1


def diagnose(traces: dict[str, Array]) -> pd.DataFrame:
    """Rank-normalised split R-hat and bulk ESS of (chains, draws). A constant has converged."""
    from arviz_stats.base import array_stats  # slow to import

    rows = {}
    for name, values in traces.items():
        r_hat, ess = (np.nan, np.nan) if np.ptp(values) else (1.0, float(values.size))
        if np.ptp(values) and values.shape[1] >= 8:
            halves = values[:, values.shape[1] % 2 :].reshape(2, -1)  # lets one chain be judged
            with np.errstate(all="ignore"):
                r_hat = float(array_stats.rhat(values if len(values) > 1 else halves))
                ess = float(array_stats.ess(values))
        rows[name] = values.mean(), values.std(), r_hat, ess
    return pd.DataFrame.from_dict(rows, "index", columns=["mean", "sd", "r_hat", "ess"])
