"""Bayesian factor regression as a scikit-learn estimator."""

import numbers
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from latentia.api.base import Estimator, one_of, progress_bar, seed_of, whole_number
from latentia.api.start_values import start_values
from latentia.contracts import Array, InputError, Prior
from latentia.contracts.registry import resolve
from latentia.data.design import Design, Encoding, learn_design
from latentia.data.matrix import Matrix, as_matrix
from latentia.data.screening import screen_scale
from latentia.factors.adapt import with_batch
from latentia.factors.fit import STOPPING, Settings, check_size, fit_factors
from latentia.factors.remarks import remarks
from latentia.factors.result import FactorFit

if TYPE_CHECKING:
    from latentia.output.page import Report


class BFR(TransformerMixin, Estimator):
    """Sparse factors, covariate effects and batch effects, estimated together.

    Parameters
    ----------
    n_factors : int
        The most factors to keep. The data decide how many are.
    prior : str or Prior
        The prior on loadings. `latentia plugins` lists the names.
    method : {"variational", "em"}
        "em" is the published algorithm, for reproducing published results.
    noise : {"batch", "shared"}
        A noise variance for each variable and batch, or one for each variable.
    types : {None, "real"}
        "real" fits data that look like raw counts as continuous measurements.
    scale : bool
        With method="em", False fits the data as given, without standardising.
    max_iter, tol : optional
        "variational" stops when the objective gains less than `tol` (1e-4) a cell, within 1,000
        iterations. "em" stops when no loading moves by `tol` (0.05), within 100.
    init : dict, optional
        Start values for method="em": any of "loadings", "noise_variance", "coef" and
        "batch_effects", shaped like those attributes, and "slab_weights", one a factor.
    random_state : int or Generator, optional
        Recorded with the fit. Both methods are deterministic.
    progress : bool, optional
        Show a progress bar. By default it shows on a terminal.
    """

    def __init__(
        self,
        n_factors: int = 100,
        *,
        prior: str | Prior = "mom",
        method: str = "variational",
        noise: str = "batch",
        types: str | None = None,
        scale: bool = True,
        max_iter: int | None = None,
        tol: float | None = None,
        init: dict[str, Any] | None = None,
        random_state: Any = None,
        progress: bool | None = None,
    ) -> None:
        self.n_factors = n_factors
        self.prior = prior
        self.method = method
        self.noise = noise
        self.types = types
        self.scale = scale
        self.max_iter = max_iter
        self.tol = tol
        self.init = init
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any = None, *, batch: Any = None, covariates: Any = None) -> Self:
        """Fit samples × variables. pandas `batch` and `covariates` are matched to X by index."""
        matrix = as_matrix(X)
        check_size(matrix.values.shape)
        empty = matrix.empty_columns()
        matrix.refuse_gaps(empty)
        encoding, design = learn_design(batch, covariates, matrix.samples, matrix.labelled)
        settings, seed = self._settings(matrix, encoding), seed_of(self.random_state)
        notes = [] if one_of("types", self.types, (None, "real")) else screen_scale(matrix, design)
        if batch is None and y is not None and np.asarray(y).dtype.kind in "OU":
            notes.append("y is ignored. If it holds the batches, pass it as batch=.")
        with progress_bar(self.progress, "iterations") as bar:
            model, run = fit_factors(matrix.values, design, batch is not None, settings, bar.update)
        fit = FactorFit(
            model=model,
            encoding=encoding,
            design=design,
            scores=model.scores(matrix.values, design),
            samples=matrix.samples,
            variables=matrix.variables,
            labelled=matrix.labelled,
            empty=empty,
            objective=np.array(run.trace),
            converged=run.converged,
        )
        # A low cap is a choice, and EM often keeps all it is given. The default cap is neither.
        capped = settings.method != "em" and len(fit.factors) == settings.n_factors >= 100
        notes += remarks(fit, matrix.values, capped)
        return self._keep(fit, [settings.prior], notes, random_state=seed)

    def _settings(self, matrix: Matrix, encoding: Encoding) -> Settings:
        method = one_of("method", self.method, STOPPING)
        scale = one_of("scale", self.scale, (True, False))
        if method != "em" and (self.init is not None or not scale):
            raise InputError('init and scale=False apply only to method="em".')
        max_iter, tol = STOPPING[method]
        if self.max_iter is not None:
            max_iter = whole_number("max_iter", self.max_iter, 1)
        if self.tol is not None:
            if not isinstance(self.tol, numbers.Real) or not self.tol >= 0:
                raise InputError(f"tol must be a number from 0 up, not {self.tol!r}.")
            tol = float(self.tol)
        return Settings(
            n_factors=whole_number("n_factors", self.n_factors, 1),
            prior=resolve("prior", self.prior),
            method=method,
            shared_noise=one_of("noise", self.noise, ("batch", "shared")) == "shared",
            scale=scale,
            max_iter=max_iter,
            tol=tol,
            init=start_values(self.init, matrix.variables, encoding),
        )

    def fit_transform(
        self, X: Any, y: Any = None, *, batch: Any = None, covariates: Any = None
    ) -> Any:
        """Fit, and return `scores_`."""
        return self.fit(X, y, batch=batch, covariates=covariates).scores_

    def transform(self, X: Any, *, batch: Any = None, covariates: Any = None) -> Any:
        """Factor scores, samples × factors."""
        matrix, order, design = self._new_rows(X, batch, covariates)
        scores = self._fit.model.scores(matrix.values[:, order], design)
        return (
            pd.DataFrame(scores, matrix.samples, self._fit.factors) if matrix.labelled else scores
        )

    def reconstruct(self, X: Any, *, batch: Any = None, covariates: Any = None) -> Any:
        """The fitted mean of X: factors, covariates and batch means, without the noise."""
        fit = self._fit

        def fitted_mean(x: Array, design: Design) -> Array:
            mean = fit.model.fitted_mean(x, design)
            mean[:, fit.empty] = np.nan
            return mean

        return self._cell_by_cell(fitted_mean, X, batch, covariates)

    def correct(self, X: Any, *, batch: Any = None, covariates: Any = None) -> Any:
        """X with every batch moved to the average mean and noise. Covariate effects stay in."""
        return self._cell_by_cell(self._fit.model.corrected, X, batch, covariates)

    def score_samples(self, X: Any, *, batch: Any = None, covariates: Any = None) -> Any:
        """The predictive log density of each row, in X's units."""
        matrix, order, design = self._new_rows(X, batch, covariates)
        density = self._fit.model.log_density(matrix.values[:, order], design)
        return (
            pd.Series(density, matrix.samples, name="log_density") if matrix.labelled else density
        )

    def score(self, X: Any, y: Any = None, *, batch: Any = None, covariates: Any = None) -> float:
        """The mean of `score_samples`."""
        return float(self.score_samples(X, batch=batch, covariates=covariates).mean())

    def adapt(self, X: Any, *, batch: Any, covariates: Any = None) -> Self:
        """A copy that also knows the new batches among these rows. All else stays as fitted."""
        fit, matrix = self._fit, as_matrix(X)
        encoding = fit.encoding.extended(batch, matrix.samples, matrix.labelled)
        adapted = copy(self)
        adapted.fitted_ = replace(self._fitted, result=replace(fit, encoding=encoding))
        matrix, order, design = adapted._new_rows(X, batch, covariates)
        model, shared = fit.model, self._fitted.params["noise"] == "shared"
        for index in range(len(fit.batches), design.batch.max() + 1):
            rows = design.batch == index
            model = with_batch(
                model, matrix.values[rows][:, order], design.covariates[rows], shared
            )
        adapted.fitted_ = replace(self._fitted, result=replace(adapted._fit, model=model))
        return adapted

    def _new_rows(self, X: Any, batch: Any, covariates: Any) -> tuple[Matrix, Any, Design]:
        fit, matrix = self._fit, as_matrix(X)
        order = matrix.positions_of(fit.variables, fit.labelled)
        unused = np.empty(len(fit.variables), dtype=bool)
        unused[order] = fit.model.scale == 0
        matrix.refuse_gaps(unused)
        return (
            matrix,
            order,
            fit.encoding.encode(batch, covariates, matrix.samples, matrix.labelled),
        )

    def _cell_by_cell(
        self, compute: Callable[[Array, Design], Array], X: Any, batch: Any, covariates: Any
    ) -> Any:
        matrix, order, design = self._new_rows(X, batch, covariates)
        values = compute(matrix.values[:, order], design)
        return matrix.like(values if isinstance(order, slice) else values[:, np.argsort(order)])

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self._fit.factors.to_numpy(dtype=object)

    def _report(self) -> "Report":
        from latentia.output.factor_report import factor_report

        return factor_report(self._fit)

    @property
    def _fit(self) -> FactorFit:
        return self._fitted.result

    def _by_variable(self, values: Array, columns: Any, blank_empty: bool = False) -> Any:
        fit = self._fit
        values = np.where(fit.empty & blank_empty, np.nan, values).T
        return pd.DataFrame(values, fit.variables, columns) if fit.labelled else values

    @property
    def n_features_in_(self) -> int:
        return len(self._fit.variables)

    @property
    def n_factors_(self) -> int:
        """How many factors were kept."""
        return len(self._fit.factors)

    @property
    def scores_(self) -> Any:
        """Samples × factors, largest factor first."""
        fit = self._fit
        scores = fit.scores.copy()
        return pd.DataFrame(scores, fit.samples, fit.factors) if fit.labelled else scores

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
        model = self._fit.model
        means = model.means - model.covariate_centre @ model.coef
        return self._by_variable(means, self._fit.batches, blank_empty=True)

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
