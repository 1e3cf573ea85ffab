"""The methods that fill gaps, which the Imputer and the GLFM share."""

from abc import abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from latentia.api.arguments import fresh_seed, proportion, whole_number
from latentia.api.base import Result
from latentia.contracts import Array, InputError
from latentia.contracts.limits import require_memory
from latentia.encoding.matching import positions_of
from latentia.imputation.model import Cases
from latentia.imputation.result import Imputation
from latentia.io.frames import as_table, is_labelled
from latentia.io.missing import with_gaps

_QUANTILE_DRAWS = 100
_COPY, _ROW = ".imp", ".id"


class Filling(Result):
    @property
    @abstractmethod
    def _imputation(self) -> Imputation: ...

    def impute(self, X: Any = None, *, quantile: float | None = None) -> Any:
        """The fitted table, or new rows, with the gaps filled. All else comes back untouched.

        A gap gets the predictive mean, rounded as its column is, or the likeliest label.
        `quantile` gives that quantile in every column that has an order.
        """
        fit, (table, cases) = self._imputation, self._to_fill(X)
        filled = fit.fitted_fills.copy() if X is None else fit.filled_values(cases)
        if quantile is not None:
            level, ordered = proportion("quantile", quantile), fit.coding.ordered
            gaps = np.isnan(cases.values) & ~np.isnan(filled) & ordered
            drawn = fit.drawn_values(None if X is None else cases, _QUANTILE_DRAWS, fit.seed)
            drawn_gaps = [np.where(np.isnan(each), filled, each)[gaps] for each in drawn]
            filled[gaps] = np.quantile(drawn_gaps, level, axis=0, method="inverted_cdf")
        return self._written(X, table, cases, filled)

    def sample_imputations(
        self, n: int = 20, X: Any = None, *, long: bool = False, random_state: Any = None
    ) -> Any:
        """`n` completed tables, each a draw of the gaps, for multiple imputation with `pool`.

        With `long`, one table as mice's `as.mids` reads it: the rows with their gaps, then each
        copy, with the copy's number in ".imp" and the row's in ".id".
        """
        fit, (table, cases), n = self._imputation, self._to_fill(X), whole_number("n", n, 1)
        require_memory(8 * n * table.size, f"Drawing {n:,} copies", "Draw fewer at a time.")
        seed = fit.seed if random_state is None else fresh_seed(random_state)
        drawn = fit.drawn_values(None if X is None else cases, n, seed)
        if long:
            return long_form([table, *(fit.coding.write(table, cases.values, d) for d in drawn)])
        return [self._written(X, table, cases, each) for each in drawn]

    def _to_fill(self, X: Any) -> tuple[pd.DataFrame, Cases]:
        fit = self._imputation
        if X is None:
            return fit.table, fit.fitted_cases
        table = self._new_rows(X)
        return table, fit.cases(table)

    def _written(self, X: Any, table: pd.DataFrame, cases: Cases, filled: Array) -> Any:
        result = self._imputation.coding.write(table, cases.values, filled)
        labelled = self._imputation.labelled if X is None else is_labelled(X)
        return result if labelled else result.to_numpy()

    def _new_rows(self, X: Any) -> pd.DataFrame:
        """Under the fitted table's names, and with its codes for a gap made gaps."""
        table, fit = as_table(X), self._fitted.result
        if not (is_labelled(X) and fit.labelled):
            positions_of(table.columns, fit.table.columns, by_name=False, model=type(self).__name__)
            table = table.set_axis(fit.table.columns, axis=1)
        return with_gaps(table, self._fitted.params.get("missing"), absent_ok=True)


def long_form(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """The first table has the gaps."""
    if {_COPY, _ROW} & set(tables[0].columns):
        raise InputError(f"The long form adds the columns '{_COPY}' and '{_ROW}'. Rename yours.")
    copy, row = np.divmod(np.arange(len(tables) * len(tables[0])), len(tables[0]))
    numbers = pd.DataFrame({_COPY: copy, _ROW: row + 1})
    return pd.concat([numbers, pd.concat(tables, ignore_index=True)], axis=1)
