"""The design as each variable sees it, when gaps leave it only some of the samples."""

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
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


def refuse_aliased_by_gaps(design: Design, terms: list[str], seen: Array, names: pd.Index) -> None:
    """A covariate may vary within no batch that measured a variable, yet differ between them."""
    # With next to no cells, a variable is left out of the fit anyway.
    doubtful = ~seen.all(axis=0) & (seen.sum(axis=0) > design.batch.max() + 1 + len(terms))
    if not terms or not doubtful.any():
        return
    weight = seen[:, doubtful].astype(float)
    values, vectors = np.linalg.eigh(seen_grams(design, weight)[2])
    total = seen_grams(Design(0 * design.batch, design.covariates), weight)[2]
    lost = (values < 1e-9) & (np.einsum("jak,jab,jbk->jk", vectors, total, vectors) > 1e-6)
    if lost.any():
        involved = np.abs(vectors.transpose(0, 2, 1)[lost]).max(axis=0) > 1e-3
        raise InputError(
            f"Among the samples that have {listing(names[doubtful][lost.any(axis=1)])}, the "
            f"covariate {listing(np.array(terms)[involved])} is confounded with the batch, so "
            "correcting would erase its effect. Leave out those variables, or that covariate."
        )
