"""The design as each variable sees it, when gaps leave it only some of the samples."""

import numpy as np

from latentia.contracts import Array
from latentia.encoding.design import Design


def seen_grams(design: Design, seen: Array) -> tuple[Array, Array, Array]:
    """The standardised covariates and, over each column's seen cells, their sums (c, batches, p)
    and their Gram matrices within batches (p, c, c)."""
    member = (np.arange(design.batch.max() + 1)[:, None] == design.batch).astype(float)
    covariates = design.covariates - design.covariates.mean(axis=0)
    covariates /= np.abs(covariates).max(axis=0, initial=0)
    sums = (covariates.T[:, None] * member) @ seen
    grams = np.tensordot(seen, covariates[:, :, None] * covariates[:, None], (0, 0))
    grams -= np.einsum("alj,blj->jab", sums / np.maximum(member @ seen, 1), sums)
    return covariates, sums, grams
