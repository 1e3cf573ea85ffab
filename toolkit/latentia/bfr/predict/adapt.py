"""Learn a new batch's shift and noise, with the loadings and coefficients fixed."""

from dataclasses import replace

import numpy as np

from latentia.bfr.methods.noise import PooledNoise
from latentia.bfr.predict.inference import infer
from latentia.bfr.predict.model import FactorModel
from latentia.bfr.predict.unmeasured import guess_unmeasured
from latentia.bfr.result import FactorFit
from latentia.contracts import Array, InputError
from latentia.contracts.errors import counted, listing
from latentia.encoding.design import Design
from latentia.encoding.rows import Rows, seen_cells

_STEPS, _STEPS_WITH_LIKELIHOODS = 8, 25
_FEW_SAMPLES = 10
_MOST_NOISE_RATIO = 20


def with_batch(
    model: FactorModel, x: Array, typed: Rows | None, design: Design, shared_noise: bool
) -> FactorModel:
    """By EM. It has no share in the average, so earlier corrections stay as they were."""
    plain, n_rows = x.shape[1], len(x)
    x = np.asfortranarray(x)  # as the fitted mean is laid out
    seen = seen_cells(x, typed)
    gaps = ~seen
    n_seen, known = seen.sum(axis=0), model.batch_shares @ model.noise_variance
    learned = (model.scale > 0) & (n_seen > 1) & (not shared_noise)
    if typed is not None:
        learned[plain:] &= typed.free_noise
    # What never varied has no model, so its new values stay as they are.
    moves = (model.scale > 0) | (np.ptp(model.means, axis=0) > 0)
    counts = np.stack([np.full(learned.sum(), model.batch_sizes.sum()), n_seen[learned] - 1.0])
    old = model
    model = replace(
        model,
        means=np.vstack([model.means, model.batch_shares @ model.means]),
        noise_variance=np.vstack([model.noise_variance, known]),
        batch_sizes=np.append(model.batch_sizes, n_rows),
        batch_shares=np.append(model.batch_shares, 0),
    )
    scores, covariance = np.zeros((n_rows, len(model.loadings))), None
    for _ in range(_STEPS if typed is None else _STEPS_WITH_LIKELIHOODS):
        # As in a fit, the scores average zero in each batch, and the mean takes the rest.
        residual, spread = _residuals(model, x, typed, scores - scores.mean(axis=0), design)
        residual[gaps] = 0
        shift = residual.sum(axis=0) / np.maximum(n_seen, 1)
        model.means[-1] += shift * moves
        if covariance is not None and learned.any():
            residual -= shift
            residual /= np.where(learned, model.scale, np.inf)
            residual[gaps] = 0
            squares = np.einsum("ij,ij->j", residual, residual)[learned]
            squares += spread[learned] / model.scale[learned] ** 2
            loadings = model.loadings[:, learned]
            squares += counts[1] * np.einsum("kj,kj->j", loadings, covariance @ loadings)
            # It borrows from the fitted batches as far as it agrees with them.
            with np.errstate(all="ignore"):
                noise = PooledNoise.start(np.array([counts[0] * known[learned], squares]), counts)
            model.noise_variance[-1, learned] = 1 / noise.precision[1]
        found = infer(model, x, typed, design)
        scores, covariance = found.scores, found.covariance / n_rows
    pair = np.stack([old.batch_shares @ old.means, model.means[-1]])
    model.means[-1] = guess_unmeasured(old, pair, np.stack([n_seen * 0 + n_rows, n_seen]))[1]
    return model


def adaptation_notes(
    fit: FactorFit, model: FactorModel, x: Array, typed: Rows | None, name: object
) -> list[str]:
    """On the model's last batch, whose rows these are."""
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


def _residuals(
    model: FactorModel, x: Array, typed: Rows | None, scores: Array, design: Design
) -> tuple[Array, Array]:
    """Each cell's mean residual, and the variances summed over each column's seen cells."""
    mean, plain = model.fitted_mean(scores, design), x.shape[1]
    spread = np.zeros(mean.shape[1])
    if typed is not None:
        sd = (np.sqrt(model.noise_variance[-1]) * model.scale)[plain:]
        latent = typed.moments(typed.parameters, mean[:, plain:], sd)
        x = np.hstack([x, latent.mean])
        spread[plain:] = latent.variance.sum(axis=0, where=typed.observed)
    return np.subtract(x, mean, out=mean), spread
