"""How many principal components are more than noise."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_DENSE_SIGNAL = 2.5129  # the threshold of variational PCA (Nakajima et al., JMLR 2015), in √(n·p)


def clear_components(strength: NDArray[Any], rows: float, p: int) -> int:
    """How many squared singular values, largest first, stand clear of the noise after them.

    Those above the threshold for a dense factor always count. Weaker ones may be sparse factors,
    and count if they pass the Marchenko–Pastur edge. That edge holds for white noise, so it is
    widened as far as the remaining spectrum is more spread out than white noise would be.
    """
    rank = np.arange(min(len(strength), int(rows + 1e-6), p))
    strength, length = strength[rank], min(rows, p) - rank
    mean = np.cumsum(strength[::-1])[::-1] / length
    noise = mean / (max(rows, p) - rank)
    signal = _DENSE_SIGNAL * np.sqrt(rows * p)
    dense = strength > noise * (rows + signal) * (p + signal) / signal
    dispersion = np.cumsum(strength[::-1] ** 2)[::-1] / length / mean**2 - 1
    white = length / (max(rows, p) - rank)
    edge = mean * (1 + np.sqrt(white) * np.maximum(dispersion / white, 1)) ** 2
    # The largest noise component passes the edge by two Tracy–Widom units in 1% of data sets.
    edge *= 1 + 2 * (rows**-0.5 + p**-0.5) ** (1 / 3) / (rows**0.5 + p**0.5)
    return int(np.argmin(np.append(dense | (strength > edge), False)))
