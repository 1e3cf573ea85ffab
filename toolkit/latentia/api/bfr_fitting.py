"""From a user's table and design to a labelled fit, and the notes on it."""

from dataclasses import replace
from typing import Any

import numpy as np

from latentia.api.bfr_prediction import Prediction, StoredPrediction
from latentia.bfr.analysis.notes import fit_notes
from latentia.bfr.fit import fit_factors
from latentia.bfr.result import FactorFit
from latentia.bfr.settings import Settings, check_size
from latentia.encoding.rows import Rows
from latentia.encoding.training import Training, read_training
from latentia.io.annotated import stored_matrix
from latentia.io.stored import Stored
from latentia.sampling.jobs import Schedule


def read_within_limits(X: Any, *arguments: Any) -> Training:
    """A matrix that is too large is refused before any cell is read."""
    if len(shape := getattr(X, "shape", ())) == 2:
        check_size(shape, copies=2 if stored_matrix(X) is None else 0)
    return read_training(X, *arguments)


def learn(
    data: Training,
    settings: Settings,
    plan: Schedule,
    seed: int,
) -> tuple[FactorFit, list[str]]:
    source, typed, encoding, design = data.source, data.typed, data.encoding, data.design
    x, layout = (source, None) if isinstance(source, Stored) else (source.x, source.layout)
    found = fit_factors(x, typed, design, encoding.batches is not None, settings, plan, seed)
    if layout is not None and typed is not None:
        layout = layout.with_parameters(found.parameters)
        typed = Rows(layout.schema.blocks, typed.cells, typed.size)
    prints, checksums = (None, None) if isinstance(source, Stored) else source.fingerprints()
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
        fingerprints=prints,
        tie_checksums=checksums,
    )
    if isinstance(source, Stored):
        fit = replace(fit, scores=StoredPrediction(fit, source, design, None).scores)
    else:
        fit = replace(fit, scores=Prediction(fit, replace(source, typed=typed), design).scores)
    # A low cap is a choice, and EM often keeps all it is given. The default cap is neither.
    capped = settings.method != "em" and len(fit.factors) == settings.n_factors >= 100
    return fit, data.notes + fit_notes(fit, found.flat, capped)
