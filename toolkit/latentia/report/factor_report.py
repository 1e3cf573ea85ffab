"""The reports of a factor regression, and of a choice among several."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from latentia.bfr.analysis.choice import Ranking
from latentia.bfr.result import FactorFit
from latentia.contracts.errors import counted, listing
from latentia.report import factor_plots
from latentia.report.chains import convergence_section
from latentia.report.page import Report, Section, largest

_CANDIDATE_HEADINGS = {
    "log_density": "Held-out log density",
    "behind": "Behind the best",
    "behind_error": "Its standard error",
    "factors_kept": "Factors kept",
}


def factor_report(fit: FactorFit) -> Report:
    results = []
    if len(fit.batches) > 1:
        text = (
            "Samples on the two leading components of the fitted mean, which is the data without "
            "their noise. Correction removes every average difference between batches that the "
            "covariates do not explain, whether technical or biological. Covariate effects stay "
            "in. In the table, shift and noise are medians over variables, in standard deviations "
            "within a batch."
        )
        results.append(Section("Batches", text, factor_plots.batches(fit), _batch_effects(fit)))
    if len(fit.factors):
        text = (
            "Shares are of the variance that batches and covariates leave. A factor's variables "
            "are those whose inclusion probability is above one half. Its sign is arbitrary."
        )
        results += [
            Section("Factors", text, factor_plots.variance_explained(fit), _factor_table(fit)),
            Section("Loadings", figure=factor_plots.loadings(fit)),
        ]
    if fit.draws is not None:
        check = convergence_section(fit.draws.traces)
    else:
        ending = "converged" if fit.converged else "had not converged"
        text = f"The fit {ending} after {counted(len(fit.objective), 'iteration')}."
        check = Section("Convergence", text, factor_plots.objective(fit))
    return Report("Bayesian factor regression", fit.finding(), [_read(fit)], results, [check])


def choice_report(ranking: Ranking) -> Report:
    best, folds = factor_report(ranking.best.result), ranking.folds
    text = (
        f"{counted(int((folds > 0).sum()), 'sample')} were held out in turn, in {folds.max()} "
        "folds. A higher density is better. The rest of this report is the best candidate's fit."
    )
    table = ranking.table.assign(log_density=ranking.table["log_density"].map("{:,.2f}".format))
    table = table.rename(columns=_CANDIDATE_HEADINGS)
    section = Section("Candidates", text, factor_plots.candidates(ranking), table)
    return replace(best, finding=ranking.finding(), results=[section, *best.results])


def _read(fit: FactorFit) -> Section:
    model, types = fit.model, fit.types
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(types.values()).items())
    text = (
        f"{counted(len(fit.samples), 'sample')} and {counted(len(fit.variables), 'variable')}, "
        f"read as {kinds}. Covariates: {listing(fit.encoding.terms, 30) or 'none'}."
    )
    events = [event for event, _ in fit.layout.schema.events.values()] if fit.layout else []
    unused = [name for name in fit.variables if name not in types and name not in events]
    unused += list(fit.columns[model.scale == 0])
    text += f" Left out of the fit: {listing(unused, 30) or 'no variable'}."
    if fit.layout and fit.layout.size_unit:
        text += " Counts were read against each sample's size factor."
    sizes = np.bincount(fit.design.batch)
    seen = np.ones(len(sizes)) if fit.n_seen is None else fit.n_seen.mean(axis=1) / sizes
    table = pd.DataFrame({"Batch": fit.batches.map(str), "Samples": model.batch_sizes})
    gaps = [f"{1 - share:.1%}" for share in seen]
    gaps += ["not known: adapted after the fit"] * (len(table) - len(sizes))
    return Section("", text, table=table.assign(Gaps=gaps))


def _batch_effects(fit: FactorFit) -> pd.DataFrame:
    model, used = fit.model, fit.model.scale > 0
    shift = np.abs(model.means - model.batch_shares @ model.means)[:, used] / model.scale[used]
    noise = np.sqrt(model.noise_variance[:, used])
    return pd.DataFrame(
        {
            "Batch": fit.batches.map(str),
            "Shift from the average": np.median(shift, axis=1).round(2),
            "Noise": np.median(noise, axis=1).round(2),
        }
    )


def _factor_table(fit: FactorFit) -> pd.DataFrame:
    support = fit.model.inclusion > 0.5
    return pd.DataFrame(
        {
            "Factor": fit.factors,
            "Variance": [f"{share:.1%}" for share in fit.variance_explained],
            "Variables": support.sum(axis=1),
            "Largest standardised loadings": [
                largest(pd.Series(row, fit.columns)[own], 4)
                for row, own in zip(fit.model.loadings, support, strict=True)
            ],
        }
    )
