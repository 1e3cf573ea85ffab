"""The general latent feature model as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from latentia.api.arguments import fresh_seed, proportion
from latentia.api.feature_model import FeatureModel
from latentia.api.filling import Filling
from latentia.encoding.filling import fill_gaps
from latentia.encoding.rows import Rows
from latentia.encoding.schema import learn_schema, left_out_notes, without_missing_codes
from latentia.glfm.chains import check_size
from latentia.glfm.fit import fit_features
from latentia.glfm.labelled import disagreement
from latentia.glfm.predict import new_rows
from latentia.glfm.result import FeatureFit
from latentia.imputation import gaps
from latentia.imputation.result import Imputation
from latentia.io.frames import as_table, is_labelled

_CHUNK_CELLS = 50_000  # of new rows, which importance sampling multiplies
_FILLED_FROM_FEATURES = "0.1.0"  # a fit saved by this release keeps the fills that it had


class GLFM(Filling, TransformerMixin, FeatureModel):
    __doc__ = FeatureModel.__doc__

    _kind = "glfm"

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit a table with a row for each sample. Gaps may be anywhere."""
        prior, seed, table = self._proper_prior(), fresh_seed(self.random_state), as_table(X)
        with self._schedule() as schedule:
            check_size(table.shape, schedule)
            table = without_missing_codes(table, self.missing, self.types)
            schema, cells = learn_schema(table, self.types, self.events)
            rows = Rows(schema.blocks, cells)
            found = fit_features(rows, prior, schedule, seed)
        fit = FeatureFit(table.copy(), is_labelled(X), schema, found.chains, found.features, seed)
        notes = left_out_notes(schema.left_out) + disagreement(fit)
        return self._store(fit, [prior, *rows.plugins], notes, random_state=seed)._announce()

    @property
    def _imputation(self) -> Imputation:
        """Binary features cannot hold graded correlation, so the Imputer's model fills the gaps."""
        if "imputation" not in (cache := self._fit.cache):
            fit, schema = self._fit, self._fit.schema
            options = {
                "types": self._fitted.params["types"],
                "events": schema.events,
                "structural": [],
            }
            cache["imputation"] = Imputation.fit(fit.table, fit.labelled, fit.seed, **options)
        return cache["imputation"]

    def impute(self, X: Any = None, *, quantile: float | None = None) -> Any:
        """The fitted table, or new rows, with the gaps filled. All else comes back untouched.

        A gap gets the predictive mean, rounded as its column is, or the likeliest label.
        `quantile` gives that quantile in every column that has an order.
        """
        if self._fitted.versions["latentia"] != _FILLED_FROM_FEATURES:
            return super().impute(X, quantile=quantile)
        return self._filled_from_features(X, quantile)

    def _filled_from_features(self, X: Any = None, quantile: float | None = None) -> Any:
        """The published model's own fills."""
        summary: gaps.Summary = gaps.centre
        if quantile is not None:
            summary = gaps.quantile(proportion("quantile", quantile))
        fit, table = self._fit, self._fit.table if X is None else self._new_rows(X)
        found = gaps.impute(
            fit.posterior, self._rows(table), summary, self._rng(), new=X is not None
        )
        fills = {fit.schema.blocks[b].columns[j].name: values for (b, j), values in found.items()}
        table = fill_gaps(table, fit.schema, fills)
        return table if (fit.labelled if X is None else is_labelled(X)) else table.to_numpy()

    def reconstruct(self, X: Any = None) -> Any:
        """The fitted table, or new rows, without the noise: what each row's features predict."""
        table = self._reconstructed(None if X is None else self._new_rows(X))
        return table if (self._fit.labelled if X is None else is_labelled(X)) else table.to_numpy()

    def transform(self, X: Any) -> Any:
        """Rows × features: the probability that each new row holds each feature."""
        values = self._for_new_rows(X, new_rows.membership)
        return (
            pd.DataFrame(values, as_table(X).index, self._fit.names) if is_labelled(X) else values
        )

    def score_samples(self, X: Any) -> Any:
        """The log predictive density of each row's observed cells, estimated by simulation."""
        values = self._for_new_rows(X, new_rows.log_density)
        return (
            pd.Series(values, as_table(X).index, name="log_density") if is_labelled(X) else values
        )

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(np.average(self.score_samples(X), weights=sample_weight))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self._fit.names.to_numpy(dtype=object)

    def _for_new_rows(self, X: Any, compute: Any) -> np.ndarray:
        posterior, rows = self._fit.posterior, self._rows(self._new_rows(X))
        n_rows, width = rows.observed.shape
        step = max(_CHUNK_CELLS // width, 1)
        parts = (rows.subset(slice(start, start + step)) for start in range(0, n_rows, step))
        return np.concatenate([compute(posterior, part, self._rng()) for part in parts])
