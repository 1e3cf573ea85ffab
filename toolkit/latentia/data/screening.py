"""Signs that a matrix is not on a scale where normal noise is plausible."""

import numpy as np

from latentia.contracts import InputError
from latentia.contracts.errors import listing
from latentia.data.design import Design, within_batches
from latentia.data.matrix import Matrix

_LARGEST_COUNT = 1e9  # beyond this, whole numbers are more likely to be huge units
_SAMPLED_COLUMNS = 100
_STRONG_SKEW = 1.5


def screen_scale(matrix: Matrix, design: Design) -> list[str]:
    """Refuse raw counts, and return notes on milder doubts."""
    x, notes = matrix.values, []
    suspects = np.flatnonzero((x[:3] == np.abs(np.rint(x[:3]))).all(axis=0))
    whole = [
        j
        for j in suspects
        if x[:, j].min() < x[:, j].max() < _LARGEST_COUNT
        and (x[:, j] == np.abs(np.rint(x[:, j]))).all()
    ]
    if whole and len(whole) > (x.min(axis=0) < x.max(axis=0)).sum() / 2:
        raise InputError(
            "X looks like raw counts: most variables hold only whole numbers from 0 up. Their "
            "noise grows with their level, which this normal model would mistake for factors. "
            "Transform them first, for example to log(counts per million + 1). If they are "
            'measurements, pass types="real" (--types real).'
        )
    if whole:
        notes.append(
            f"The variables {listing(matrix.variables[whole])} hold only whole numbers, and were "
            "fitted as continuous measurements."
        )
    sample = x[:, :: max(x.shape[1] // _SAMPLED_COLUMNS, 1)]
    sample = sample[:, sample.max(axis=0) > sample.min(axis=0)]
    if sample.size and sample.min() >= 0:
        centred, _ = within_batches(sample / sample.max(axis=0), design.batch)
        squares = centred * centred
        skewed = (squares * centred).mean(axis=0) > _STRONG_SKEW * squares.mean(axis=0) ** 1.5
        if skewed.mean() > 0.5:
            notes.append(
                "Most variables are positive and strongly skewed, like counts or intensities "
                "before a log transform. The model assumes normal noise: take logs and refit."
            )
    return notes
