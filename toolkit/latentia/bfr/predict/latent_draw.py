"""A latent value for each label or count, which batch correction can then move.

Such a cell stands for a range of latent values, so one is drawn. Moving its expected value would
flip either all of a batch's like cells, or none.
"""

from collections import Counter
from collections.abc import Iterator
from zlib import crc32

import numpy as np

from latentia.bfr.predict.model import FactorModel
from latentia.contracts import Array
from latentia.encoding.design import Design
from latentia.encoding.rows import Rows


def with_latent_draw(
    model: FactorModel, x: Array, typed: Rows, scores: Array, design: Design, seed: int
) -> Array:
    """The plain columns `x`, followed by a draw of the latent ones."""
    last = slice(x.shape[1], None)
    mean = model.fitted_mean(scores, design)[:, last]
    sd = (np.sqrt(model.noise_variance) * model.scale)[design.batch, last]
    typed = typed.uncensored()  # a censoring time moves as an event's would
    latent = typed.moments(typed.parameters, mean, sd).mean
    values = np.hstack([design.batch[:, None], x, *(cells.values for cells in typed.cells)])
    for i, rng in enumerate(_streams(values, seed)):
        row, at = typed.subset([i]), slice(i, i + 1)
        for _ in range(3):  # a categorical's latent values are drawn by turns
            row.draw_latent(latent[at], row.parameters, mean[at], sd[at], rng)
    return np.hstack([x, latent])


def _streams(values: Array, seed: int) -> Iterator[np.random.Generator]:
    """Seeded by each row's own values, so that it is corrected alike in any company."""
    repeats = Counter[int]()
    for row in np.nan_to_num(values):
        key = crc32(row.tobytes())
        repeats[key] += 1
        yield np.random.default_rng([seed, key, repeats[key]])
