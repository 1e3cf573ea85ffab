"""Multiple imputation by chained equations, with interactions and curves.

A step refits one column's regression on a bootstrap sample of the rows that have it, which carries
the uncertainty of the parameters. Each gap then takes after a row with a like prediction: its
value or, for a smooth number, its residual.

A survival outcome, or else the column that depends most on products of others, is a response.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree
from sklearn.utils.extmath import randomized_svd

from latentia.contracts import Array
from latentia.imputation.lookups import looked_up, make_consistent
from latentia.imputation.model import Cases, GapModel
from latentia.imputation.regressions import NO_PAIRS, Regression, ridge, scale_for
from latentia.imputation.responses import CoxResponse, LogLikelihood, NormalResponse
from latentia.numerics.chunks import chunks

_MATCHES, _RESIDUALS, _CANDIDATES = 5, 30, 20
_LONG = 20_000  # donors, among whom a few neighbours are variety enough
_MATCHED_DIMENSIONS = 6
_ROWS_A_PREDICTOR, _MOST_PREDICTORS = 3, 200
_MOST_COMPONENTS, _MOST_GROUPINGS = 15, 10
_RESPONSE_GAIN = 10.0
_FORGOTTEN, _MOST_SWEEPS = 0.05, 12


def draws(
    model: GapModel, cases: Cases, n_fitted: int, count: int, rng: np.random.Generator
) -> Iterator[Array]:
    """Completed values. The first `n_fitted` rows are donors, and the rest are new."""
    certain = [each for each in model.lookups if each.certain]
    cases = cases.with_values(looked_up(certain, cases.values, cases.group))
    chain = _Chain(model, cases, n_fitted, rng)
    # A sweep keeps about as much of the last copy as the share of information that is missing.
    incomplete = np.clip(chain.gaps[:n_fitted].mean(axis=0).max(), 1e-9, 0.9)
    apart = int(min(np.ceil(np.log(_FORGOTTEN) / np.log(incomplete)), _MOST_SWEEPS))
    apart = apart if chain.gaps.any(axis=0).sum() > 1 and not chain.is_wide else 1
    chain.run(apart)
    if not chain.is_wide:
        chain.choose_terms()
        apart = max(apart, 2 * (chain.response is not None))
        chain.run(apart)
    for _ in range(count):
        chain.run(apart)
        values = chain.values.copy()
        make_consistent(certain, values, chain.gaps, cases.group)
        yield values


class _Chain:
    def __init__(
        self, model: GapModel, cases: Cases, n_fitted: int, rng: np.random.Generator
    ) -> None:
        self.features, self.rng, self.n_fitted = model.features, rng, n_fitted
        self.gaps, self.values = np.isnan(cases.values), model.fill(cases)
        self.group = cases.group
        self.x = np.nan_to_num(self.features.of(cases))  # only measured cells are borrowed
        width = self.features.starts[-1]
        self.x[:, :width] = self.features.of(cases.with_values(self.values))[:, :width]
        self.is_wide = self.x.shape[1] > _MOST_PREDICTORS
        self._components = np.empty(0, dtype=int)
        if self.is_wide:
            self._add_components(rng)
        self.regressions = [self._linear(j) for j in np.flatnonzero(self.gaps.any(axis=0)).tolist()]
        self.response: NormalResponse | CoxResponse | None = None

    def _add_components(self, rng: np.random.Generator) -> None:
        """They stand for the many columns that a regression has no room for."""
        (n, d), seed = self.x.shape, rng.integers(2**31)
        left, values, _ = randomized_svd(self.x, min(_MOST_COMPONENTS, n, d), random_state=seed)
        clear = left[:, values > np.sqrt(n) + np.sqrt(d)] * np.sqrt(n)
        self.x, self._components = np.hstack([self.x, clear]), d + np.arange(clear.shape[1])

    def _linear(self, j: int) -> Regression:
        variable, span = self.features.variables[j], self.features.span(j)
        donors = np.flatnonzero(~self.gaps[: self.n_fitted, j])
        targets = self.x[donors, span.start : span.start + variable.n_targets]
        predictors = self._predictors(span, donors, targets)
        found = Regression(j, donors, targets, None, predictors, NO_PAIRS)
        values = self.values[donors, j]
        scale = scale_for(variable, values, found.design(self.x, donors))
        return found if scale is None else replace(found, scale=scale, targets=scale.latent(values))

    def _predictors(self, own: slice, donors: Array, targets: Array) -> Array:
        """All other features if there is room. If not: components, groupings, and clear links."""
        width, room = self.x.shape[1], min(len(donors) // _ROWS_A_PREDICTOR, _MOST_PREDICTORS)
        others = np.delete(np.arange(width), own)
        if len(others) <= room:
            return others
        spread = np.zeros((len(self.x), targets.shape[1]))
        spread[donors] = (targets - targets.mean(axis=0)) / (targets.std(axis=0) + 1e-9)
        z = np.abs(spread.T @ self.x).max(axis=0) / np.sqrt(len(donors))
        z[self._components] += 1e3
        z[self.features.groupings[:_MOST_GROUPINGS]] += 1e6  # analyses compare these
        strongest = others[np.argsort(-z[others], kind="stable")[: room // (1 + self.is_wide)]]
        return np.sort(strongest[z[strongest] > np.sqrt(2 * np.log(width)) * self.is_wide])

    def _with_terms(
        self, regression: Regression, only_clear: bool = False
    ) -> tuple[Regression, float]:
        own = regression.predictors < self.features.starts[-1]
        return regression.with_terms(self.x, regression.predictors[own], only_clear)

    def choose_terms(self) -> None:
        self.response = self._survival() or self._with_products()
        taken = [] if self.response is None else self.response.columns
        own = [k for j in taken for k in range(*self.features.starts[j : j + 2])]
        last = [self._with_terms(each)[0] for each in self.regressions if each.column in taken]
        self.regressions = [
            self._with_terms(
                replace(each, predictors=np.setdiff1d(each.predictors, own)), bool(own)
            )[0]
            for each in self.regressions
            if each.column not in taken
        ] + last

    def _survival(self) -> CoxResponse | None:
        if not len(self.features.survival):
            return None
        time, event, code = self.features.survival.tolist()
        times = np.where(self.gaps[:, time], np.nan, self.values[:, time])
        ended = np.where(self.gaps[:, event], np.nan, self.values[:, event] == code)
        donors = np.flatnonzero(~np.isnan(times + ended)[: self.n_fitted])
        own = np.r_[self.features.span(time), self.features.span(event)]
        others = np.delete(np.arange(self.x.shape[1]), own)
        if len(others) * _ROWS_A_PREDICTOR > ended[donors].sum():
            return None
        # Martingale residuals choose its products. Noisy ones would weaken every hazard ratio.
        residuals = ended[donors] - np.interp(times[donors], *self.features.variables[time].curve)
        found = Regression(time, donors, residuals[:, None], None, others, NO_PAIRS)
        return CoxResponse(self._with_terms(found, only_clear=True)[0], [time, event], times, ended)

    def _with_products(self) -> NormalResponse | None:
        """The number whose products add most to the joint likelihood, if their parts have gaps."""
        linear = {each.column: each for each in self.regressions}
        found = [
            self._with_terms(linear.get(j) or self._linear(j))
            for j, variable in enumerate(self.features.variables)
            if j in linear or variable.likelihood.labels == "none"
        ]
        best, gain = max(found, key=lambda pair: pair[1], default=(None, 0))
        if best is None or best.scale is None or gain < _RESPONSE_GAIN:
            return None
        j, parents = best.column, self.features.starts.searchsorted(best.pairs, "right") - 1
        if self.features.variables[j].is_time or not self.gaps[:, parents].any():
            return None
        latent = best.scale.latent(self.values[:, j])[:, 0]
        return NormalResponse(best, [j], np.where(self.gaps[:, j], np.nan, latent))

    def run(self, n_sweeps: int) -> None:
        for _ in range(n_sweeps):
            rest = self.regressions
            if (response := self.response) is not None:
                rows = response.regression.donors[self._resampled(response.regression.donors)]
                fit = response.fit(response.regression.design(self.x, rows), rows)
                rest = [each for each in rest if each.column in response.columns]
                for regression in self.regressions[: len(self.regressions) - len(rest)]:
                    self._weigh(regression, response, *fit)
            for regression in rest:
                self._set(regression.column, self._drawn(regression, 1)[0])

    def _set(self, j: int, values: Array) -> None:
        self.values[self.gaps[:, j], j] = values
        self.x[self.gaps[:, j], self.features.span(j)] = self.features.variables[j].features(values)

    def _resampled(self, rows: Array) -> Array:
        """Positions in a bootstrap sample of whole groups."""
        unit = np.arange(len(rows))
        if self.group is not None:
            unit = np.unique(self.group[rows], return_inverse=True)[1]
        copies = np.bincount(self.rng.integers(count := unit.max() + 1, size=count), None, count)
        return np.repeat(np.arange(len(unit)), copies[unit])

    def _drawn(self, regression: Regression, count: int) -> Array:
        """(count, gaps)"""
        j, scale, sample = regression.column, regression.scale, self._resampled(regression.donors)
        design = regression.design(self.x, regression.donors[sample])
        coefficients = ridge(design, regression.targets[sample])
        residuals = regression.targets[sample] - design @ coefficients
        predicted = regression.design(self.x, np.flatnonzero(self.gaps[:, j])) @ coefficients
        k = _MATCHES if scale is None and count == 1 else _RESIDUALS * (1 + 2 * (count > 1))
        k = _MATCHES if len(sample) > _LONG and count == 1 else k
        like = self._alike(regression.targets[sample] - residuals, predicted, count, k)
        if scale is None:
            return self.values[regression.donors[sample[like]], j]
        # A fit to a bootstrap sample takes twice its share out of the residuals.
        unfitted = np.sqrt(max(1 - 2 * len(coefficients) / len(sample), 0.25))
        latent = predicted[:, 0] + residuals[like, 0] / unfitted
        return self.features.variables[j].held(scale.values(latent.ravel())).reshape(like.shape)

    def _alike(self, donors: Array, gaps: Array, count: int, k: int) -> Array:
        """(count, gaps): random donors among the `k` with the nearest predictions."""
        both = np.vstack([donors, gaps])
        if both.shape[1] > _MATCHED_DIMENSIONS:
            both = both @ self.rng.standard_normal((both.shape[1], _MATCHED_DIMENSIONS))
        both += 1e-7 * self.rng.standard_normal(both.shape)  # ties are broken at random
        k = min(k, max(len(donors) // 4, 1))
        tree = KDTree(both[: len(donors)], balanced_tree=False)
        nearest = tree.query(both[len(donors) :], range(1, k + 1), eps=0.5 * (both.shape[1] > 1))[1]
        return nearest[np.arange(len(gaps)), self.rng.integers(k, size=(count, len(gaps)))]

    def _weigh(
        self,
        regression: Regression,
        response: NormalResponse | CoxResponse,
        coefficients: Array,
        log_likelihood: LogLikelihood,
    ) -> None:
        """Importance resampling, with the present value among the candidates."""
        j, rows = regression.column, np.flatnonzero(self.gaps[:, regression.column])
        # Without the response among the predictors, the measured rows alone may be atypical.
        everyone, scale = np.arange(self.n_fitted), regression.scale
        targets = self.x[everyone, self.features.starts[j] :][:, : regression.targets.shape[1]]
        targets = targets if scale is None else scale.latent(self.values[everyone, j])
        regression = replace(regression, donors=everyone, targets=targets)
        candidates = np.vstack([self._drawn(regression, _CANDIDATES), self.values[rows, j]])
        logs, known = self.rng.gumbel(size=candidates.shape), response.known[rows]
        logs[-1, ~known], places = -np.inf, np.flatnonzero(known)
        for part in chunks(len(places), len(candidates) * self.x.shape[1]):
            own, x = candidates[:, places[part]], self.x[np.tile(rows[places[part]], len(logs))]
            x[:, self.features.span(j)] = self.features.variables[j].features(own.ravel())
            eta = (response.regression.design(x, slice(None)) @ coefficients).reshape(own.shape)
            logs[:, places[part]] += log_likelihood(eta, rows[places[part]])
        self._set(j, candidates[logs.argmax(axis=0), np.arange(len(rows))])
