"""What a user should be told about a finished factor regression."""

import numpy as np

from latentia.bfr.result import FactorFit
from latentia.contracts import Array
from latentia.contracts.errors import counted, listing
from latentia.sampling.convergence import MOST_R_HAT, diagnose


def remarks(fit: FactorFit, flat: Array, capped: bool) -> list[str]:
    """`flat` (batches, p) is where a column has one value throughout a batch."""
    model, notes = fit.model, _gap_remarks(fit)
    if fit.empty.any():
        notes.append(
            f"The variables {listing(fit.columns[fit.empty])} are wholly missing. They stay in "
            "the output, but took no part in the fit."
        )
    if (constant := (model.scale == 0) & ~fit.empty).any():
        notes.append(
            f"The variables {listing(fit.columns[constant])} are constant, or fixed by batch and "
            "covariates. They stay in the output, but took no part in the fit."
        )
    if (lone := model.batch_sizes == 1).any():
        notes.append(
            f"The batches {listing(fit.batches[lone])} have one sample each. Their noise variance "
            "is pooled from the other batches. Such a sample cannot be told from its batch's "
            "shift, so its scores are 0 and its corrected values are the average."
        )
    flat = (
        flat
        & (model.scale > 0)
        & ((model.batch_sizes[:, None] if fit.n_seen is None else fit.n_seen) > 4)
    )
    if fit.layout is not None:
        flat[:, len(fit.layout.plain) :] = False  # a rare label is often absent from a batch
    for index in np.flatnonzero(flat.any(axis=1)):
        notes.append(
            f"The variables {listing(fit.columns[flat[index]])} are constant in the batch "
            f"'{fit.batches[index]}'. If it did not measure them, leave them empty."
        )
    squares = fit.scores**2
    if len(squares) > 20 and (own := squares.max(axis=0) > squares.sum(axis=0) / 2).any():
        outliers = fit.samples[np.unique(squares[:, own].argmax(axis=0))]
        notes.append(
            f"The factors {listing(fit.factors[own])} each describe one outlying sample, among "
            f"{listing(outliers)}, and no shared pattern. Check those samples."
        )
    if capped:
        notes.append(
            f"The fit kept all {counted(len(fit.factors), 'factor')} that n_factors allows. "
            "The data may hold more."
        )
    if not fit.converged:
        notes.append(
            f"The fit had not converged after {counted(len(fit.objective), 'iteration')}. "
            "Raise max_iter."
        )
    if fit.draws is not None and (r_hat := diagnose(fit.draws.traces)["r_hat"]).max() > MOST_R_HAT:
        notes.append(
            f"The chains disagree: R-hat is {r_hat.max():.3g} for {r_hat.idxmax()}. Raise n_sweeps "
            "before you rely on the intervals."
        )
    return notes


def _gap_remarks(fit: FactorFit) -> list[str]:
    if fit.n_seen is None:
        return []
    lone = fit.model.batch_sizes[fit.design.batch] == 1
    notes, lacking = [], (fit.n_seen == 0) & ~fit.empty
    if lacking.any():
        notes.append(
            f"The variables {listing(fit.columns[lacking.any(axis=0)])} are wholly missing in some "
            f"of the batches {listing(fit.batches[lacking.any(axis=1)])}. Their level there cannot "
            "be measured, so imputed values assume the shift that the batch's others share."
        )
    if len(fit.factors) and (blank := ~fit.scores.any(axis=1) & ~lone).any():
        notes.append(
            f"The samples {listing(fit.samples[blank])} have no values. Their scores are 0."
        )
    return notes
