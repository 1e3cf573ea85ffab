"""From a user's table and design to a labelled fit, and the notes on it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from latentia.bfr.analysis.notes import fit_notes
from latentia.bfr.fit import fit_factors
from latentia.bfr.prediction import Prediction, StoredPrediction
from latentia.bfr.result import FactorFit
from latentia.bfr.settings import Settings, check_size
from latentia.contracts import Array, Plugin
from latentia.contracts.errors import listing
from latentia.encoding.depth import learn_sizes
from latentia.encoding.design import Design, Encoding, learn_design
from latentia.encoding.gap_design import refuse_aliased_by_gaps
from latentia.encoding.rows import Rows, seen_cells
from latentia.encoding.samples import Samples, learn_samples
from latentia.encoding.screening import is_skewed, why_not_plain
from latentia.io.annotated import stored_matrix
from latentia.io.stored import Stored
from latentia.sampling.jobs import Schedule

_SCREENED_ROWS = 1000


@dataclass(frozen=True)
class Training:
    source: Samples | Stored
    index: pd.Index
    variables: pd.Index
    labelled: bool
    empty: Array
    """The plain columns that are wholly missing."""
    notes: list[str]

    @classmethod
    def with_design(
        cls, X: Any, given: tuple[Any, ...], types: Any, events: Any
    ) -> tuple[Training, Encoding, Design]:
        """`given` holds the batch, the covariates and the size factor."""
        batch, covariates, size_factor = given
        data = cls._read(X, types, events, size_factor)
        encoding, design = learn_design(batch, covariates, data.index, data.labelled)
        if types is None:
            data = data._unskewed(X, design, events, size_factor)
        if data.typed is not None and (size := data.typed.size) is not None:
            encoding = learn_sizes(encoding, design, size)
            design = encoding.encode(batch, covariates, data.index, data.labelled, size)
        return data, encoding, design

    @classmethod
    def _read(cls, X: Any, types: Any, events: Any, size_factor: Any) -> Training:
        """A stored matrix stays where it is, unless it has hidden cells."""
        if (stored := stored_matrix(X)) is not None:
            check_size(stored.shape, copies=0)
            all_real = isinstance(types, str) and types == "real"
            reason, empty = why_not_plain(stored, all_real)
            if not (all_real or types is None) or events or size_factor is not None:
                reason = "types, events or size_factor were given"
            if reason is None:
                return cls(stored, stored.samples, stored.variables, stored.labelled, empty, [])
            X = stored.load(reason)
        if len(shape := getattr(X, "shape", ())) == 2:
            check_size(shape, copies=2)
        samples, notes = learn_samples(X, types, events, size_factor)
        empty = np.isnan(samples.x[0])
        empty[empty] = np.isnan(samples.x[:, empty]).all(axis=0)
        table = samples.table
        return cls(samples, table.index, table.columns, samples.labelled, empty, notes)

    @property
    def typed(self) -> Rows | None:
        return None if isinstance(self.source, Stored) else self.source.typed

    @property
    def plugins(self) -> list[Plugin]:
        return self.typed.plugins if self.typed else []

    def _unskewed(self, X: Any, design: Design, events: Any, size_factor: Any) -> Training:
        """Normal noise would turn the largest of such values into factors, one for each sample."""
        if isinstance(self.source, Stored):
            batch = np.unique(design.batch[:_SCREENED_ROWS], return_inverse=True)[1]
            if not is_skewed(self.source.part(slice(_SCREENED_ROWS)).astype(float), batch):
                return self
            X = self.source.load('X is strongly skewed. Take logs, or pass types="real"')
            return Training._read(X, None, None, None)._unskewed(X, design, None, None)
        matrix = self.source.matrix
        if not is_skewed(matrix.values, design.batch):
            return self
        names = matrix.variables[np.fmin.reduce(matrix.values) >= 0]
        data = Training._read(X, dict.fromkeys(names, "positive"), events, size_factor)
        data.notes.append(
            "Most measurements are strongly skewed, so they were fitted as positive, on a scale "
            f"closer to a logarithm: {listing(names)}. Taking logs first is quicker."
        )
        return data


def learn(
    data: Training,
    encoding: Encoding,
    design: Design,
    settings: Settings,
    plan: Schedule,
    seed: int,
) -> tuple[FactorFit, list[str]]:
    source, typed = data.source, data.typed
    x, layout = (source, None) if isinstance(source, Stored) else (source.x, source.layout)
    if encoding.terms and not isinstance(x, Stored):
        names = data.variables if layout is None else layout.columns(data.variables)[0]
        refuse_aliased_by_gaps(design, encoding.terms, seen_cells(x, typed), names)
    found = fit_factors(x, typed, design, encoding.batches is not None, settings, plan, seed)
    if layout is not None and typed is not None:
        layout = layout.with_parameters(found.parameters)
        typed = Rows(layout.schema.blocks, typed.cells, typed.size)
    fit = FactorFit(
        model=found.model,
        encoding=encoding,
        design=design,
        scores=np.empty(0),
        samples=data.index,
        variables=data.variables,
        labelled=data.labelled,
        empty=np.pad(data.empty, (0, len(found.model.scale) - len(data.empty))),
        objective=np.array(found.run.trace),
        converged=found.run.converged,
        layout=layout,
        n_seen=found.n_seen,
        draws=found.draws,
        seed=seed,
        fingerprints=None if isinstance(source, Stored) else source.fingerprints(),
    )
    if isinstance(source, Stored):
        fit = replace(fit, scores=StoredPrediction(fit, source, design, None).scores)
    else:
        fit = replace(fit, scores=Prediction(fit, replace(source, typed=typed), design).scores)
    # A low cap is a choice, and EM often keeps all it is given. The default cap is neither.
    capped = settings.method != "em" and len(fit.factors) == settings.n_factors >= 100
    return fit, data.notes + fit_notes(fit, found.flat, capped)
