"""All that a saved result needs, to predict benefit and apply its rule for new patients."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
from latentia.encoding.checks.missing import refuse_missing_codes
from latentia.encoding.labels import plain
from latentia.encoding.trial import with_flags
from latentia.io.missing import with_gaps
from latentia.trials.benefit.coding import MarkerCoding
from latentia.trials.benefit.model import BenefitModel
from latentia.trials.benefit.rule import Rule
from latentia.trials.benefit.terms import Columns
from latentia.trials.effects import ENDS
from latentia.trials.factors import MarkerFactors


@dataclass(frozen=True)
class Predictor:
    codings: list[MarkerCoding]
    """Of the markers that play a part."""
    factors: MarkerFactors
    model: BenefitModel
    rule: Rule | None

    @property
    def label_columns(self) -> list[Any]:
        return [coding.name for coding in self.codings if coding.levels is not None]

    def predict(self, table: pd.DataFrame, missing: Any) -> tuple[pd.DataFrame, list[str]]:
        """The benefit, and notes."""
        values = self._read(table, missing, [coding.name for coding in self.codings])
        x, far = np.full((len(table), len(self.factors.centre)), np.nan), []
        for coding in self.codings:
            own = coding.columns(values[coding.name])
            x[:, coding.first : coding.first + own.shape[1]] = own
            far += [coding.name] * bool(coding.far_outside(values[coding.name]).any())
        benefit = self.model.benefit(Columns(*self.factors.completed(x)))
        note = (
            f"Values of {listing(far)} lie far outside the trial's, and count as the nearest that "
            "it had. Check their units."
        )
        return pd.DataFrame(benefit, table.index, list(ENDS)), [note] * bool(far)

    def favoured(self, table: pd.DataFrame, missing: Any) -> pd.Series:
        """Who is in the first row of the rule's table."""
        if self.rule is None:
            return pd.Series(True, table.index, "boolean", "rule")
        values = self._read(table, missing, [each.marker for each in self.rule.conditions])
        return pd.Series(self.rule.favours(values), table.index, name="rule")

    def _read(self, table: pd.DataFrame, missing: Any, names: Iterable[Any]) -> dict[Any, Array]:
        names = list(dict.fromkeys(names))
        table = table.rename(columns=_respelt(table.columns, names))
        if absent := [name for name in names if name not in table]:
            raise InputError(
                f"The new patients lack the columns {listing(absent, 12)}. Add them, left empty "
                "if they were not measured."
            )
        table = with_gaps(with_flags(table[names]), missing, absent_ok=True)
        refuse_missing_codes(table.loc[:, ~table.columns.isin(self.label_columns)], missing)
        return {
            each.name: each.read(table[each.name]) for each in self.codings if each.name in table
        }


def _respelt(columns: pd.Index, names: list[Any]) -> dict[Any, Any]:
    """A column stands for an absent name if it alone differs from it only in case or spaces."""
    absent = [name for name in names if name not in columns]
    spare = columns[~columns.isin(names)] if absent else []
    matches = {name: [c for c in spare if plain(c) == plain(name)] for name in absent}
    return {found[0]: name for name, found in matches.items() if len(found) == 1}
