"""Bayesian factor regression as a scikit-learn estimator."""

import numbers
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from latentia.api.arguments import fresh_seed, one_of, seed_of, whole_number
from latentia.api.bfr_fitting import learn, read_within_limits
from latentia.api.bfr_prediction import Prediction, StoredPrediction
from latentia.api.factor_results import FactorResults
from latentia.api.schedule import scheduled
from latentia.api.start_values import start_values
from latentia.bfr.analysis.notes import adaptation_notes
from latentia.bfr.predict.adapt import with_batch
from latentia.bfr.settings import STOPPING, Settings
from latentia.contracts import InputError, Prior
from latentia.contracts.errors import listing
from latentia.contracts.pairings import prior_for
from latentia.encoding.checks.matrix import refuse_new_counts
from latentia.encoding.depth import learn_new_sizes
from latentia.encoding.labels import find_typed
from latentia.encoding.samples import (
    Samples,
    in_fitted_unit,
    read_samples,
    read_sizes,
)
from latentia.encoding.training import Training
from latentia.io.annotated import annotated, design_of, stored_matrix
from latentia.io.frames import is_anndata


class BFR(TransformerMixin, FactorResults):
    """Sparse factors, covariate effects and batch effects, estimated together.

    Parameters
    ----------
    n_factors : int
        The most factors to keep. The data decide how many are.
    prior : str or Prior
        The prior on loadings. `latentia plugins` lists the names.
    method : {"variational", "em", "gibbs"}
        "em" is the published algorithm, for reproducing published results. "gibbs" goes on from
        the variational fit to sample the posterior, and gives credible intervals.
    noise : {"batch", "shared"}
        A noise variance for each variable and batch, or one for each variable.
    types, events, missing : optional
        As for `GLFM`. By default a column is real, unless it holds labels or counts,
        or most measurements are strongly skewed.
    scale : bool
        With method="em", False fits the data as given, without standardising.
    max_iter, tol : optional
        "variational" stops when the objective gains less than `tol` (1e-4) a cell, within 1,000
        iterations. "em" stops when no loading moves by `tol` (0.05), within 100.
    init : dict, optional
        Start values for method="em": any of "loadings", "noise_variance", "coef" and
        "batch_effects", shaped like those attributes, and "slab_weights", one a factor.
    n_sweeps, n_chains, n_jobs : int
        For method="gibbs", as for `GLFM`.
    random_state : int or Generator, optional
        For the sampler, and for `correct` on labels and counts.
    progress : bool, optional
        Show a progress bar. By default it shows on a terminal.
    """

    _kind = "bfr"

    # With scikit-learn's metadata routing on, these reach every method without being asked for.
    __metadata_request__fit = __metadata_request__transform = __metadata_request__score = (
        dict.fromkeys(("batch", "covariates", "size_factor"), True)
    )

    def __init__(
        self,
        n_factors: int = 100,
        *,
        prior: str | Prior = "mom",
        method: str = "variational",
        noise: str = "batch",
        types: Any = None,
        events: dict[Any, Any] | None = None,
        missing: Any = None,
        scale: bool = True,
        max_iter: int | None = None,
        tol: float | None = None,
        init: dict[str, Any] | None = None,
        n_sweeps: int = 1000,
        n_chains: int = 4,
        n_jobs: int | None = None,
        random_state: Any = None,
        progress: bool | None = None,
    ) -> None:
        self.n_factors = n_factors
        self.prior = prior
        self.method = method
        self.noise = noise
        self.types = types
        self.events = events
        self.missing = missing
        self.scale = scale
        self.max_iter = max_iter
        self.tol = tol
        self.init = init
        self.n_sweeps = n_sweeps
        self.n_chains = n_chains
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.progress = progress

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        batch: Any = None,
        covariates: Any = None,
        size_factor: Any = None,
    ) -> Self:
        """Fit samples × variables, with gaps anywhere. `size_factor` is the depth behind counts.

        pandas `batch`, `covariates` and `size_factor` are matched to X by index. With an AnnData
        they may name columns of `obs`. A Dask, Zarr or HDF5 matrix is read in chunks of rows.
        """
        self._fit_quietly(X, batch, covariates, size_factor)
        if batch is None and y is not None and np.asarray(y).dtype.kind in "OU":
            self.fitted_.notes.append("y is ignored. If it holds the batches, pass it as batch=.")
        return self._announce()

    def _fit_quietly(self, X: Any, batch: Any, covariates: Any, size_factor: Any) -> Self:
        prior, sampling = self._prior(), self.method == "gibbs"
        data = read_within_limits(
            X, batch, covariates, size_factor, self.types, self.events, self.missing
        )
        settings = self._settings(prior, data)
        # Only a fit that draws anything needs a seed of its own.
        seed = (fresh_seed if sampling or data.typed else seed_of)(self.random_state)
        with scheduled(self.n_sweeps, self.n_chains, self.n_jobs, self.progress, sampling) as plan:
            fit, notes = learn(data, settings, plan, seed or 0)
        return self._store(fit, [prior, *data.plugins], notes, random_state=seed)

    def _prior(self) -> Prior:
        return prior_for("BFR", one_of("method", self.method, STOPPING), self.prior)

    def _settings(self, prior: Prior, data: Training) -> Settings:
        method = self.method
        if self.init is not None and len(data.empty) != len(data.variables):
            raise InputError("init applies only where every column is real.")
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
            prior=prior,
            method=method,
            shared_noise=one_of("noise", self.noise, ("batch", "shared")) == "shared",
            scale=scale,
            max_iter=max_iter,
            tol=tol,
            init=start_values(self.init, data.variables, data.encoding),
        )

    def fit_transform(
        self,
        X: Any,
        y: Any = None,
        *,
        batch: Any = None,
        covariates: Any = None,
        size_factor: Any = None,
    ) -> Any:
        """Fit, and return `scores_`."""
        return self.fit(X, y, batch=batch, covariates=covariates, size_factor=size_factor).scores_

    def transform(
        self, X: Any, *, batch: Any = None, covariates: Any = None, size_factor: Any = None
    ) -> Any:
        """Factor scores, samples × factors."""
        rows = self._new_rows(X, batch, covariates, size_factor)
        if rows.index is None:
            return rows.scores
        return pd.DataFrame(rows.scores, rows.index, self._fit.factors)

    def reconstruct(
        self, X: Any, *, batch: Any = None, covariates: Any = None, size_factor: Any = None
    ) -> Any:
        """X without its noise: the fitted mean, or the label or count that it stands for."""
        rows = self._new_rows(X, batch, covariates, size_factor)
        return self._like(X, rows, rows.fitted("all"))

    def impute(
        self, X: Any, *, batch: Any = None, covariates: Any = None, size_factor: Any = None
    ) -> Any:
        """X with its gaps filled from `reconstruct`. All else comes back untouched."""
        rows = self._new_rows(X, batch, covariates, size_factor)
        return self._like(X, rows, rows.fitted("gaps"))

    def correct(
        self,
        X: Any,
        *,
        batch: Any = None,
        covariates: Any = None,
        size_factor: Any = None,
        reference: Any = None,
    ) -> Any:
        """X with every batch moved to the average mean and noise, or to those of `reference`.

        Covariate effects stay in, gaps stay gaps, and each column keeps its type.
        """
        fit, shares = self._fit, self._fit.model.batch_shares
        if reference is not None:
            if (place := find_typed(reference, fit.batches)) is None:
                raise InputError(
                    f"reference must be one of the batches {listing(fit.batches, 12)}, "
                    f"not {reference!r}."
                )
            shares = np.eye(len(fit.batches))[place]
        rows = self._new_rows(X, batch, covariates, size_factor)
        return self._like(X, rows, rows.corrected(shares))

    def score_samples(
        self, X: Any, *, batch: Any = None, covariates: Any = None, size_factor: Any = None
    ) -> Any:
        """The predictive log density of each row's observed cells, in X's units."""
        rows = self._new_rows(X, batch, covariates, size_factor)
        if rows.index is None:
            return rows.log_density()
        return pd.Series(rows.log_density(), rows.index, name="log_density")

    def score(
        self,
        X: Any,
        y: Any = None,
        *,
        batch: Any = None,
        covariates: Any = None,
        size_factor: Any = None,
        sample_weight: Any = None,
    ) -> float:
        """The mean of `score_samples`."""
        density = self._new_rows(X, batch, covariates, size_factor).log_density()
        return float(np.average(density, weights=sample_weight))

    def adapt(self, X: Any, *, batch: Any, covariates: Any = None, size_factor: Any = None) -> Self:
        """A copy that also knows the new batches among these rows. All else stays as fitted."""
        batch, covariates, size_factor = design_of(X, batch, covariates, size_factor)
        fit, samples = self._fit, self._read(X, size_factor)
        encoding = fit.encoding.extended(batch, samples.table.index, samples.labelled)
        design = encoding.encode(
            batch, covariates, samples.table.index, samples.labelled, self._missing
        )
        encoding = learn_new_sizes(encoding, design, samples.size)
        fit, design = replace(fit, encoding=encoding), encoding.with_depth(design, samples.size)
        model, shared, notes = fit.model, self._fitted.params["noise"] == "shared", []
        for index in range(len(model.means), design.batch.max() + 1):
            rows = design.batch == index
            x, typed = samples.x[rows], samples.typed and samples.typed.subset(rows)
            model = with_batch(model, x, typed, design.subset(rows), shared)
            notes += adaptation_notes(fit, model, x, typed, fit.batches[index])
        adapted, result = copy(self), replace(fit, model=model)
        adapted.fitted_ = replace(self._fitted, result=result, notes=self.notes_ + notes)
        return adapted._announce(notes)

    @property
    def _missing(self) -> Any:
        """The codes that the fit took for gaps."""
        return self._fitted.params.get("missing")

    def _read(self, X: Any, size_factor: Any) -> Samples:
        fit = self._fit
        samples = read_samples(
            X, fit.variables, fit.labelled, fit.layout, size_factor, self._missing
        )
        if self._fitted.params["types"] is None:
            refuse_new_counts(samples.x)
        return samples

    def _new_rows(
        self, X: Any, batch: Any, covariates: Any, size_factor: Any
    ) -> Prediction | StoredPrediction:
        fit, stored = self._fit, stored_matrix(X)
        batch, covariates, size_factor = design_of(X, batch, covariates, size_factor)
        if stored is not None:
            size = read_sizes(size_factor, stored.samples, stored.labelled)
            design = fit.encoding.encode(
                batch, covariates, stored.samples, stored.labelled, self._missing
            )
            design = fit.encoding.with_depth(design, in_fitted_unit(size, fit.layout))
            return StoredPrediction(fit, stored, design, size, self._missing)
        samples = self._read(X, size_factor)
        design = fit.encoding.encode(
            batch, covariates, samples.table.index, samples.labelled, self._missing
        )
        return Prediction(fit, samples, fit.encoding.with_depth(design, samples.size))

    def _like(self, X: Any, rows: Prediction | StoredPrediction, table: Any) -> Any:
        if not is_anndata(X):
            return table
        names = self._fit.columns[self._fit.table_order] if self._fit.labelled else X.var_names
        return annotated(X, table, rows.scores, pd.DataFrame(np.asarray(self.loadings_), names))
