"""The densities ∝ tᵏ · exp(u·t − t²/2) on t > 0, accurate for any u.

With k = 0 this is a normal truncated at zero. A Laplace prior's posterior is two of them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcx

Array = NDArray[Any]

_FAR_LEFT = -8.0  # below this the upward recurrence loses more than six digits
_FAR_RIGHT = 30.0  # above this the truncation is invisible, and erfcx would soon overflow
_EXTRA_TERMS = 12


def moments(u: Array, power: int) -> tuple[Array, Array, Array]:
    """Log of the normalising integral, mean and variance."""
    capped = np.minimum(u, _FAR_RIGHT)
    mass = np.sqrt(np.pi / 2) * erfcx(-capped / np.sqrt(2))
    ratios = _ratios(u, mass, power + 2)
    log_mass = np.log(mass * ratios[:power].prod(axis=0)) + (u - capped) * (u + capped) / 2
    mean = ratios[power]
    # Right of zero, mean · (next ratio − mean) cancels. This form of it does not.
    excess = 1 / mass if power == 0 else power / ratios[power - 1]
    variance = np.where(u > 0, power + 1 - mean * excess, mean * (ratios[power + 1] - mean))
    return log_mass, mean, variance


def _ratios(u: Array, mass: Array, count: int) -> Array:
    """Rows r₁ … r_count, where rₖ is the ratio of the integrals with powers k and k − 1.

    They obey rₖ₊₁ = u + k / rₖ, which is stable upward for u > 0 and downward for u < 0.
    """
    ratios = np.empty((count, *u.shape))
    far = u < _FAR_LEFT
    ratios[0] = np.where(far, 1.0, u + 1 / mass)
    near = np.where(far, 0.0, u)
    for k in range(1, count):
        ratios[k] = near + k / ratios[k - 1]
    if far.any():
        depth = -u[far]
        top = count + _EXTRA_TERMS
        ratio = 2 * top / (depth + np.sqrt(depth**2 + 4 * top))
        for k in range(top - 1, 0, -1):
            ratio = k / (depth + ratio)
            if k <= count:
                ratios[k - 1][far] = ratio
    return ratios


def draw(u: Array, power: int, rng: np.random.Generator) -> Array:
    """Exact draws by rejection. At least half of the proposals pass, whatever u is."""
    if not np.isfinite(u).all():
        raise FloatingPointError("Cannot draw from a density whose location is not finite.")
    from latentia.numerics.halfline_kernel import draw_each

    return draw_each(u, power, rng)
