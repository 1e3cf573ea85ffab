"""Checks on a samples × variables matrix."""

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError
from latentia.contracts.errors import counted, listing
from latentia.encoding.column_types import holds_counts
from latentia.encoding.design import Design
from latentia.encoding.gap_design import seen_grams

_MANY_COUNTS = 30  # more count columns than this suggest sequencing, where depth matters


def refuse_infinite(x: Array, samples: pd.Index, variables: pd.Index) -> None:
    with np.errstate(over="ignore", invalid="ignore"):
        suspects = np.flatnonzero(~np.isfinite(x.sum(axis=0)))
    rows, columns = np.nonzero(np.isinf(x[:, suspects]))
    if len(rows):
        raise InputError(
            f"X has {counted(len(rows), 'infinite value')}, in the variables "
            f"{listing(variables[suspects[np.unique(columns)]])} and the samples "
            f"{listing(samples[np.unique(rows)])}. If it is the log of 0, take log(x + 1)."
        )


def refuse_counts_without_depth(counts: Array, n_variables: int) -> None:
    """`counts` are the columns that were taken for counts, where no size factor was given."""
    most = counts.shape[1] > max(_MANY_COUNTS, n_variables / 2)
    if most and (counts > 1).any(axis=0).sum() > _MANY_COUNTS:
        raise InputError(
            "X looks like raw counts, and differences in sequencing depth would be taken for a "
            "factor. Pass each sample's depth as size_factor (--size-factor). If there is no such "
            'thing, pass types="count", or types="real" for measurements (--types).'
        )


def refuse_new_counts(x: Array) -> None:
    """In columns that held measurements when they were fitted."""
    if holds_counts(x).sum() > max(_MANY_COUNTS, x.shape[1] / 2):
        raise InputError(
            "These samples look like raw counts, but the model was fitted on measurements. "
            "Transform them as the fitted samples were."
        )


def refuse_confounded_by_gaps(
    design: Design, terms: list[str], seen: Array, names: pd.Index
) -> None:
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
