"""Batches and covariates: match them to the samples, check them, and encode them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
from latentia.encoding.checks import design as checks
from latentia.encoding.checks.columns import refuse_similar_spellings
from latentia.encoding.checks.missing import refuse_missing_codes
from latentia.encoding.column_types import Contents
from latentia.encoding.labels import codes_of, find_levels, gaps_among, levels_of
from latentia.encoding.matching import align
from latentia.io.cells import as_numbers
from latentia.io.missing import with_gaps
from latentia.numerics.groups import indicators

_NEW_BATCH = "A new batch has its own shift and noise: learn them with adapt."
_FILL_COVARIATE = "Fill them in, leave those samples out, or drop the covariate."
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
        what = f"The covariate '{self.name}'"
        checks.refuse_gaps(gaps_among(values, self.levels), what, _FILL_COVARIATE)
        if self.levels is not None:
            codes = codes_of(values, self.levels, f"{what} has levels")
            return indicators(codes, len(self.levels), first=1)
        numbers = as_numbers(values)[0].to_numpy()
        if not np.isfinite(numbers).all():
            bad = values.index[~np.isfinite(numbers)]
            raise InputError(
                f"{what} must be a finite number, and is not for the samples {listing(bad)}. "
                "Correct those values."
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
        self, batch: Any, covariates: Any, samples: pd.Index, labelled: bool, missing: Any
    ) -> Design:
        """Without the terms of depth, which `with_depth` adds."""
        labels = _batch_labels(batch, samples, labelled, self.batches)
        table = _covariate_table(covariates, samples, labelled, [c.name for c in self.covariates])
        if self.batches is not None and labels is None:
            raise InputError(
                f"The model was fitted with the batches {listing(self.batches)}, so new samples "
                f"need batch=. {_NEW_BATCH}"
            )
        if self.batches is None and labels is not None:
            raise InputError("The model was fitted without batches. Leave out batch=, or refit.")
        return self._design(labels, with_gaps(table, missing, absent_ok=True))

    def with_depth(self, design: Design, size: Array | None) -> Design:
        """`size` (n, 1) is in the fit's unit."""
        if self.depth is None or size is None:
            return design
        terms = self.depth.terms(size, design.batch)
        return Design(design.batch, np.hstack([design.covariates, terms]))

    def extended(self, batch: Any, samples: pd.Index, labelled: bool) -> Encoding:
        """With any new batches after the known ones."""
        labels = _batch_labels(batch, samples, labelled, self.batches)
        if self.batches is None or labels is None:
            raise InputError("adapt needs batch=, and a model that was fitted with batches.")
        checks.refuse_ids_as_batch(labels)
        found = levels_of(labels, "batch")
        batches = self.batches.append(found[find_levels(found.to_series(), self.batches) < 0])
        refuse_similar_spellings(batches, "batch")
        return replace(self, batches=batches)

    def _design(self, labels: pd.Series | None, table: pd.DataFrame) -> Design:
        codes = np.zeros(len(table), dtype=np.intp)
        if labels is not None:
            codes = codes_of(labels, self.batches, "There are batches", _NEW_BATCH)
        columns = [covariate.encode(table[covariate.name]) for covariate in self.covariates]
        return Design(codes, np.hstack([np.empty((len(table), 0)), *columns]))


def learn_design(
    batch: Any, covariates: Any, samples: pd.Index, labelled: bool, missing: Any = None
) -> tuple[Encoding, Design]:
    """Check and encode the training design. pandas inputs are matched by index if `labelled`."""
    if labelled:
        checks.refuse_half_matched(batch, covariates, samples)
    labels = _batch_labels(batch, samples, labelled, None)
    table = _covariate_table(covariates, samples, labelled, None)
    table = with_gaps(table, missing, absent_ok=True)
    refuse_missing_codes(table, missing)
    batches = None if labels is None else levels_of(labels, "batch")
    if labels is not None:
        checks.refuse_ids_as_batch(labels)
    encoding = Encoding(batches, [_learn_covariate(name, table[name]) for name in table])
    design = encoding._design(labels, table)
    checks.refuse_too_few_samples(design.batch, len(encoding.terms))
    checks.refuse_confounded(design.batch, design.covariates, encoding.terms)
    return encoding, design


def _batch_labels(
    batch: Any, samples: pd.Index, labelled: bool, known: pd.Index | None
) -> pd.Series | None:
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
    remedy = "Give each a batch, or leave those samples out."
    checks.refuse_gaps(gaps_among(labels, known), "batch", remedy)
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
    return table


def _learn_covariate(name: str, values: pd.Series) -> Covariate:
    what, contents = f"The covariate '{name}'", Contents(values)
    checks.refuse_gaps(gaps_among(values, None), what, _FILL_COVARIATE)
    if len(contents.distinct) < 2:
        raise InputError(f"{what} has the same value for every sample. Leave it out.")
    if contents.holds_numbers:
        return Covariate(name, None)
    if contents.seen.dtype.kind in "mM":
        raise InputError(f"{what} holds dates or durations. Turn it into a number, such as days.")
    contents.refuse_mistyped_numbers(what)
    levels = levels_of(contents.seen, what)
    checks.refuse_ids_as_covariate(len(levels), len(values), what)
    return Covariate(name, levels)
