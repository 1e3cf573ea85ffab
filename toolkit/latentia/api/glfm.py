"""The general latent feature model as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from latentia.api.arguments import fresh_seed, proportion, whole_number
from latentia.api.feature_model import FeatureModel
from latentia.encoding.filling import fill_gaps
from latentia.encoding.matching import positions_of
from latentia.encoding.rows import Rows
from latentia.encoding.schema import learn_schema, left_out_notes, without_missing_codes
from latentia.glfm.chains import check_size
from latentia.glfm.fit import fit_features
from latentia.glfm.labelled import disagreement
from latentia.glfm.predict import new_rows
from latentia.glfm.result import FeatureFit
from latentia.imputation import gaps as imputation
from latentia.io.frames import as_table, is_labelled
from latentia.io.missing import with_gaps

_CHUNK_CELLS = 50_000  # of new rows, which importance sampling multiplies


class GLFM(TransformerMixin, FeatureModel):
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

    def impute(self, X: Any = None, *, quantile: float | None = None) -> Any:
        """The fitted table, or new rows, with the gaps filled. All else comes back untouched.

        A gap gets the predictive mean, the median if ordinal, or the likeliest label. `quantile`
        gives that quantile in every column that has an order.
        """
        if quantile is None:
            return self._filled(X, imputation.centre, self._rng())[0]
        level = proportion("quantile", quantile)
        return self._filled(X, imputation.quantile(level), self._rng())[0]

    def sample_imputations(
        self, n: int = 20, X: Any = None, *, random_state: Any = None
    ) -> list[Any]:
        """`n` completed tables, each from its own posterior draw, for multiple imputation."""
        rng = (
            self._rng() if random_state is None else np.random.default_rng(fresh_seed(random_state))
        )
        return self._filled(X, whole_number("n", n, 1), rng)

    def _filled(
        self, X: Any, summary: imputation.Summary | int, rng: np.random.Generator
    ) -> list[Any]:
        fit = self._fit
        table = fit.table if X is None else self._table(X)
        found = imputation.impute(fit.posterior, self._rows(table), summary, rng, new=X is not None)
        fills = {fit.schema.blocks[b].columns[j].name: values for (b, j), values in found.items()}
        tables = [
            fill_gaps(table, fit.schema, {name: values[copy] for name, values in fills.items()})
            for copy in range(summary if isinstance(summary, int) else 1)
        ]
        labelled = self._fit.labelled if X is None else is_labelled(X)
        return tables if labelled else [table.to_numpy() for table in tables]

    def reconstruct(self, X: Any = None) -> Any:
        """The fitted table, or new rows, without the noise: what each row's features predict."""
        table = self._reconstructed(None if X is None else self._table(X))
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

    def _table(self, X: Any) -> pd.DataFrame:
        table, columns = as_table(X), self._fit.table.columns
        if not (is_labelled(X) and self._fit.labelled):
            positions_of(table.columns, columns, by_name=False, model="GLFM")
            table = table.set_axis(columns, axis=1)
        return with_gaps(table, self._fitted.params.get("missing"), absent_ok=True)

    def _for_new_rows(self, X: Any, compute: Any) -> np.ndarray:
        posterior, rows = self._fit.posterior, self._rows(self._table(X))
        n_rows, width = rows.observed.shape
        step = max(_CHUNK_CELLS // width, 1)
        parts = (rows.subset(slice(start, start + step)) for start in range(0, n_rows, step))
        return np.concatenate([compute(posterior, part, self._rng()) for part in parts])
