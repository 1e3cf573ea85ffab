"""The case-control Indian buffet process."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from latentia.api.arguments import fresh_seed, plain_values, proportion, whole_number
from latentia.api.base import Plots, Result, part
from latentia.api.feature_model import FeatureModel
from latentia.api.schedule import progress_bar
from latentia.contracts import InputError, PluginError, TwoSampleTest
from latentia.contracts.limits import require_memory
from latentia.contracts.registry import resolve
from latentia.encoding.checks.missing import refuse_missing_codes
from latentia.encoding.checks.trial import refuse_small_arms
from latentia.encoding.rows import Rows
from latentia.encoding.schema import label_columns, learn_schema, left_out_notes, read_choices
from latentia.encoding.trial import read_arms, with_flags
from latentia.glfm.case_control import fit_two_stages
from latentia.glfm.chains import check_size
from latentia.glfm.labelled import disagreement, doubtful_kinds
from latentia.glfm.result import FeatureFit, TrialFit
from latentia.io.frames import as_table, names_in
from latentia.io.missing import with_gaps
from latentia.trials.compare import Differences, compare, data_kind
from latentia.trials.subpopulations import Partitions

if TYPE_CHECKING:
    from latentia.report.page import Report

_DEFAULT_TESTS = {"numbers": "mann_whitney", "labels": "fisher", "times": "log_rank"}


class Comparison(Result):
    """Which variables set subpopulations apart. Each table is comparisons × variables."""

    _kind = "comparison"

    effect_size: pd.DataFrame = part("effect_size", "The first group against the second.")
    effect_kind: pd.Series = part("effect_kind", "The scale of each variable's effect size.")
    p_value: pd.DataFrame = part("p_value", "The median over resamples. None for the outcome.")
    q_value: pd.DataFrame = part("q_value", "By Benjamini and Hochberg, over the whole table.")

    @property
    def _differences(self) -> Differences:
        return self._fitted.result

    @property
    def significant(self) -> pd.DataFrame:
        return self.q_value <= self._differences.fdr

    def _plots(self) -> tuple[Any, Plots]:
        from latentia.report.comparison_plots import effects

        return self._differences, {"effects": effects}

    def _report(self) -> Report:
        from latentia.report.trial_report import comparison_report

        return comparison_report(self._differences)


class CIBP(FeatureModel):
    """Global features, learned from the controls, and features that only treated patients hold.

    The parameters are those of `GLFM`. Each stage runs `n_sweeps`.
    """

    _kind = "cibp"

    def fit(
        self,
        X: Any,
        y: Any = None,
        *,
        arm: Any,
        control: Any,
        treated: Any = None,
        outcome: Any = None,
        event: Any = None,
        event_value: Any = None,
        exclude: Any = None,
    ) -> Self:
        """Every column is modelled but the arm and `exclude`. With `event`, `outcome` is a time."""
        prior, seed, table = self._proper_prior(), fresh_seed(self.random_state), as_table(X)
        table = with_gaps(with_flags(table), self.missing)
        arms, codes, notes = read_arms(table, arm, control, treated)
        refuse_small_arms((arms.control, arms.treated), codes)
        types, events = read_choices(table, self.types), dict(self.events or {})
        dropped = [arm, *names_in(table, exclude, "exclude")]
        types = {name: kind for name, kind in types.items() if name not in dropped}
        table = table[~np.isnan(codes)].drop(columns=dropped)
        refuse_missing_codes(
            table.drop(columns=label_columns(types, "unordered"), errors="ignore"), self.missing
        )
        names_in(table, outcome, "outcome")
        if event is not None:
            if outcome is None:
                raise InputError("event= needs outcome=, the column of times.")
            events[outcome] = event, plain_values(event_value)
        is_treated = codes[~np.isnan(codes)] == 1
        with self._schedule(stages=2) as schedule:
            check_size(table.shape, schedule)
            schema, cells = learn_schema(table, types, events)
            rows = Rows(schema.blocks, cells)
            both, first = fit_two_stages(rows, is_treated, prior, schedule, seed, outcome)
        fit = FeatureFit(table, True, schema, both.chains, both.features, seed)
        controls = FeatureFit(table[~is_treated], True, schema, first.chains, first.features, seed)
        notes += left_out_notes(schema.left_out) + (disagreement(fit) or disagreement(controls))
        trial = TrialFit(fit, controls, arms, is_treated, outcome, dropped[1:])
        notes += doubtful_kinds(trial)
        return self._store(trial, [prior, *rows.plugins], notes, random_state=seed)._announce()

    def _repeat(self) -> dict[str, Any]:
        trial = self._trial
        event, event_value = trial.fit.schema.events.get(trial.outcome, (None, None))
        return {
            "arm": trial.arms.column,
            "control": trial.arms.control,
            "treated": trial.arms.pooled or trial.arms.treated,
            "outcome": trial.outcome,
            "event": event,
            "event_value": event_value,
            "exclude": trial.excluded,
        } | super()._repeat()

    @property
    def _trial(self) -> TrialFit:
        return self._fitted.result

    @property
    def _fit(self) -> FeatureFit:
        return self._trial.fit

    @property
    def feature_kind_(self) -> pd.Series:
        """For each feature, "global" or "treatment"."""
        return self._trial.kinds

    def reconstruct(self) -> pd.DataFrame:
        """The fitted patients and columns without the noise: what their features predict."""
        return self._reconstructed(None)

    def subpopulations(self, n_draws: int = 50) -> pd.DataFrame:
        """Each pattern of features, with its patients averaged over posterior draws."""
        parts = Partitions.of(self._fit, whole_number("n_draws", n_draws, 1))
        treated = self._trial.treated
        size = parts.sizes()
        table = pd.DataFrame(
            [list(map(int, p)) for p in parts.patterns], size.index, self._fit.names
        )
        return table.assign(size=size, control=parts.sizes(~treated), treated=parts.sizes(treated))

    def compare(
        self,
        scheme: Any = "pairs",
        *,
        n_draws: int = 50,
        n_bootstrap: int = 100,
        fdr: float = 0.05,
        min_size: int = 5,
        tests: dict[Any, Any] | None = None,
    ) -> Comparison:
        """Compare subpopulations in every variable, over `n_draws` × `n_bootstrap` resamples.

        `scheme` is "pairs" or "rest", over the subpopulations of at least `min_size` patients, or
        a list of pairs of groups, each a pattern or a list of them. `tests` maps a column, or
        "numbers", "labels" or "times", to a two-sample test.
        """
        fit, chosen = self._fit, self._tests(tests or {})
        n_draws = whole_number("n_draws", n_draws, 1)
        n_bootstrap = whole_number("n_bootstrap", n_bootstrap, 1)
        each = len(fit.table) + 64 * fit.chains[0].sd.shape[1]
        require_memory(
            n_draws * n_bootstrap * each, "This comparison", "Use fewer draws or resamples."
        )
        parts, fdr = Partitions.of(fit, n_draws), proportion("fdr", fdr)
        pairs = parts.pairs(scheme, whole_number("min_size", min_size, 1))
        with progress_bar(self.progress, "comparisons", len(pairs)) as bar:
            found = compare(
                fit, parts, parts.resample(n_bootstrap, self._rng()), pairs, chosen, fdr, bar.update
            )
        params = {
            "scheme": scheme,
            "n_draws": n_draws,
            "n_bootstrap": n_bootstrap,
            "fdr": fdr,
            "min_size": min_size,
            "tests": {key: getattr(test, "name", test) for key, test in (tests or {}).items()},
            "fitted_with": self._call(),
        }
        return (
            Comparison()
            ._store(
                found, list(dict.fromkeys(chosen.values())), [], **params, random_state=fit.seed
            )
            ._announce()
        )

    def _tests(self, given: dict[Any, Any]) -> dict[Any, TwoSampleTest]:
        schema, chosen = self._fit.schema, {}
        names_in(self._fit.table, [name for name in given if name not in _DEFAULT_TESTS], "tests")
        for name in schema.names:
            kind = data_kind(schema.column(name))
            test = resolve("test", given.get(name, given.get(kind, _DEFAULT_TESTS[kind])))
            if not isinstance(test, TwoSampleTest) or test.takes != kind:
                raise PluginError(
                    f"'{test.name}' is not a two-sample test of {kind}, which '{name}' holds."
                )
            if name != self._trial.outcome:
                chosen[name] = test
        return chosen

    def _report(self) -> Report:
        from latentia.report.trial_report import trial_report

        return trial_report(self._trial)
