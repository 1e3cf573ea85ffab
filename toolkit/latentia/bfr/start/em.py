"""Run the published EM from the user's start values, or from principal components."""

from collections.abc import Callable

import numpy as np

from latentia.bfr.data.hidden import Hidden
from latentia.bfr.data.prepare import Prepared
from latentia.bfr.data.sums import Effects
from latentia.bfr.methods import em
from latentia.bfr.methods.effects import EffectsPrior
from latentia.bfr.methods.loop import Run
from latentia.bfr.methods.noise import at_precision
from latentia.bfr.settings import Settings
from latentia.bfr.start.principal import first_sums, principal_start
from latentia.contracts import Array


def run_em(
    prepared: Prepared,
    hidden: Hidden | None,
    settings: Settings,
    has_design: bool,
    on_step: Callable[[], object],
) -> Run:
    studies, init, scale, used = prepared.studies, settings.init, prepared.scale, prepared.varying
    fitted, zero = prepared.least_squares, studies.no_effects()
    sizes = studies.counts

    def departure(coef: Array, means: Array) -> Effects:
        """The engine fits what least squares left."""
        return Effects(
            (coef - fitted.coef)[:, used] / scale, (means - fitted.means)[:, used] / scale
        )

    centre = sizes @ (fitted.means + prepared.covariate_means @ fitted.coef) / sizes.sum()
    origin = departure(0 * fitted.coef, 0 * fitted.means + centre * settings.scale)
    effects_prior = EffectsPrior(1 / em.PSI, origin) if has_design else None
    method = em.EM(studies, settings.prior, effects_prior, hidden, on_step)

    count = settings.n_factors if init.loadings is None else len(init.loadings)
    if init.loadings is None or init.noise_variance is None:
        start = principal_start(studies, count, cut=False)
        mean, squares = start.loadings, start.squares + 1e-4
    if init.loadings is not None:
        mean = init.loadings[:, used] / scale
    if init.noise_variance is not None:
        squares = sizes[:, None] * init.noise_variance[:, used] / scale**2
    squares, counts = first_sums(studies, squares)
    noise = at_precision(np.where(counts > 0, counts / squares, 1), counts)
    effects = zero
    if has_design:
        effects = departure(
            fitted.coef if init.coef is None else init.coef,
            fitted.means if init.means is None else init.means,
        )
    weights = (
        np.full(len(mean), 0.5) if init.slab_weights is None else init.slab_weights[: len(mean)]
    )
    return method.run(
        method.first_state(mean, weights, noise, effects), settings.max_iter, settings.tol
    )
