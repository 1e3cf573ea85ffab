"""The two simulation tables of BFR's authors, made again."""

from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

import latentia as lt
from latentia.contracts import Array
from latentia.simulate.studies import SimulatedStudies
from validation import bfr_be
from validation import bfr_cases as cases
from validation.checks import Sheet, seeds

_PUBLISHED = {
    (1000, 10): [(10, 10000, 73.5, 125.3), (10, 1298.6, 43.9, 89.1), (10, 1296.6, 43.5, 80.7)],
    (1500, 10): [(10, 10000, 89.4, 203.7), (10, 1931.4, 54.2, 180.7), (10, 1919.3, 56.2, 169.4)],
    (1000, 100): [(100, 1e5, 209.5, 185.7), (31, 1228.6, 109, 144.6), (9.7, 856.8, 79.4, 143.3)],
    (1500, 100): [(100, 1e5, 259.2, 280.2), (56.4, 1568.2, 181.3, 231.9), (9.2, 745.4, 105, 245.6)],
    (250, 10): [(10, 2500, 42.7, 52), (10, 330, 39.7, 53.7), (10, 330, 39.2, 61.3)],
    (500, 10): [(10, 2500, 54.8, 68.2), (10, 650, 51.2, 68.1), (10, 650, 49.6, 86.1)],
    (250, 100): [(100, 25000, 96.8, 100.6), (10, 765.8, 45.7, 54.8), (10, 740.4, 63.8, 72.4)],
    (500, 100): [(100, 25000, 147.8, 152.5), (10.6, 1146.3, 60, 72.6), (10, 1158.7, 85.7, 108.3)],
}
"""By variables and most factors: a `Row` for Flat, Normal-SS and MOM-SS (Avalos-Pacheco, 2020)."""
_PRIORS = (*bfr_be.PRIORS, "laplace", "laplace_mom")
_EM = {"method": "em", "scale": False}
_GAP = 0.15


class Row(NamedTuple):
    factors: float
    non_zeros: float
    mean_error: float
    other_error: float
    """Of the factor term where there are batches, and otherwise of the covariance."""


class _Fit(NamedTuple):
    scores: Array
    loadings: Array
    support: Array
    offset: Array | float
    noise_variance: Array

    def row(self, truth: SimulatedStudies) -> Row:
        term = self.scores @ self.loadings.T
        if truth.batch is None:
            other = self.loadings @ self.loadings.T - truth.loadings @ truth.loadings.T
            other += np.diag((self.noise_variance - truth.noise_variance)[:, 0])
        else:
            other = term - truth.scores @ truth.loadings.T
        errors = map(np.linalg.norm, (term + self.offset - truth.mean, other))
        return Row(self.support.any(axis=0).sum(), self.support.sum(), *errors)

    def pruned(self) -> Iterator[_Fit]:
        """The authors' two post-processings: zero whole factors, or single loadings."""
        for kept in (self.support.any(axis=0), self.support):
            yield self._replace(loadings=self.loadings * kept)


def _published(p: int, most: int) -> dict[str, Row]:
    return dict(zip(bfr_be.PRIORS, map(Row._make, _PUBLISHED[p, most]), strict=True))


def _best(fits: list[_Fit], truth: SimulatedStudies) -> Row:
    rows = (pruned.row(truth) for fit in fits for pruned in fit.pruned())
    return min(rows, key=lambda row: row.mean_error)


def _reference(
    folder: Path, truth: SimulatedStudies, prior: str, most: int, init: dict | None = None
) -> Row:
    fits, settings = [], cases.design_of(truth) | {"q": most, "scaling": False, "init": init}
    for varimax in (False,) if prior == "flat" or init else (False, True):
        found = bfr_be.fit(folder, truth.X, prior, **settings, varimax=varimax)
        # Its coefficients have the covariate first.
        columns = np.roll(cases.design_matrix(truth), 1, axis=1)
        offset = 0.0 if truth.batch is None else columns @ found["Theta"].T
        support = (found["gamma"] > 0.5) | (prior == "flat")
        fits.append(_Fit(found["Ez"], found["M"], support, offset, found["sigma"]))
    return _best(fits, truth)


def _ours(truth: SimulatedStudies, prior: str, most: int, **settings: object) -> _Fit:
    model = cases.fit(truth, prior=prior, n_factors=most, **settings)
    scores, loadings = model.scores_.to_numpy(), model.loadings_.to_numpy()
    offset = model.reconstruct(truth.X, **cases.design_of(truth)).to_numpy() - scores @ loadings.T
    support = model.inclusion_.to_numpy() > 0.5
    return _Fit(scores, loadings, support, offset, model.noise_variance_.to_numpy())


def _cell(values: Array, digits: int) -> str:
    """Each figure is bold if it is far from the nearest one before it."""
    texts, before = [], np.nan
    for value in values:
        text = "–" if np.isnan(value) else f"{value:,.{digits}f}".removesuffix(".0")
        texts.append(f"**{text}**" if abs(value / before - 1) > _GAP else text)
        before = before if np.isnan(value) else value
    return " / ".join(texts)


def _table(sheet: Sheet, designs: Sequence[tuple[int, int, int]]) -> None:
    live, lines, ratios, absent = sheet.has("bfr_be", "BFR.BE"), [], [], Row(*[np.nan] * 4)
    for (n, p, batches), most, prior in product(designs, (10, 100), _PRIORS):
        published, runs = _published(p, most).get(prior), []
        for seed in seeds(sheet, 10):
            truth = lt.simulate_studies(n, p, n_batches=batches, random_state=seed)
            theirs = live and published and _reference(sheet.options.bfr_be, truth, prior, most)
            em = _best([_ours(truth, prior, most, **_EM)], truth)
            default = _ours(truth, prior, most).row(truth)
            runs.append([published or absent, theirs or absent, em, default])
        means = np.mean(runs, axis=0)
        lines.append([f"{p:,}", str(most), prior, *map(_cell, means.T, (1, 0, 1, 1), strict=True)])
        if live and published:
            ratios.append(means[2:, 2] / means[1, 2])
    other = "factor term" if batches else "covariance"
    header = ["p", "Most factors", "Prior", "Factors", "Non-zeros", "Error of mean", f"Of {other}"]
    sheet.table(header, lines)
    if live:
        for name, worst in zip(("`em`", "Default"), np.max(ratios, axis=0), strict=True):
            sheet.check(f"{name}, error of the mean over BFR.BE's, worst row", worst, most=1 + _GAP)


def without_batches(sheet: Sheet) -> None:
    """100 samples with unit noise, over 10 replicates."""
    _table(sheet, cases.PUBLISHED[2:])


def with_batches(sheet: Sheet) -> None:
    """200 samples, a covariate and two batches, over 10 replicates."""
    _table(sheet, cases.PUBLISHED[:2])


def less_noise(sheet: Sheet) -> None:
    """BFR.BE's error of the mean over the published one, without batches and at 10 factors, given
    90 samples with noise variance ½. Three replicates."""
    if not sheet.has("bfr_be", "BFR.BE"):
        return
    for p, prior in product((1000, 1500), bfr_be.PRIORS):
        truths = (
            lt.simulate_studies(90, p, n_batches=0, noise=0.5, random_state=seed)
            for seed in seeds(sheet, 3)
        )
        errors = [_reference(sheet.options.bfr_be, t, prior, 10).mean_error for t in truths]
        ratio = np.mean(errors) / _published(p, 10)[prior].mean_error
        sheet.check(f"p = {p:,}, {prior}", ratio, least=1 - _GAP, most=1 + _GAP)


def same_start(sheet: Sheet) -> None:
    """The largest relative gap between `em` and BFR.BE in any column, at 10 factors, when BFR.BE
    starts from our first step. One replicate of each design, under its three priors."""
    if not sheet.has("bfr_be", "BFR.BE"):
        return
    gaps = []
    for (n, p, batches), prior in product(cases.PUBLISHED, bfr_be.PRIORS):
        truth = lt.simulate_studies(n, p, n_batches=batches, random_state=sheet.options.seed)
        first = cases.fit(truth, prior=prior, n_factors=10, max_iter=1, **_EM)
        coef = np.hstack([first.coef_, first.batch_effects_])
        init = bfr_be.start(first.loadings_.to_numpy(), coef, np.full(10, 0.5))
        theirs = _reference(sheet.options.bfr_be, truth, prior, 10, init)
        gaps.append(np.divide(_best([_ours(truth, prior, 10, **_EM)], truth), theirs) - 1)
    sheet.check("Gap", np.abs(gaps).max(), most=_GAP)
