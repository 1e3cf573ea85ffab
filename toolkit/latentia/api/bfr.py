"""Bayesian factor regression as a scikit-learn estimator."""

import numbers
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from latentia.api.base import fresh_seed, one_of, seed_of, whole_number
from latentia.api.factor_results import FactorResults
from latentia.api.schedule import scheduled
from latentia.api.start_values import start_values
from latentia.contracts import InputError, Prior
from latentia.contracts.errors import listing
from latentia.contracts.pairings import prior_for
from latentia.data.design import Encoding, learn_design
from latentia.data.matrix import as_frame
from latentia.data.rows import Rows
from latentia.data.samples import Samples, learn_samples, read_samples
from latentia.data.screening import skew_notes
from latentia.factors.adapt import with_batch
from latentia.factors.fit import STOPPING, Settings, check_size, fit_factors
from latentia.factors.inference import infer
from latentia.factors.predict import Prediction
from latentia.factors.remarks import remarks
from latentia.factors.result import FactorFit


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
    types, events : optional
        As for `GLFM`. By default a column is real, unless it holds labels or counts.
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

    def __init__(
        self,
        n_factors: int = 100,
        *,
        prior: str | Prior = "mom",
        method: str = "variational",
        noise: str = "batch",
        types: Any = None,
        events: dict[Any, Any] | None = None,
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

        pandas `batch`, `covariates` and `size_factor` are matched to X by index.
        """
        method = one_of("method", self.method, STOPPING)
        prior, sampling = prior_for("BFR", method, self.prior), method == "gibbs"
        check_size(as_frame(X).shape)
        samples, notes = learn_samples(X, self.types, self.events, size_factor)
        x, typed, layout, table = samples.x, samples.typed, samples.layout, samples.table
        encoding, design = learn_design(batch, covariates, table.index, samples.labelled)
        settings = self._settings(prior, samples, encoding)
        # Only a fit that draws anything needs a seed of its own.
        seed = (fresh_seed if sampling or typed else seed_of)(self.random_state)
        if self.types is None and x.shape[1] > table.shape[1] / 2:
            notes += skew_notes(x, design)
        if batch is None and y is not None and np.asarray(y).dtype.kind in "OU":
            notes.append("y is ignored. If it holds the batches, pass it as batch=.")
        with scheduled(self.n_sweeps, self.n_chains, self.n_jobs, self.progress, sampling) as plan:
            found = fit_factors(x, typed, design, batch is not None, settings, plan, seed or 0)
        if layout is not None and typed is not None:
            layout = layout.with_parameters(found.parameters)
            typed = Rows(layout.schema.blocks, typed.cells, typed.size)
        empty = found.model.scale == 0
        empty[empty] = np.isnan(x[:, empty[: x.shape[1]]]).all(axis=0)
        fit = FactorFit(
            model=found.model,
            encoding=encoding,
            design=design,
            scores=infer(found.model, x, typed, design).scores,
            samples=table.index,
            variables=table.columns,
            labelled=samples.labelled,
            empty=empty,
            objective=np.array(found.run.trace),
            converged=found.run.converged,
            layout=layout,
            n_seen=found.n_seen,
            draws=found.draws,
            seed=seed or 0,
        )
        # A low cap is a choice, and EM often keeps all it is given. The default cap is neither.
        capped = method != "em" and len(fit.factors) == settings.n_factors >= 100
        plugins = [prior, *(typed.plugins if typed else ())]
        return self._keep(fit, plugins, notes + remarks(fit, samples, capped), random_state=seed)

    def _settings(self, prior: Prior, samples: Samples, encoding: Encoding) -> Settings:
        method = self.method
        if self.init is not None and samples.layout is not None:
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
            init=start_values(self.init, samples.table.columns, encoding),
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
        if not rows.samples.labelled:
            return rows.scores
        return pd.DataFrame(rows.scores, rows.samples.table.index, self._fit.factors)

    def reconstruct(
        self, X: Any, *, batch: Any = None, covariates: Any = None, size_factor: Any = None
    ) -> Any:
        """X without its noise: the fitted mean, or the label or count that it stands for."""
        return self._new_rows(X, batch, covariates, size_factor).fitted("all")

    def impute(
        self, X: Any, *, batch: Any = None, covariates: Any = None, size_factor: Any = None
    ) -> Any:
        """X with its gaps filled from `reconstruct`. All else comes back untouched."""
        return self._new_rows(X, batch, covariates, size_factor).fitted("gaps")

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
            shares = (fit.batches.astype(str) == str(reference)) | (fit.batches == reference)
            if shares.sum() != 1:
                raise InputError(
                    f"reference must be one of the batches {listing(fit.batches, 12)}, "
                    f"not {reference!r}."
                )
        return self._new_rows(X, batch, covariates, size_factor).corrected(shares * 1.0)

    def score_samples(
        self, X: Any, *, batch: Any = None, covariates: Any = None, size_factor: Any = None
    ) -> Any:
        """The predictive log density of each row's observed cells, in X's units."""
        rows = self._new_rows(X, batch, covariates, size_factor)
        if not rows.samples.labelled:
            return rows.log_density()
        return pd.Series(rows.log_density(), rows.samples.table.index, name="log_density")

    def score(
        self,
        X: Any,
        y: Any = None,
        *,
        batch: Any = None,
        covariates: Any = None,
        size_factor: Any = None,
    ) -> float:
        """The mean of `score_samples`."""
        return float(self._new_rows(X, batch, covariates, size_factor).log_density().mean())

    def adapt(self, X: Any, *, batch: Any, covariates: Any = None, size_factor: Any = None) -> Self:
        """A copy that also knows the new batches among these rows. All else stays as fitted."""
        fit, samples = self._fit, self._read(X, size_factor)
        encoding = fit.encoding.extended(batch, samples.table.index, samples.labelled)
        design = encoding.encode(batch, covariates, samples.table.index, samples.labelled)
        model, shared = fit.model, self._fitted.params["noise"] == "shared"
        for index in range(len(fit.batches), design.batch.max() + 1):
            rows = design.batch == index
            typed = samples.typed and samples.typed.subset(rows)
            model = with_batch(model, samples.x[rows], typed, design.subset(rows), shared)
        adapted = copy(self)
        adapted.fitted_ = replace(self._fitted, result=replace(fit, encoding=encoding, model=model))
        return adapted

    def _read(self, X: Any, size_factor: Any) -> Samples:
        fit = self._fit
        return read_samples(X, fit.variables, fit.labelled, fit.layout, size_factor)

    def _new_rows(self, X: Any, batch: Any, covariates: Any, size_factor: Any) -> Prediction:
        fit, samples = self._fit, self._read(X, size_factor)
        design = fit.encoding.encode(batch, covariates, samples.table.index, samples.labelled)
        return Prediction(fit, samples, design)
