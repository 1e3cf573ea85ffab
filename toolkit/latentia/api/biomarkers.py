"""Find prognostic and predictive biomarkers in a randomised trial."""

from dataclasses import fields
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pandas as pd

from latentia.api.arguments import fresh_seed, one_of, proportion
from latentia.api.base import Plots, Result, part
from latentia.api.cibp import CIBP
from latentia.api.schedule import scheduled
from latentia.contracts import OutcomeModel, PluginError
from latentia.contracts.registry import resolve
from latentia.encoding.schema import read_choices
from latentia.glfm.chains import check_size
from latentia.io.frames import as_table, names_in
from latentia.trials.analysis import analyse
from latentia.trials.modules import learn_modules
from latentia.trials.result import Findings
from latentia.trials.study import Roles, read_study
from latentia.trials.tables import Wording

if TYPE_CHECKING:
    from latentia.report.page import Report

MODELS = {
    "continuous": "linear",
    "binary": "logistic",
    "count": "negative_binomial",
    "survival": "cox",
}
N_SWEEPS, N_CHAINS = 400, 2
_LEAST_SWEEPS, _MANY_PATIENTS = 100, 1000  # more patients pin the weights down in fewer draws


class Biomarkers(Result):
    """What `find_biomarkers` returns."""

    _kind = "biomarkers"

    predictive: pd.DataFrame = part(
        "predictive", "Markers by how they change the treatment effect."
    )
    prognostic: pd.DataFrame = part("prognostic", "Markers by their link to the controls' outcome.")
    treatment_effect: pd.Series = part("treatment_effect", "The effect over all patients.")
    heterogeneity_p: float = part(
        "heterogeneity_p", "For the effect being the same at all markers."
    )
    features: pd.DataFrame = part("features", "The markers' latent features, and their tests.")
    membership: pd.DataFrame = part("membership", "Patients × features: the probability of each.")
    subgroups: pd.DataFrame = part("subgroups", "The effect on either side of each finding.")
    counts: pd.DataFrame = part("counts", "Patients and events in each arm.")
    balance: pd.DataFrame = part("balance", "How each marker differs between the arms.")
    assumptions: dict[str, float] = part("assumptions", "A p-value for each checked assumption.")
    columns: pd.DataFrame = part("columns", "The role of every column.")

    @cached_property
    def model(self) -> CIBP:
        """The C-IBP of the markers and the outcome, fitted on first use."""
        found: Findings = self._fitted.result
        params = self._fitted.params
        types = {name: kind for name, kind in params["types"].items() if name in found.table}
        return CIBP(types, n_jobs=params["n_jobs"], random_state=params["random_state"]).fit(
            found.table,
            arm=found.arms.column,
            control=found.arms.control,
            outcome=found.response.column,
            event=found.response.event,
            event_value=params["event_value"],
        )

    def _plots(self) -> tuple[Any, Plots]:
        from latentia.report.biomarker_plots import PLOTS

        return self._fitted.result, PLOTS

    def _report(self) -> Report:
        from latentia.report.biomarker_report import biomarker_report

        return biomarker_report(self._fitted.result)


def find_biomarkers(
    trial: Any,
    *,
    arm: Any,
    control: Any,
    outcome: Any,
    event: Any = None,
    event_value: Any = None,
    treated: Any = None,
    markers: Any = None,
    exclude: Any = None,
    adjust: Any = None,
    strata: Any = None,
    types: dict[Any, Any] | None = None,
    model: str | OutcomeModel | None = None,
    higher_is_better: bool | None = None,
    fdr: float = 0.05,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: bool | None = None,
) -> Biomarkers:
    """Say which baseline markers are prognostic and which predict benefit, at the rate `fdr`.

    Parameters
    ----------
    trial : DataFrame
        A row for each patient. The arms must have been randomised.
    arm, control, treated
        The arm's column and labels. `treated` is needed with three or more arms.
    outcome, event, event_value
        The outcome's column. For a censored time, also the event's column and, unless it is plain,
        the value that marks an event. For a binary outcome, `event_value` is the label to count.
    markers, exclude : list, optional
        The markers, or the columns that are not. By default every other column is one.
    adjust, strata : list, optional
        Covariates to force into every model, and columns that stratified the randomisation.
    types : dict, optional
        Column types, as for `GLFM`.
    model : str or OutcomeModel, optional
        By default "linear", "logistic", "negative_binomial" or "cox", to suit the outcome.
    higher_is_better : bool, optional
        Lets results speak of benefit. A longer time to the event is taken as better by default.
    """
    roles = Roles(
        arm, control, outcome, treated, event, event_value, markers, exclude, adjust, strata, types
    )
    fdr, seed = proportion("fdr", fdr), fresh_seed(random_state)
    better = one_of("higher_is_better", higher_is_better, (None, True, False))
    chosen = None if model is None else resolve("test", model)
    if chosen is not None and not isinstance(chosen, OutcomeModel):
        raise PluginError(f"'{chosen.name}' is a two-sample test. model= takes an outcome model.")
    table = as_table(trial)
    n_sweeps = max(N_SWEEPS * _MANY_PATIENTS // max(len(table), _MANY_PATIENTS), _LEAST_SWEEPS)
    with scheduled(n_sweeps, N_CHAINS, n_jobs, progress) as schedule:
        check_size(table.shape, schedule)
        study = read_study(table, roles, chosen.outcome if chosen else None)
        chosen = chosen or resolve("test", MODELS[study.response.kind])
        better = True if better is None and study.response.kind == "survival" else better
        learn = partial(
            learn_modules, prior=resolve("prior", "gaussian"), schedule=schedule, seed=seed
        )
        findings, notes = analyse(
            study, Wording(chosen, study.response, better, fdr), learn, markers is not None
        )
    params = {field.name: getattr(roles, field.name) for field in fields(roles)}
    for name in ("markers", "exclude", "adjust", "strata"):
        params[name] = names_in(table, params[name], name) or None
    params["types"] = read_choices(table, types)
    params |= {"model": chosen.name, "higher_is_better": better, "fdr": fdr, "n_jobs": n_jobs}
    return Biomarkers()._store(findings, [chosen], notes, **params, random_state=seed)._announce()
