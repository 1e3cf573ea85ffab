"""What a user should be told about a finished factor regression."""

import numpy as np

from latentia.contracts import Array
from latentia.contracts.errors import counted, listing
from latentia.factors.result import FactorFit


def remarks(fit: FactorFit, x: Array, capped: bool) -> list[str]:
    model, notes = fit.model, []
    if fit.empty.any():
        notes.append(
            f"The variables {listing(fit.variables[fit.empty])} are wholly missing. They stay in "
            "the output, but took no part in the fit."
        )
    if (constant := (model.scale == 0) & ~fit.empty).any():
        notes.append(
            f"The variables {listing(fit.variables[constant])} are constant, or fixed by batch and "
            "covariates. They stay in the output, but took no part in the fit."
        )
    if (lone := model.batch_sizes == 1).any():
        notes.append(
            f"The batches {listing(fit.batches[lone])} have one sample each. Their noise variance "
            "is pooled from the other batches. Such a sample cannot be told from its batch's "
            "shift, so its scores are 0 and its corrected values are the average."
        )
    for index in np.flatnonzero(model.batch_sizes > 4):
        rows = np.flatnonzero(fit.design.batch == index)
        flat = (x[rows[0]] == x[rows[1]]) & (model.scale > 0)
        flat[flat] = np.ptp(x[np.ix_(rows, flat)], axis=0) == 0
        if flat.any():
            notes.append(
                f"The variables {listing(fit.variables[flat])} are constant in the batch "
                f"'{fit.batches[index]}'. If it did not measure them, leave them out."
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
    return notes
