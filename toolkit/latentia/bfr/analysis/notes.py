"""What a user should be told about a finished factor regression."""

import numpy as np

from latentia.bfr.predict.model import FactorModel
from latentia.bfr.result import FactorFit
from latentia.contracts import Array, InputError
from latentia.contracts.errors import counted, listing
from latentia.encoding.rows import Rows, seen_cells
from latentia.sampling.convergence import MOST_R_HAT, diagnose

_FEW_SAMPLES = 10
_MOST_NOISE_RATIO = 20


def fit_notes(fit: FactorFit, flat: Array, capped: bool) -> list[str]:
    """`flat` (batches, p) is where a column has one value throughout a batch."""
    model, notes = fit.model, _gap_notes(fit)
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


def adaptation_notes(
    fit: FactorFit, model: FactorModel, x: Array, typed: Rows | None, name: object
) -> list[str]:
    """Notes on the model's last batch, given its rows and its name."""
    notes, used = [], model.scale > 0
    ratio = np.median(
        model.noise_variance[-1, used] / (model.batch_shares @ model.noise_variance)[used]
    )
    if ratio > _MOST_NOISE_RATIO**2:
        raise InputError(
            f"The batch '{name}' has {ratio**0.5:,.0f} times the noise of the fitted ones, so it "
            "seems to be on another scale. Transform it as the fitted samples were."
        )
    if len(x) < _FEW_SAMPLES:
        notes.append(
            f"The batch '{name}' has only {counted(len(x), 'sample')}. Its shift cannot be told "
            "from their own average, which is taken out of their scores."
        )
    if (lacking := used & ~seen_cells(x, typed).any(axis=0)).any():
        notes.append(
            f"The variables {listing(fit.columns[lacking])} are wholly missing in the batch "
            f"'{name}', so imputed values assume the shift that its others share."
        )
    return notes


def _gap_notes(fit: FactorFit) -> list[str]:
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
