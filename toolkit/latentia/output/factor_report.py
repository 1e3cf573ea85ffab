"""The report of a factor regression."""

from collections import Counter

import numpy as np
import pandas as pd

from latentia.contracts.errors import counted
from latentia.factors.choice import Ranking
from latentia.factors.result import FactorFit
from latentia.output import factor_plots
from latentia.output.chains import convergence_section
from latentia.output.page import Report, Section

_TITLE = "Bayesian factor regression"
_LEADING = 6


def factor_report(fit: FactorFit) -> Report:
    terms = ", ".join(fit.encoding.terms) or "none"
    types = ", ".join(f"{n:,} {kind}" for kind, n in Counter(fit.types.values()).items())
    sections = [
        Section(
            "What was read",
            f"{counted(len(fit.samples), 'sample')} and {counted(len(fit.variables), 'variable')}, "
            f"read as {types}. {(fit.model.scale == 0).sum():,} took no part in the fit. "
            f"Covariates: {terms}. Shift and noise are medians over variables, in deviations "
            "after batch and covariates.",
            table=_batch_table(fit),
        )
    ]
    if len(fit.batches) > 1:
        text = (
            "Samples on the two leading components of the fitted mean, which is the data without "
            "their noise. Correction removes every average difference between batches that the "
            "covariates do not explain, whether technical or biological."
        )
        sections.append(Section("Batches", text, factor_plots.batches(fit)))
    if len(fit.factors):
        text = "A factor's support is the variables whose inclusion probability is above one half."
        sections += [
            Section("Factors", text, factor_plots.variance_explained(fit), _factor_table(fit)),
            Section("Loadings", figure=factor_plots.loadings(fit)),
        ]
    if fit.draws is not None:
        sections.append(convergence_section(fit.draws.traces))
        return Report(_TITLE, fit.finding(), sections)
    ending = "converged" if fit.converged else "had not converged"
    text = f"The fit {ending} after {counted(len(fit.objective), 'iteration')}."
    sections.append(Section("Convergence", text, factor_plots.objective(fit)))
    return Report(_TITLE, fit.finding(), sections)


def choice_report(ranking: Ranking) -> Report:
    table = ranking.table.map(lambda cell: f"{cell:.4g}" if isinstance(cell, float) else cell)
    text = (
        "The mean log density of a held-out sample, how far that is behind the best with its "
        "standard error, and the factors kept in an average fold. The rest is the best one's fit."
    )
    sections = [
        Section("Candidates", text, table=table),
        *factor_report(ranking.best.result).sections,
    ]
    return Report(_TITLE, ranking.finding(), sections)


def _batch_table(fit: FactorFit) -> pd.DataFrame:
    model, used = fit.model, fit.model.scale > 0
    shift = np.abs(model.means - model.batch_shares @ model.means)[:, used] / model.scale[used]
    noise = np.sqrt(model.noise_variance[:, used])
    seen = 1 if fit.n_seen is None else fit.n_seen.mean(axis=1) / model.batch_sizes
    return pd.DataFrame(
        {
            "Batch": fit.batches,
            "Samples": model.batch_sizes,
            "Gaps": [f"{share:.1%}" for share in np.ones(len(shift)) - seen],
            "Shift": [f"{value:.2f}" for value in np.median(shift, axis=1)],
            "Noise": [f"{value:.2f}" for value in np.median(noise, axis=1)],
        }
    )


def _factor_table(fit: FactorFit) -> pd.DataFrame:
    def leading(loadings: np.ndarray, support: np.ndarray) -> str:
        top = np.argsort(-np.abs(loadings) * support, kind="stable")[: min(_LEADING, support.sum())]
        return ", ".join(f"{fit.columns[j]} ({loadings[j]:+.2f})" for j in top)

    support = fit.model.inclusion > 0.5
    return pd.DataFrame(
        {
            "Factor": fit.factors,
            "Variance": [f"{share:.1%}" for share in fit.variance_explained],
            "Support": support.sum(axis=1),
            "Largest standardised loadings": list(map(leading, fit.model.loadings, support)),
        }
    )
