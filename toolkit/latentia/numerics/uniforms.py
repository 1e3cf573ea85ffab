"""Uniform numbers for kernels: SplitMix64, seeded from a NumPy generator.

Each depends only on the seed and its index, so loops over them vectorise. A seed is also far
cheaper to pass to a kernel than a generator is.
"""

import numpy as np

from latentia.numerics.jit import kernel


def seed_from(rng: np.random.Generator) -> int:
    return int(rng.random() * 2**53)


@kernel
def uniform(seed: int, index: int) -> float:
    """Never 0 or 1."""
    x = np.uint64(seed) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((np.int64((x ^ (x >> np.uint64(31))) >> np.uint64(12)) + 0.5) * 2.0**-52)
