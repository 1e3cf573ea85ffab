"""Batches and covariates: match them to the samples, check them, and encode them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types as dtypes

from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
from latentia.encoding.labels import (
    align,
    check_spellings,
    codes_of,
    levels_of,
    refuse_mostly_numeric,
)
from latentia.io.cells import is_missing

MOST_LEVELS = 50
"""Of a text covariate. More than this is usually an ID or free text."""
_DEPTH_TERMS = ["log(size_factor)", "log(size_factor)^2"]


@dataclass(frozen=True)
class Design:
    """For each sample, the index of its batch and its encoded covariates (n, c)."""

    batch: NDArray[np.intp]
    covariates: Array

    def subset(self, rows: Any) -> Design:
        return Design(self.batch[rows], self.covariates[rows])


@dataclass(frozen=True)
class Covariate:
    name: str
    levels: pd.Index | None
    """None for a number. Otherwise the first is the reference, and each other has a column."""

    @property
    def terms(self) -> list[str]:
        if self.levels is None:
            return [self.name]
        return [f"{self.name}[{level}]" for level in self.levels[1:]]

    def encode(self, values: pd.Series) -> Array:
        if self.levels is not None:
            codes = codes_of(values, self.levels, f"The covariate '{self.name}' has levels", "")
            return (codes[:, None] == np.arange(1, len(self.levels))).astype(float)
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
        if not np.isfinite(numbers).all():
            bad = values.index[~np.isfinite(numbers)]
            raise InputError(
                f"The covariate '{self.name}' must be a finite number, and is not for the "
                f"samples {listing(bad)}. Correct those values."
            )
        return numbers[:, None]


@dataclass(frozen=True)
class Depth:
    """Powers of a sample's log size factor, less its batch's mean. See `depth.py`."""

    centres: Array
    reach: float
    """The largest departure that was fitted. The curve is flat beyond it."""
    degree: int

    def terms(self, size: Array, batch: NDArray[np.intp]) -> Array:
        logs = (np.log(size) - self.centres[batch, None]).clip(-self.reach, self.reach)
        return logs ** np.arange(1, self.degree + 1)


@dataclass(frozen=True)
class Encoding:
    """What a fit learned of its batches and covariates, to encode other samples the same way."""

    batches: pd.Index | None
    covariates: list[Covariate]
    depth: Depth | None = None

    @property
    def terms(self) -> list[str]:
        own = [term for covariate in self.covariates for term in covariate.terms]
        return own + _DEPTH_TERMS[: self.depth.degree if self.depth else 0]

    def encode(
        self, batch: Any, covariates: Any, samples: pd.Index, labelled: bool, size: Array | None
    ) -> Design:
        """`size` (n, 1) is in the fit's unit. Without it, the design lacks the terms of depth."""
        labels = _batch_labels(batch, samples, labelled)
        table = _covariate_table(covariates, samples, labelled, [c.name for c in self.covariates])
        if self.batches is not None and labels is None:
            raise InputError(
                f"The model was fitted with the batches {listing(self.batches)}, so new samples "
                f"need batch=. {_NEW_BATCH}"
            )
        if self.batches is None and labels is not None:
            raise InputError("The model was fitted without batches. Leave out batch=, or refit.")
        design = self._design(labels, table)
        if self.depth is None or size is None:
            return design
        terms = self.depth.terms(size, design.batch)
        return Design(design.batch, np.hstack([design.covariates, terms]))

    def extended(self, batch: Any, samples: pd.Index, labelled: bool) -> Encoding:
        """With any new batches after the known ones."""
        labels = _batch_labels(batch, samples, labelled)
        if self.batches is None or labels is None:
            raise InputError("adapt needs batch=, and a model that was fitted with batches.")
        _refuse_ids(labels)
        found = levels_of(labels, "batch")
        batches = self.batches.append(found[~found.isin(self.batches)])
        check_spellings(batches, "batch")
        return replace(self, batches=batches)

    def _design(self, labels: pd.Series | None, table: pd.DataFrame) -> Design:
        codes = np.zeros(len(table), dtype=np.intp)
        if labels is not None:
            codes = codes_of(labels, self.batches, "There are batches", _NEW_BATCH)
        columns = [covariate.encode(table[covariate.name]) for covariate in self.covariates]
        return Design(codes, np.hstack([np.empty((len(table), 0)), *columns]))


_NEW_BATCH = "A new batch has its own shift and noise: learn them with adapt."


def learn_design(
    batch: Any, covariates: Any, samples: pd.Index, labelled: bool
) -> tuple[Encoding, Design]:
    """Check and encode the training design. pandas inputs are matched by index if `labelled`."""
    _refuse_half_matched([batch, covariates], samples, labelled)
    labels = _batch_labels(batch, samples, labelled)
    table = _covariate_table(covariates, samples, labelled, None)
    batches = None if labels is None else levels_of(labels, "batch")
    if labels is not None:
        _refuse_ids(labels)
    encoding = Encoding(batches, [_learn_covariate(name, table[name]) for name in table])
    design = encoding._design(labels, table)
    _refuse_aliased(design, encoding.terms, has_batch=labels is not None)
    return encoding, design


def _refuse_half_matched(parts: list[Any], samples: pd.Index, labelled: bool) -> None:
    """If one part of the metadata had to be reordered, a bare array from it is out of order too."""
    indexed = [part for part in parts if isinstance(part, pd.Series | pd.DataFrame)]
    if labelled and len(indexed) == 1 and all(part is not None for part in parts):
        index = indexed[0].index
        if len(index) == len(samples) and not index.equals(samples) and samples.isin(index).all():
            raise InputError(
                "One of batch and covariates has X's samples in another order, and the other has "
                "no IDs to match by. Pass both as pandas objects, indexed by sample."
            )


def _refuse_ids(labels: pd.Series) -> None:
    if (labels.value_counts() == 1).sum() > len(labels) / 2:
        name = "batch" if labels.name is None else f"The batch '{labels.name}'"
        raise InputError(
            f"{name} has {labels.nunique():,} labels for {len(labels):,} samples, so it looks "
            "like a sample ID or a measurement. Give the study or run that samples share."
        )


def _batch_labels(batch: Any, samples: pd.Index, labelled: bool) -> pd.Series | None:
    if batch is None:
        return None
    table = align(batch, samples, labelled, "batch")
    if table.shape[1] == 1:
        labels = table.iloc[:, 0].rename(getattr(batch, "name", None))
    elif table.isin([0, 1]).all(axis=None) and (table.sum(axis=1) == 1).all():
        labels = table.astype(int).idxmax(axis=1)
    else:
        raise InputError(
            f"batch has {table.shape[1]} columns. Give one label for each sample, or a 0/1 "
            "matrix with a single 1 in each row."
        )
    _refuse_gaps(labels, "batch", "Give each a batch, or leave those samples out.")
    return labels


def _covariate_table(
    covariates: Any, samples: pd.Index, labelled: bool, expected: list[str] | None
) -> pd.DataFrame:
    if covariates is None:
        table = pd.DataFrame(index=samples)
    else:
        table = align(covariates, samples, labelled, "covariates")
    named = isinstance(covariates, pd.DataFrame) or getattr(covariates, "name", None) is not None
    if named:
        table = table.rename(columns=str)
    elif expected is not None and len(expected) == table.shape[1]:
        table.columns = expected
    else:
        table.columns = [f"covariate{index + 1}" for index in range(table.shape[1])]
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise InputError(f"The covariates {listing(repeated)} are given twice. Keep one of each.")
    if expected is not None:
        if not set(expected) <= set(table.columns) or (table.shape[1] and not expected):
            raise InputError(
                f"The model was fitted with the covariates {listing(expected) or '(none)'}, but "
                f"was given {listing(table.columns) or 'none'}. Pass the same ones."
            )
        table = table[expected]
    for name in table:
        remedy = "Fill them in, leave those samples out, or drop the covariate."
        _refuse_gaps(table[name], f"The covariate '{name}'", remedy)
    return table


def _refuse_gaps(values: pd.Series, what: str, remedy: str) -> None:
    gaps = is_missing(values)
    if gaps.any():
        raise InputError(
            f"{what} is missing for {gaps.sum():,} of {len(gaps):,} samples: "
            f"{listing(values.index[gaps])}. {remedy}"
        )


def _learn_covariate(name: str, values: pd.Series) -> Covariate:
    what = f"The covariate '{name}'"
    values = values.infer_objects()
    if values.nunique() < 2:
        raise InputError(f"{what} has the same value for every sample. Leave it out.")
    if dtypes.is_numeric_dtype(values):
        return Covariate(name, None)
    if dtypes.is_datetime64_any_dtype(values) or dtypes.is_timedelta64_dtype(values):
        raise InputError(f"{what} holds dates or durations. Turn it into a number, such as days.")
    if not isinstance(values.dtype, pd.CategoricalDtype):
        if pd.to_numeric(values, errors="coerce").notna().all():
            return Covariate(name, None)
        refuse_mostly_numeric(values, what)
    levels = levels_of(values, what)
    if len(levels) > min(MOST_LEVELS, max(len(values) // 2, 2)):
        raise InputError(
            f"{what} has {len(levels):,} different labels for {len(values):,} samples, so it "
            "looks like an ID, a date or free text. Leave it out, or group its labels."
        )
    return Covariate(name, levels)


def within_batches(values: Array, batch: NDArray[np.intp]) -> tuple[Array, Array]:
    """Columns centred in each batch, and the batches' means. No batch is empty."""
    sizes = np.bincount(batch)
    in_order = values[np.argsort(batch, kind="stable")]
    means = np.add.reduceat(in_order, sizes.cumsum() - sizes) / sizes[:, None]
    return values - means[batch], means


def _refuse_aliased(design: Design, terms: list[str], has_batch: bool) -> None:
    n, spent = len(design.batch), design.batch.max() + 1 + len(terms)
    if n - spent < 2:
        raise InputError(
            f"{n} samples are too few: the means and covariates use up {spent}, and the noise "
            "needs two more. Add samples, or drop covariates."
        )
    values = design.covariates - design.covariates.mean(axis=0)
    values /= np.abs(values).max(axis=0, initial=0)
    values /= np.linalg.norm(values, axis=0)
    centred, _ = within_batches(values, design.batch)
    triangle = np.linalg.qr(centred).R
    for index in np.flatnonzero(np.abs(triangle.diagonal()) < 1e-6)[:1]:
        weights = np.linalg.solve(triangle[:index, :index], triangle[:index, index])
        partners = [f"'{terms[other]}'" for other in np.flatnonzero(np.abs(weights) > 1e-6)]
        if has_batch and np.linalg.norm(values[:, index] - values[:, :index] @ weights) > 1e-6:
            partners.append("the batch")
        raise InputError(
            f"The covariate '{terms[index]}' is confounded with {' and '.join(partners)}: their "
            "effects cannot be told apart. Drop the covariate, or add samples that break the tie."
        )
