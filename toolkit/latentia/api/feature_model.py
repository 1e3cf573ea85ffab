"""What the GLFM and the C-IBP have in common."""

from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from latentia.api.base import Estimator, Plots
from latentia.api.schedule import scheduled
from latentia.contracts import Prior
from latentia.contracts.extras import optional
from latentia.contracts.pairings import prior_for
from latentia.encoding.filling import with_cells
from latentia.encoding.rows import Rows
from latentia.glfm.chains import traces
from latentia.glfm.labelled import predictive, read_pattern
from latentia.glfm.result import FeatureFit
from latentia.imputation.gaps import reconstruct
from latentia.sampling.convergence import diagnose
from latentia.sampling.jobs import Schedule

if TYPE_CHECKING:
    from latentia.report.page import Report


class FeatureModel(Estimator):
    """A latent feature model of a table with mixed types and gaps.

    Parameters
    ----------
    types : dict, optional
        Column → a likelihood, its name, one of the letters g, p, n, o, c, or the labels of an
        ordinal column in order. Other columns are inferred. Also one type for all columns, or a
        list or string of letters with one for each.
    events : dict, optional
        Censored time column → its event column, or (event column, the value that is an event).
    missing : list or dict, optional
        Values that stand for a gap, such as 999, for all columns or by column. An empty list says
        that there are none.
    prior : str or Prior
        Any proper prior on the weights.
    n_sweeps : int
        For each chain. The first half is warm-up.
    n_chains : int
    n_jobs : int, optional
        Threads. By default a large table gets one a chain, up to the number of cores, and a small
        one is quicker with one. The result is the same.
    random_state : int or Generator, optional
    progress : bool, optional
        Show a progress bar. By default it shows on a terminal.
    """

    def __init__(
        self,
        types: Any = None,
        *,
        events: dict[Any, Any] | None = None,
        missing: Any = None,
        prior: str | Prior = "gaussian",
        n_sweeps: int = 1000,
        n_chains: int = 4,
        n_jobs: int | None = None,
        random_state: Any = None,
        progress: bool | None = None,
    ) -> None:
        self.types = types
        self.events = events
        self.missing = missing
        self.prior = prior
        self.n_sweeps = n_sweeps
        self.n_chains = n_chains
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def _proper_prior(self) -> Prior:
        return prior_for(type(self).__name__, "gibbs", self.prior)

    def _schedule(self, stages: int = 1) -> AbstractContextManager[Schedule]:
        return scheduled(self.n_sweeps, self.n_chains, self.n_jobs, self.progress, stages)

    @property
    def _fit(self) -> FeatureFit:
        return self._fitted.result

    @property
    def _given_columns(self) -> tuple[pd.Index, bool]:
        return self._fit.table.columns, self._fit.labelled

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(self._fit.seed)

    def _rows(self, table: pd.DataFrame) -> Rows:
        return Rows(self._fit.schema.blocks, self._fit.schema.read(table))

    def _reconstructed(self, new: pd.DataFrame | None) -> pd.DataFrame:
        """A copy of the new table, or of the fitted one, with every modelled cell predicted."""
        table = (self._fit.table if new is None else new).copy()
        rows, everywhere = self._rows(table), np.ones(len(table), dtype=bool)
        decoded = reconstruct(self._fit.posterior, rows, self._rng(), new=new is not None)
        for block, values in zip(rows.blocks, decoded, strict=True):
            for column, cells in zip(block.columns, values.T, strict=True):
                name = column.name
                table[name] = with_cells(table[name], column.levels, everywhere, cells)
        return table

    def _plots(self) -> tuple[Any, Plots]:
        from latentia.report.feature_plots import PLOTS

        return self._fit, PLOTS

    def _report(self) -> Report:
        from latentia.report.feature_report import feature_report

        return feature_report(self._fit)

    def patterns(self) -> pd.DataFrame:
        """The combinations of features that rows hold, with their counts, commonest first."""
        return self._fit.patterns()

    def predictive(self, column: Any, pattern: Any, values: Any = None) -> pd.Series:
        """A column's probabilities or density, at `values` or over its range, under a pattern.

        `pattern` is a string such as "0110", or the names of the features that are on.
        """
        fit = self._fit
        return predictive(fit, column, read_pattern(fit, pattern), values, self._rng())

    def diagnostics(self) -> pd.DataFrame:
        """R-hat and effective sample size, of quantities that ignore the features' labels."""
        return diagnose(traces(self._fit.chains))

    def to_arviz(self) -> Any:
        """The draws as ArviZ's DataTree. Weights are NaN in a draw that lacks the feature."""
        fit = self._fit
        latent = fit.schema.latent_columns()
        draws = traces(fit.chains) | {
            "weights": fit.features.weights(fit.chains)[..., latent["position"]],
            "noise_sd": np.stack([chain.sd for chain in fit.chains])[..., latent["position"]],
        }
        return optional("arviz_base", "arviz").from_dict(
            {"posterior": draws},
            coords={"feature": list(fit.names), "column": latent["label"].astype(str).tolist()},
            dims={"weights": ["feature", "column"], "noise_sd": ["column"]},
        )

    @property
    def types_(self) -> dict[Any, str]:
        """The likelihood of each modelled column."""
        schema = self._fit.schema
        return {name: schema.column(name).likelihood.name for name in schema.names}

    @property
    def n_features_(self) -> int:
        """How many latent features were found. The bias is not counted."""
        return len(self._fit.names)

    @property
    def membership_(self) -> Any:
        """Rows × features: the probability that the row holds the feature."""
        fit = self._fit
        values = fit.features.membership.copy()
        return pd.DataFrame(values, fit.table.index, fit.names) if fit.labelled else values

    @property
    def weights_(self) -> Any:
        """Features × latent columns: how far a feature moves each column's latent value."""
        weights = self._fit.mean_weights()
        return weights if self._fit.labelled else weights.to_numpy()

    @property
    def presence_(self) -> pd.Series:
        """The share of all draws in which each feature appears."""
        return pd.Series(self._fit.features.presence.mean(axis=0), self._fit.names, name="presence")
