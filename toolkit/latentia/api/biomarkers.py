"""Find prognostic and predictive biomarkers in a randomised trial."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from latentia.api.arguments import fresh_seed, one_of, plain_values, positive_number, proportion
from latentia.api.base import Plots, Result, part
from latentia.api.cibp import CIBP
from latentia.api.schedule import read_jobs
from latentia.contracts import OutcomeModel, PluginError
from latentia.contracts.limits import require_memory
from latentia.contracts.registry import resolve
from latentia.encoding.schema import read_choices
from latentia.io.frames import as_list, as_table, names_in
from latentia.trials.analysis import analyse
from latentia.trials.result import Findings
from latentia.trials.study import Roles, read_study

if TYPE_CHECKING:
    from latentia.report.page import Report

MODELS = {
    "continuous": "linear",
    "binary": "logistic",
    "count": "negative_binomial",
    "ordinal": "ordinal",
    "survival": "cox",
}
_TABLE_COPIES, _TERMS = 16, 2000  # about how many, and the numbers a patient that benefit needs


class Biomarkers(Result):
    """What `find_biomarkers` returns."""

    _kind = "biomarkers"

    predictive: pd.DataFrame = part(
        "predictive", "Markers by how they change the treatment effect."
    )
    prognostic: pd.DataFrame = part(
        "prognostic", "Markers by their link to the outcome without treatment."
    )
    treatment_effect: pd.Series = part("treatment_effect", "The effect over all patients.")
    effects: pd.DataFrame = part("effects", "That effect on each scale that suits the outcome.")
    prespecified: pd.DataFrame = part("prespecified", "The effect in each of the named subgroups.")
    heterogeneity_p: float = part(
        "heterogeneity_p", "For the effect being the same at all markers."
    )
    benefit: pd.DataFrame = part(
        "benefit.patients", "Each patient's predicted benefit, learned without their own outcome."
    )
    benefit_check: pd.Series = part("benefit.check", "Whether that ranks the observed benefit.")
    benefit_groups: pd.DataFrame = part("benefit.groups", "Predicted and observed, in groups.")
    rule: pd.DataFrame = part("benefit.rule", "Who benefits most, in at most two markers.")
    features: pd.DataFrame = part("features", "The markers' latent features, and their tests.")
    membership: pd.DataFrame = part("membership", "Patients × features: the probability of each.")
    subgroups: pd.DataFrame = part("subgroups", "The effect on either side of each finding.")
    counts: pd.DataFrame = part("counts", "Patients and events in each arm.")
    balance: pd.DataFrame = part("balance", "How each marker differs between the arms.")
    assumptions: dict[str, float] = part("assumptions", "A p-value for each checked assumption.")
    columns: pd.DataFrame = part("columns", "The role of every column.")

    def predict(self, new: Any) -> pd.DataFrame:
        """New patients' benefit, with its 95% interval, from their baseline markers.

        It is treated minus control, on the absolute scale of `treatment_effect`. Markers may have
        gaps, and other columns are ignored.
        """
        predictor, missing = self._part("benefit.predictor"), self._fitted.params["missing"]
        benefit, notes = predictor.predict(as_table(new), missing)
        self._announce(notes)
        return benefit

    def apply_rule(self, new: Any) -> pd.Series:
        """Whether each new patient is in the first group of `rule`. A gap may leave it missing."""
        predictor, missing = self._part("benefit.predictor"), self._fitted.params["missing"]
        return predictor.favoured(as_table(new), missing)

    @cached_property
    def model(self) -> CIBP:
        """The C-IBP of the markers and the outcome, fitted on first use."""
        found: Findings = self._fitted.result
        params = self._fitted.params
        types = {name: kind for name, kind in params["types"].items() if name in found.table}
        model = CIBP(types, missing=[], progress=params.get("progress"))
        model.set_params(n_jobs=params["n_jobs"], random_state=params["random_state"])
        return model.fit(
            found.table,
            arm=found.arms.column,
            control=found.arms.control,
            treated=found.arms.pooled,
            outcome=found.response.column,
            event=found.response.event,
            event_value=params["event_value"],
            exclude=found.column_with_role("cluster"),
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
    cluster: Any = None,
    exposure: Any = None,
    horizon: float | None = None,
    subgroups: Any = None,
    types: dict[Any, Any] | None = None,
    missing: Any = None,
    model: str | OutcomeModel | None = None,
    higher_is_better: bool | None = None,
    fdr: float = 0.05,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: bool | None = None,
) -> Biomarkers:
    """Estimate a trial's treatment effect, find its markers, and say who benefits.

    Parameters
    ----------
    trial : DataFrame
        A row for each patient, or for each visit with `cluster`. The arms must have been
        randomised.
    arm, control, treated
        The arm's column and labels. With three or more arms, `treated` names one, or lists
        several to pool.
    outcome, event, event_value
        The outcome's column. For a censored time, also the event's column and, unless it is plain,
        the value that marks an event. For a binary outcome, `event_value` is the label to count.
        It may list several, or map each label to "event", "censored" or "missing".
    markers, exclude : list, optional
        The markers, or the columns that are not. By default every other column is one.
    adjust, strata : list, optional
        Covariates to force into every model, and columns that stratified the randomisation. They
        are tested as markers too.
    cluster : optional
        The column that groups rows which are not independent: a patient's visits, or a site that
        was randomised whole.
    exposure : optional
        The column of times over which a count outcome was taken.
    horizon : float, optional
        The time for the survival difference and the restricted mean. By default the median
        observed time.
    subgroups : list, optional
        Prespecified subgroups: columns such as "sex", or comparisons such as "age >= 65".
    types : dict, optional
        Column types, as for `GLFM`. The outcome's labels in order make it ordinal.
    missing : list or dict, optional
        Values that stand for a gap, such as 999, for all columns or by column. An empty list says
        that there are none.
    model : str or OutcomeModel, optional
        By default "linear", "logistic", "negative_binomial", "ordinal" or "cox", to suit the
        outcome.
    higher_is_better : bool, optional
        Lets results speak of benefit. A longer time to the event is taken as better by default.
    fdr : float
        The false discovery rate, for each of the two tables of markers.
    n_jobs, random_state, progress
        For the C-IBP in `model`, as for `GLFM`. Nothing else draws a random number.

    Returns
    -------
    Biomarkers
    """
    table = as_table(trial)
    given = Roles(
        arm=arm,
        control=control,
        outcome=outcome,
        treated=treated,
        event=event,
        event_value=plain_values(event_value),
        exposure=exposure,
        markers=None if markers is None else names_in(table, markers, "markers"),
        exclude=names_in(table, exclude, "exclude") or None,
        adjust=names_in(table, adjust, "adjust") or None,
        strata=names_in(table, strata, "strata") or None,
        cluster=cluster,
        subgroups=as_list(subgroups) or None,
        types=read_choices(table, types),
        missing=plain_values(missing),
    )
    fdr, seed = proportion("fdr", fdr), fresh_seed(random_state)
    better = one_of("higher_is_better", higher_is_better, (None, True, False))
    horizon = None if horizon is None else positive_number("horizon", horizon)
    chosen = None if model is None else _outcome_model(model, given)
    n_jobs = read_jobs(n_jobs)
    cells = _TABLE_COPIES * table.size + _TERMS * len(table)
    require_memory(8 * cells, "This trial", "Use fewer rows or columns.")
    study = read_study(table, given, chosen.outcome if chosen else None)
    chosen = chosen or _outcome_model(MODELS[study.response.kind], given)
    better = True if better is None and study.response.kind == "survival" else better
    options: dict[str, Any] = {"horizon": horizon, "higher_is_better": better, "fdr": fdr}
    findings, notes = analyse(study, given, chosen, **options)
    params = vars(given) | options | {"treated": plain_values(treated), "model": chosen.name}
    result = Biomarkers()._store(
        findings, [chosen], notes, **params, n_jobs=n_jobs, random_state=seed, progress=progress
    )
    return result._announce()


def _outcome_model(choice: Any, given: Roles) -> OutcomeModel:
    model = resolve("test", choice)
    if not isinstance(model, OutcomeModel):
        raise PluginError(f"'{model.name}' is a two-sample test. model= takes an outcome model.")
    for option in ("cluster", "exposure"):
        if getattr(given, option) is not None and not getattr(model, f"takes_{option}"):
            raise PluginError(f"The model '{model.name}' cannot allow for {option}=. Use another.")
    return model
