"""The size factor as terms of the design.

A likelihood scales counts by it, but low counts also grow noisier with shallow sequencing. Without
terms of its own, that would be the largest factor. They are centred in each batch, so that a
batch's typical depth stays part of the shift that correction removes.
"""

from dataclasses import replace

import numpy as np

from latentia.contracts import Array
from latentia.encoding.design import Depth, Design, Encoding
from latentia.numerics.groups import within_batches

_LEAST_SPREAD = 0.05  # of a term, beyond what the design already explains
_LEAST_FREE_SAMPLES = 10


def learn_sizes(encoding: Encoding, design: Design, size: Array) -> Encoding:
    """With as many of the two terms as can be told from the rest of the design."""
    spent = design.batch.max() + 1 + len(encoding.terms)
    if len(size) - spent < _LEAST_FREE_SAMPLES:
        return encoding
    logs, means = within_batches(np.log(size), design.batch)
    terms = within_batches(np.hstack([design.covariates, logs, logs**2]), design.batch)[0]
    spread = np.abs(np.linalg.qr(terms).R.diagonal()[-2:]) / np.sqrt(len(size))
    degree = int(np.cumprod(spread > _LEAST_SPREAD).sum())
    depth = Depth(means[:, 0], float(np.abs(logs).max()), degree)
    return replace(encoding, depth=depth) if degree else encoding


def learn_new_sizes(encoding: Encoding, design: Design, size: Array | None) -> Encoding:
    """With the means of any batches that come after the known ones."""
    if (depth := encoding.depth) is None or size is None:
        return encoding
    new = range(len(depth.centres), design.batch.max() + 1)
    means = [np.log(size[design.batch == batch]).mean() for batch in new]
    return replace(encoding, depth=replace(depth, centres=np.append(depth.centres, means)))
