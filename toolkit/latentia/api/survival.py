"""Relate a BFR's factors to survival."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from latentia.api.arguments import fresh_seed, plain_values, whole_number
from latentia.api.base import Plots, Result, part
from latentia.api.schedule import read_jobs
from latentia.bfr.analysis import risk
from latentia.bfr.result import FactorFit
from latentia.contracts import InputError, Outcome, OutcomeModel, PluginError
from latentia.contracts.errors import counted, listing
from latentia.contracts.registry import resolve
from latentia.encoding.checks.events import refuse_unexplained_events
from latentia.encoding.fingerprints import ordered_like, tied_like
from latentia.encoding.matching import align
from latentia.encoding.trial import EVENT_OPTION, read_outcome
from latentia.io.cells import as_numbers
from latentia.sampling.jobs import job_count, run_jobs

if TYPE_CHECKING:
    from latentia.report.page import Report

_WORK_A_SCORE = 15
_LEAST_EVENTS = 10


class Survival(Result):
    """What `BFR.survival` returns."""

    _kind = "survival"

    factors: pd.DataFrame = part("factors", "Each factor's own hazard ratio, and its weight.")
    risk: pd.Series = part("risk", "Each sample's log relative hazard, from folds without it.")
    standard_error: float = part("standard_error", "Of `concordance`, over patients.")

    @property
    def concordance(self) -> float:
        """Cross-validated, over pairs within a batch, and averaged over the repeats."""
        return float(self._fitted.result.concordances.mean())

    def predict(self, scores: Any) -> Any:
        """The log relative hazard of samples with these factor scores, from `BFR.transform`."""
        weights = self.factors["weight"]
        labelled = isinstance(scores, pd.DataFrame)
        if np.shape(scores)[1:] != weights.shape or (
            labelled and set(scores) != set(weights.index)
        ):
            raise InputError(
                f"Pass the scores of the fit's {len(weights)} factors, from transform."
            )
        return (scores @ weights).rename("risk") if labelled else scores @ weights.to_numpy()

    def _plots(self) -> tuple[Any, Plots]:
        from latentia.report.survival_plots import PLOTS

        return self._fitted.result, PLOTS

    def _report(self) -> Report:
        from latentia.report.survival_report import survival_report

        return survival_report(self._fitted.result)


def relate(fit: FactorFit, time: Any, event: Any, **options: Any) -> Survival:
    """`options` are the keywords of `BFR.survival`, and what else is to be recorded."""
    n_folds = whole_number("n_folds", options["n_folds"], 2)
    seed = fresh_seed(options["random_state"])
    n_repeats = whole_number("n_repeats", options["n_repeats"], 1)
    model = resolve("test", options["model"])
    if not isinstance(model, OutcomeModel) or model.outcome != "survival":
        raise PluginError(f"'{model.name}' is not an outcome model for survival.")
    if not len(fit.factors):
        raise InputError("The fit has no factors to relate to survival.")
    times, censored = _read(fit, time, event, options["event_value"])
    known = ~np.isnan(times)
    outcome = Outcome(times, censored, np.zeros(len(times)), fit.design.batch).subset(known)
    if (events := int((~outcome.censored).sum())) < max(_LEAST_EVENTS, n_folds):
        raise InputError(f"With {counted(events, 'event')}, there are too few to cross-validate.")
    given = model, outcome, fit.scores[known], fit.model.loadings @ fit.model.loadings.T
    risks = run_jobs(
        lambda folds, _: risk.held_out_risk(*given, folds),
        risk.draw_folds(outcome, n_folds, n_repeats, seed),
        job_count(read_jobs(options["n_jobs"]), _WORK_A_SCORE * fit.scores.size),
        [model],
    )
    values, errors = np.transpose([risk.concordance_of(outcome, each) for each in risks])
    held_out = pd.Series(np.nan, fit.samples, name="risk")
    held_out[known] = np.mean(risks, axis=0)
    table, batch = risk.factor_table(*given, fit.factors), fit.batches[fit.design.batch]
    result = risk.RiskFit(
        table, held_out, values, errors.mean(), times, censored, pd.Series(batch, fit.samples)
    )
    notes = []
    if fit.layout is not None and fit.layout.schema.events:
        notes.append(
            f"The factors were learned with the times {listing(fit.layout.schema.events)}. "
            "If those are outcomes too, the concordance is overstated."
        )
    if not known.all():
        notes.append(f"Left out {counted((~known).sum(), 'sample')} without a time or an event.")
    options |= {
        "model": model.name,
        "random_state": seed,
        "event_value": plain_values(options["event_value"]),
    }
    return Survival()._store(result, [model], notes, **options)._announce()


def _read(fit: FactorFit, time: Any, event: Any, event_value: Any) -> tuple[Any, Any]:
    # The event keeps its name, which may show that it is coded in reverse.
    names = "the time", str(getattr(event, "name", None) or "event")
    table = pd.concat(
        [align(v, fit.samples, fit.labelled, k) for k, v in (("time", time), ("event", event))],
        axis=1,
    )
    if table.shape[1] != 2:
        raise InputError("time and event each take one value for each sample.")
    _refuse_fitted(fit, [getattr(given, "name", None) for given in (time, event)], table.iloc[:, 0])
    table = table.set_axis(names, axis=1)
    _, times, censored = read_outcome(table, *names, event_value, "survival")
    refuse_unexplained_events(table.iloc[:, 1], event_value, EVENT_OPTION)
    return times, censored


def _refuse_fitted(fit: FactorFit, names: list[Any], time: pd.Series) -> None:
    """An outcome among the variables, known by its name or by the order of the times."""
    own = fit.variables.isin([name for name in names if name is not None])
    times = as_numbers(time)[0].to_numpy()
    if fit.fingerprints is not None:
        own |= ordered_like(fit.fingerprints, times)
    if fit.tie_checksums is not None:
        own |= tied_like(fit.tie_checksums, times)
    if own.any():
        raise InputError(
            f"{listing(fit.variables[own])} helped to shape the factors, which would then seem to "
            "predict it. Fit again without the outcome, or anything measured after the baseline."
        )
