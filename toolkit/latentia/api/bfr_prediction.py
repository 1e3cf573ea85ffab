"""Tables in the shape of the input, from a fit and some samples."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import attrgetter, methodcaller
from typing import Any

import numpy as np
import pandas as pd

from latentia.bfr.predict.inference import infer
from latentia.bfr.predict.latent_draw import with_latent_draw
from latentia.bfr.result import FactorFit
from latentia.contracts import Array
from latentia.encoding.design import Design
from latentia.encoding.samples import Samples, read_samples
from latentia.io.stored import Stored, in_order
from latentia.numerics.chunks import chunks


@dataclass(frozen=True)
class Prediction:
    fit: FactorFit
    samples: Samples
    design: Design

    @property
    def index(self) -> pd.Index | None:
        """The samples' labels, if they came with any."""
        return self.samples.table.index if self.samples.labelled else None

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
        model, x, typed = self.fit.model, self.samples.x, self.samples.typed
        if typed is not None:
            x = with_latent_draw(model, x, typed, self.scores, self.design, self.fit.seed)
        return self.samples.like(model.corrected(x, self.scores, self.design, shares), "seen")


@dataclass(frozen=True)
class StoredPrediction:
    """The same for a stored matrix, a chunk at a time. Tables come back as Dask arrays."""

    fit: FactorFit
    stored: Stored
    design: Design
    size: Array | None
    missing: Any = None

    @property
    def index(self) -> pd.Index | None:
        return self.stored.samples if self.stored.labelled else None

    @cached_property
    def scores(self) -> Array:
        return self._gathered(attrgetter("scores"))

    def log_density(self) -> Array:
        return self._gathered(methodcaller("log_density"))

    def fitted(self, cells: str) -> Any:
        return self._lazy(methodcaller("fitted", cells))

    def corrected(self, shares: Array) -> Any:
        return self._lazy(methodcaller("corrected", shares))

    def _of_chunk(self, ask: Callable[[Prediction], Any]) -> Callable[[int, Array], Array]:
        names = self.stored.variables if self.stored.labelled else None
        lean = replace(self.fit, scores=np.empty(0), samples=pd.Index([]), draws=None)
        return partial(_ask_chunk, ask, lean, names, self.design, self.size, self.missing)

    def _gathered(self, ask: Callable[[Prediction], Any]) -> Array:
        work = self._of_chunk(ask)
        return in_order(self.stored.fold(lambda first, x: {first: work(first, x)}))

    def _lazy(self, ask: Callable[[Prediction], Any]) -> Any:
        work = self._of_chunk(ask)
        # One row shows the type of the result, and any mismatch with the fit, at once.
        return self.stored.map(work, work(0, self.stored.part(slice(1))).dtype)


def _ask_chunk(
    ask: Callable[[Prediction], Any],
    fit: FactorFit,
    names: pd.Index | None,
    design: Design,
    size: Array | None,
    missing: Any,
    first: int,
    x: Array,
) -> Array:
    answers = []
    for part in chunks(len(x), x.shape[1] // 4):
        rows = slice(first + part.start, first + part.stop)
        table = x[part] if names is None else pd.DataFrame(x[part], columns=names, copy=False)
        sizes = None if size is None else size[rows]
        samples = read_samples(table, fit.variables, fit.labelled, fit.layout, sizes, missing)
        answers.append(np.asarray(ask(Prediction(fit, samples, design.subset(rows)))))
    return np.concatenate(answers)
