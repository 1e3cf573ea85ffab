"""Tables in the shape of the input, from a fit and some samples."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from latentia.contracts import Array
from latentia.data.design import Design
from latentia.data.samples import Samples
from latentia.factors.inference import infer
from latentia.factors.result import FactorFit


@dataclass(frozen=True)
class Prediction:
    fit: FactorFit
    samples: Samples
    design: Design

    @cached_property
    def scores(self) -> Array:
        return infer(self.fit.model, self.samples.x, self.samples.typed, self.design).scores

    def log_density(self) -> Array:
        x, typed = self.samples.x, self.samples.typed
        return infer(self.fit.model, x, typed, self.design, predictive=True).log_density

    def fitted(self, cells: str) -> Any:
        mean = self.fit.model.fitted_mean(self.scores, self.design)
        mean[:, self.fit.empty] = np.nan
        return self.samples.like(mean, cells)

    def corrected(self, shares: Array) -> Any:
        """A label or count stands for a range of latent values, so one is drawn and moved.

        Moving its expected value would flip either all of a batch's like cells, or none.
        """
        model, x, typed = self.fit.model, self.samples.x, self.samples.typed
        if typed is not None:
            last, rng = slice(x.shape[1], None), np.random.default_rng(self.fit.seed)
            mean = model.fitted_mean(self.scores, self.design)[:, last]
            sd = (np.sqrt(model.noise_variance) * model.scale)[self.design.batch, last]
            typed = typed.uncensored()  # a censoring time moves as an event's would
            latent = typed.moments(typed.parameters, mean, sd).mean
            for _ in range(3):  # a categorical's latent values are drawn by turns
                typed.draw_latent(latent, typed.parameters, mean, sd, rng)
            x = np.hstack([x, latent])
        return self.samples.like(model.corrected(x, self.scores, self.design, shares), "seen")
