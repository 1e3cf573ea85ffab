"""The contracts of statistical tests."""

from abc import ABC, abstractmethod
from typing import Any, Literal, NamedTuple

from latentia.contracts.likelihood import Cells
from latentia.contracts.plugin import Array, Plugin

OutcomeKind = Literal["continuous", "binary", "count", "survival"]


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
    """One entry a patient."""

    values: Array
    censored: Array
    arm: Array
    """0 or 1. The noise may differ between arms."""
    stratum: Array
    """Codes. The design has their indicators too, so most models can ignore this."""

    def subset(self, rows: Any) -> Outcome:
        return Outcome(*(part[rows] for part in self))


class TermFit(NamedTuple):
    """NaN wherever a quantity cannot be estimated."""

    estimate: Array
    """(m, t), on the model's linear scale."""
    standard_error: Array
    p_value: Array
    """(m,): for all t columns together."""


class OutcomeModel(StatisticalTest, ABC):
    """A regression that tests one term for each of many markers."""

    outcome: OutcomeKind
    scale: str
    """What a coefficient is, in words, such as "hazard ratio". Reports add an s for the plural."""
    ratio: bool = False
    """Coefficients are logarithms, and are reported as ratios."""

    @abstractmethod
    def fit(self, outcome: Outcome, shared: Array, own: Array, term: Array) -> TermFit:
        """Test `term` (m, n, t), adjusted for `own` (m, n, a) and `shared` (n, c).

        `shared` includes the intercept. The adjusting columns may be collinear.
        """

    @abstractmethod
    def residuals(self, outcome: Outcome, design: Array) -> Array:
        """(n,): what `design` (n, c) leaves unexplained, positive for a higher linear predictor.

        They choose the prognostic columns to adjust for, and may be in any unit.
        """

    @abstractmethod
    def absolute(self, controls: Outcome, effects: Array, everyone: Outcome) -> tuple[Array, str]:
        """The absolute change that these coefficients make for such controls, and its name.

        On a linear scale that is `effects, self.scale`.
        """

    def check_assumption(self, outcome: Outcome, design: Array) -> tuple[str, float] | None:
        """The name and p-value of an assumption about the effect of the design's last column."""
        return None
