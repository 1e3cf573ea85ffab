"""Filling the gaps in a table, as a scikit-learn transformer."""

from typing import TYPE_CHECKING, Any, Self

import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin

from latentia.api.arguments import fresh_seed
from latentia.api.base import Estimator, Plots, part
from latentia.api.filling import Filling
from latentia.contracts.limits import require_memory
from latentia.encoding.schema import left_out_notes, read_choices, without_missing_codes
from latentia.imputation.result import Imputation
from latentia.io.frames import as_table, is_labelled, names_in

if TYPE_CHECKING:
    from latentia.report.page import Report

_TABLE_COPIES = 12  # about how many are alive at once


class Imputer(Filling, OneToOneFeatureMixin, TransformerMixin, Estimator):
    """Fill the gaps in a table of mixed types: once with best guesses, or many times for inference.

    Parameters
    ----------
    types : dict, optional
        Column types, as for `GLFM`. Other columns are inferred.
    events : dict, optional
        Censored time column → its event column, or (event column, the value that is an event).
        The event and the cumulative hazard then help to fill the other columns.
    bounds : dict, optional
        Column → its lowest and highest possible value. Either may be None.
    group : optional
        The column that says which rows belong together, such as a patient's visits. By default a
        repeated column with a name such as "patient_id".
    structural : list, optional
        Columns that are blank by design for some kind of row, and stay blank there. An empty list
        says that every gap is to be filled.
    missing : list or dict, optional
        Values that stand for a gap, such as 999, for all columns or by column. An empty list says
        that there are none.
    random_state : int or Generator, optional
    """

    _kind = "imputer"

    errors_: pd.DataFrame = part("errors", "Each column's error on held-out cells, and the mean's.")

    def __init__(
        self,
        types: Any = None,
        *,
        events: dict[Any, Any] | None = None,
        bounds: dict[Any, Any] | None = None,
        group: Any = None,
        structural: Any = None,
        missing: Any = None,
        random_state: Any = None,
    ) -> None:
        self.types = types
        self.events = events
        self.bounds = bounds
        self.group = group
        self.structural = structural
        self.missing = missing
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn from a table with a row for each sample. Gaps may be anywhere."""
        seed, table = fresh_seed(self.random_state), as_table(X)
        require_memory(8 * _TABLE_COPIES * table.size, "This table", "Use fewer rows or columns.")
        types = read_choices(table, self.types)
        labels = dict.fromkeys(names_in(table, self.group, "group"), "categorical")
        table = without_missing_codes(table, self.missing, types | labels)
        named = None if self.structural is None else names_in(table, self.structural, "structural")
        roles = {"events": self.events, "bounds": self.bounds, "group": self.group}
        fit = Imputation.fit(table, is_labelled(X), seed, types=types, structural=named, **roles)
        plugins = {id(column.likelihood): column.likelihood for column in fit.coding.columns}
        notes = left_out_notes(fit.coding.left_out)
        self._store(fit, list(plugins.values()), notes, structural=named, random_state=seed)
        return self._announce()

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        """Fit the table, and return it with a best guess in each gap."""
        return self.fit(X).impute()

    def transform(self, X: Any) -> Any:
        """The rows with a best guess in each gap. All else comes back untouched."""
        return self.impute(X)

    @property
    def _imputation(self) -> Imputation:
        return self._fitted.result

    @property
    def _given_columns(self) -> tuple[pd.Index, bool]:
        return self._imputation.table.columns, self._imputation.labelled

    @property
    def types_(self) -> dict[Any, str]:
        """The likelihood of each modelled column."""
        return self._imputation.errors["type"].to_dict()

    def _plots(self) -> tuple[Any, Plots]:
        from latentia.report.imputation_plots import PLOTS

        return self._imputation, PLOTS

    def _report(self) -> Report:
        from latentia.report.imputation_report import imputation_report

        return imputation_report(self._imputation)
