"""What a fitted BFR tells of itself, with the user's labels."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from latentia.api.arguments import one_of, proportion
from latentia.api.base import Estimator, Plots
from latentia.api.survival import Survival, relate
from latentia.bfr.analysis.draws import QUANTITIES, FactorDraws, quantiles
from latentia.bfr.result import FactorFit
from latentia.contracts import Array, InputError
from latentia.contracts.extras import optional
from latentia.sampling.convergence import diagnose

if TYPE_CHECKING:
    from latentia.report.page import Report


class Interval(NamedTuple):
    lower: Any
    upper: Any


class FactorResults(Estimator):
    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self._fit.factors.to_numpy(dtype=object)

    def _plots(self) -> tuple[Any, Plots]:
        from latentia.report.factor_plots import PLOTS

        return self._fit, PLOTS

    def _report(self) -> Report:
        from latentia.report.factor_report import factor_report

        return factor_report(self._fit)

    @property
    def _fit(self) -> FactorFit:
        return self._fitted.result

    def _by_variable(self, values: Array, columns: Any, blank_empty: bool = False) -> Any:
        fit = self._fit
        values = np.where(fit.empty & blank_empty, np.nan, values).T[fit.table_order]
        return (
            pd.DataFrame(values, fit.columns[fit.table_order], columns) if fit.labelled else values
        )

    def _posterior(self) -> FactorDraws:
        if self._fit.draws is None:
            raise InputError('Only a fit with method="gibbs" has posterior draws.')
        return self._fit.draws

    @property
    def _sampled_batches(self) -> pd.Index:
        """Without those that `adapt` added."""
        return self._fit.batches[: self._posterior().means.shape[2]]

    def credible_interval(self, quantity: str = "mean", level: float = 0.9) -> Interval:
        """Equal-tailed bounds on "loadings", "scores", "coef", "batch_effects", "noise_variance",
        or the "mean" of each fitted cell: on the latent scale, for a column that is not real."""
        fit, draws, tail = self._fit, self._posterior(), (1 - proportion("level", level)) / 2
        if one_of("quantity", quantity, QUANTITIES) == "mean":
            ends = draws.mean_quantiles(fit.model, fit.design, [tail, 1 - tail])
            return Interval(*(self._by_variable(end, fit.samples, True).T for end in ends))
        ends = quantiles(draws.in_units(fit.model, quantity), [tail, 1 - tail])
        if quantity == "scores":
            return Interval(*map(self._by_sample, ends))
        names = {"loadings": fit.factors, "coef": fit.encoding.terms}.get(
            quantity, self._sampled_batches
        )
        return Interval(*(self._by_variable(end, names, quantity != "loadings") for end in ends))

    def diagnostics(self) -> pd.DataFrame:
        """R-hat and effective sample size of the fit, the noise and each factor's size."""
        return diagnose(self._posterior().traces)

    def to_arviz(self) -> Any:
        """The draws as ArviZ's DataTree, aligned in the factors' sign and order."""
        fit, draws = self._fit, self._posterior()
        dims = {
            "loadings": ["factor", "variable"],
            "scores": ["observation", "factor"],
            "coef": ["term", "variable"],
            "batch_effects": ["batch", "variable"],
            "noise_variance": ["batch", "variable"],
        }
        labels = fit.factors, fit.columns, fit.samples, fit.encoding.terms, self._sampled_batches
        names = "factor", "variable", "observation", "term", "batch"
        return optional("arviz_base", "arviz").from_dict(
            {"posterior": draws.traces | {name: draws.in_units(fit.model, name) for name in dims}},
            coords={name: list(map(str, index)) for name, index in zip(names, labels, strict=True)},
            dims=dims,
        )

    def survival(
        self,
        time: Any,
        event: Any,
        *,
        event_value: Any = None,
        model: Any = "cox",
        n_folds: int = 5,
        n_repeats: int = 3,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> Survival:
        """A Cox model on the fitted samples' scores, stratified by batch and cross-validated.

        pandas `time` and `event` are matched to the samples by index.
        """
        return relate(
            self._fit,
            time,
            event,
            event_value=event_value,
            model=model,
            n_folds=n_folds,
            n_repeats=n_repeats,
            n_jobs=n_jobs,
            random_state=random_state,
            fitted_with=self._call(),
        )

    def _by_sample(self, scores: Array) -> Any:
        fit = self._fit
        return pd.DataFrame(scores, fit.samples, fit.factors) if fit.labelled else scores

    @property
    def types_(self) -> dict[Any, str]:
        """The likelihood of each modelled column."""
        return self._fit.types

    @property
    def _given_columns(self) -> tuple[pd.Index, bool]:
        return self._fit.variables, self._fit.labelled

    @property
    def n_factors_(self) -> int:
        """How many factors were kept."""
        return len(self._fit.factors)

    @property
    def scores_(self) -> Any:
        """Samples × factors, largest factor first."""
        return self._by_sample(self._fit.scores.copy())

    @property
    def loadings_(self) -> Any:
        """Variables × factors, in X's units."""
        return self._by_variable(
            self._fit.model.loadings * self._fit.model.scale, self._fit.factors
        )

    @property
    def inclusion_(self) -> Any:
        """Variables × factors: the probability that a loading comes from the slab."""
        return self._by_variable(self._fit.model.inclusion, self._fit.factors)

    @property
    def variance_explained_(self) -> Any:
        """Each factor's share of the variance that batches and covariates leave."""
        fit = self._fit
        shares = fit.variance_explained
        return pd.Series(shares, fit.factors, name="variance_explained") if fit.labelled else shares

    @property
    def coef_(self) -> Any:
        """Variables × covariate terms."""
        return self._by_variable(self._fit.model.coef, self._fit.encoding.terms, blank_empty=True)

    @property
    def batch_effects_(self) -> Any:
        """Variables × batches: the mean where every covariate term is 0."""
        return self._by_variable(self._fit.model.batch_effects, self._fit.batches, blank_empty=True)

    @property
    def noise_variance_(self) -> Any:
        """Variables × batches, in X's units squared."""
        model = self._fit.model
        variance = model.noise_variance * model.scale**2
        return self._by_variable(variance, self._fit.batches, blank_empty=True)

    @property
    def objective_(self) -> Array:
        """After each iteration, for the standardised data: the bound, or EM's log posterior."""
        return self._fit.objective.copy()

    @property
    def n_iter_(self) -> int:
        return len(self._fit.objective)

    @property
    def converged_(self) -> bool:
        return self._fit.converged
