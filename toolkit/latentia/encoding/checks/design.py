"""Checks on batches and covariates."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
from latentia.numerics.groups import within_batches

_MOST_LEVELS = 50  # of a text covariate. More is usually an ID or free text.


def refuse_half_matched(batch: Any, covariates: Any, samples: pd.Index) -> None:
    """If one part of the metadata has to be reordered, a bare array from it is out of order too."""
    indexed = [part for part in (batch, covariates) if isinstance(part, pd.Series | pd.DataFrame)]
    if len(indexed) == 1 and batch is not None and covariates is not None:
        index = indexed[0].index
        if len(index) == len(samples) and not index.equals(samples) and samples.isin(index).all():
            raise InputError(
                "One of batch and covariates has X's samples in another order, and the other has "
                "no IDs to match by. Pass both as pandas objects, indexed by sample."
            )


def refuse_ids_as_batch(labels: pd.Series) -> None:
    if (labels.value_counts() == 1).sum() > len(labels) / 2:
        name = "batch" if labels.name is None else f"The batch '{labels.name}'"
        raise InputError(
            f"{name} has {labels.nunique():,} labels for {len(labels):,} samples, so it looks "
            "like a sample ID or a measurement. Give the study or run that samples share."
        )


def refuse_ids_as_covariate(n_levels: int, n_samples: int, what: str) -> None:
    if n_levels > min(_MOST_LEVELS, max(n_samples // 2, 2)):
        raise InputError(
            f"{what} has {n_levels:,} different labels for {n_samples:,} samples, so it "
            "looks like an ID, a date or free text. Leave it out, or group its labels."
        )


def refuse_gaps(gaps: pd.Series, what: str, remedy: str) -> None:
    """`gaps` says for each sample whether it lacks the value."""
    if gaps.any():
        raise InputError(
            f"{what} is missing for {gaps.sum():,} of {len(gaps):,} samples: "
            f"{listing(gaps.index[gaps])}. {remedy}"
        )


def refuse_too_few_samples(batch: Array, n_terms: int) -> None:
    n, spent = len(batch), batch.max() + 1 + n_terms
    if n - spent < 2:
        raise InputError(
            f"{n} samples are too few: the means and covariates use up {spent}, and the noise "
            "needs two more. Add samples, or drop covariates."
        )


def refuse_confounded(batch: Array, covariates: Array, terms: list[str]) -> None:
    """A term that the batches and the earlier terms determine has no effect of its own."""
    values = covariates - covariates.mean(axis=0)
    values /= np.abs(values).max(axis=0, initial=0)
    values /= np.linalg.norm(values, axis=0)
    triangle = np.linalg.qr(within_batches(values, batch)[0]).R
    for index in np.flatnonzero(np.abs(triangle.diagonal()) < 1e-6)[:1]:
        weights = np.linalg.solve(triangle[:index, :index], triangle[:index, index])
        partners = [f"'{terms[other]}'" for other in np.flatnonzero(np.abs(weights) > 1e-6)]
        if np.linalg.norm(values[:, index] - values[:, :index] @ weights) > 1e-6 and batch.any():
            partners.append("the batch")
        raise InputError(
            f"The covariate '{terms[index]}' is confounded with {' and '.join(partners)}: their "
            "effects cannot be told apart. Drop the covariate, or add samples that break the tie."
        )
