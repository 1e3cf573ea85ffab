"""The contracts of statistical tests."""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple

from latentia.contracts.likelihood import Cells
from latentia.contracts.plugin import Array, Plugin

OutcomeKind = Literal["continuous", "binary", "count", "ordinal", "survival"]


class StatisticalTest(Plugin):
    """Either kind below."""


class TwoSampleTest(StatisticalTest, ABC):
    """Compares two groups, in many columns and many resamples at once."""

    takes: Literal["numbers", "labels", "times"] = "numbers"

    @abstractmethod
    def p_values(self, cells: Cells, first: Array, second: Array) -> Array:
        """Two-sided, (d, r). `first` and `second` (n, r) count each row's copies in each resample.

        Missing cells are left out. Where nothing can be compared, the p-value is 1.
        """


class Outcome(NamedTuple):
    """One entry a row of the trial."""

    values: Array
    """An ordinal outcome has any numbers that are in the order of its levels."""
    censored: Array
    arm: Array
    """0 or 1. The noise may differ between arms."""
    stratum: Array
    """Codes. The design has their indicators too, so most models can ignore this."""
    cluster: Array | None = None
    """Codes, where rows are not independent. Only a model that `takes_cluster` is given them."""
    exposure: Array | None = None
    """The time over which each count was taken, for a model that `takes_exposure`."""

    def subset(self, rows: Any) -> Outcome:
        return self._replace(
            **{k: part[rows] for k, part in self._asdict().items() if part is not None}
        )


class TermFit(NamedTuple):
    """NaN wherever a quantity cannot be estimated."""

    estimate: Array
    """(m, t), on the model's linear scale."""
    standard_error: Array
    p_value: Array
    """(m,): for all t columns together."""


class Coefficient(NamedTuple):
    """On the model's linear scale, or NaN."""

    estimate: float
    standard_error: float
    degrees_of_freedom: float
    """Of the t distribution for its interval. Infinite for the normal."""


class OutcomeModel(StatisticalTest, ABC):
    """A regression that tests one term for each of many markers."""

    outcome: OutcomeKind
    scale: str
    """What a coefficient is, in words, such as "hazard ratio". Reports add an s for the plural."""
    ratio: bool = False
    """Coefficients are logarithms, and are reported as ratios."""
    takes_cluster: bool = False
    """Its errors and p-values allow for `Outcome.cluster`."""
    takes_exposure: bool = False
    """It models counts for each unit of `Outcome.exposure`."""

    @abstractmethod
    def fit(self, outcome: Outcome, shared: Array, own: Array, term: Array) -> TermFit:
        """Test `term` (m, n, t), adjusted for `own` (m, n, a) and `shared` (n, c).

        `shared` includes the intercept. The adjusting columns may be collinear.
        """

    def p_values(self, outcome: Outcome, shared: Array, own: Array, term: Array) -> Array:
        """Those of `fit`. Override this if they are quicker without the estimates."""
        return self.fit(outcome, shared, own, term).p_value

    @abstractmethod
    def residuals(self, outcome: Outcome, design: Array) -> Array:
        """(n,): what `design` (n, c) leaves unexplained, positive for a higher linear predictor.

        They choose the prognostic columns to adjust for, and may be in any unit.
        """

    def effect(self, outcome: Outcome, design: Array) -> Coefficient:
        """That of the last column of `design` (n, c), which is the arm.

        Override this to give an error that holds even if the model is wrong.
        """
        arm = design[None, :, -1:]
        fit = self.fit(outcome, design[:, :-1], arm[..., :0], arm)
        return Coefficient(fit.estimate[0, 0], fit.standard_error[0, 0], float("inf"))

    def predict(self, outcome: Outcome, design: Array, new: Array) -> Array | None:
        """The mean outcome, for a unit of exposure, at the rows of `new` (k, c).

        Marginal effects are standardised with it. None leaves that to least squares, which is as
        valid, and less precise where the outcome is far from linear.
        """
        return None

    def check_assumption(self, outcome: Outcome, design: Array) -> tuple[str, float] | None:
        """The name and p-value of an assumption about the effect of the design's last column."""
        return None
