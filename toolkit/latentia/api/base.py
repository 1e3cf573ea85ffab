"""What every result can do: describe itself, be saved, be plotted, and write a report."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from inspect import signature
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
import scipy
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

import latentia
from latentia.api.arguments import one_of, plain_values
from latentia.contracts import InputError, LatentiaWarning, Plugin
from latentia.contracts.registry import kind_of
from latentia.persist.archive import Place
from latentia.persist.files import save_fit
from latentia.persist.fitted import Fitted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from latentia.report.page import Report

Plots = Mapping[str, Callable[..., "Figure"]]
"""By kind, with the default first."""


class Result(ABC):
    fitted_: Fitted
    _kind: ClassVar[str]
    """Its name in the schema of saved fits."""

    @abstractmethod
    def _report(self) -> Report: ...

    @abstractmethod
    def _plots(self) -> tuple[Any, Plots]:
        """What to draw, and the ways to draw it."""

    def _params(self) -> dict[str, Any]:
        return {}

    def _repeat(self) -> dict[str, Any]:
        """The arguments that repeat the analysis."""
        return self._fitted.params

    def _set(self) -> dict[str, Any]:
        return {name: value for name, value in self._repeat().items() if value is not None}

    def _call(self) -> str:
        """The same in one line, for a result that builds on this one."""
        return ", ".join(f"{name}={value!r}" for name, value in self._set().items())

    def _store(self, result: Any, plugins: list[Plugin], notes: list[str], **params: Any) -> Self:
        """End a fit. `params` are the settings that repeat it."""
        versions = {module.__name__: module.__version__ for module in (latentia, np, scipy)}
        params = self._params() | params
        self.fitted_ = Fitted(self._kind, params, plugins, versions, notes, result)
        return self

    @classmethod
    def _restored(cls, fitted: Fitted) -> Self:
        result = cls(**fitted.params) if issubclass(cls, BaseEstimator) else cls()
        result.fitted_ = fitted
        return result

    def _announce(self, notes: list[str] | None = None) -> Self:
        for note in self.fitted_.notes if notes is None else notes:
            warnings.warn(note, LatentiaWarning, stacklevel=3)
        return self

    @property
    def _fitted(self) -> Fitted:
        if "fitted_" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.fitted_

    def _part(self, path: str) -> Any:
        """A field of the result, or a field of that, such as "benefit.rule"."""
        value = self._fitted.result
        for name in path.split("."):
            if (value := getattr(value, name)) is None:
                raise _NeedsRefit(f"An earlier latentia made this fit, without `{name}`. Refit it.")
        return value

    @property
    def notes_(self) -> list[str]:
        """The warnings that the fit raised."""
        return list(self._fitted.notes)

    def __repr__(self) -> str:
        return self.summary()

    def summary(self) -> str:
        """The finding in plain words."""
        return self._fitted.result.finding()

    def save(self, path: Place) -> None:
        """Write the fit to one file, which `latentia.load` opens."""
        save_fit(path, self._fitted)

    # Quoted, so that `inspect.signature` works before matplotlib is imported.
    def plot(self, kind: str | None = None, *, columns: Any = None) -> "Figure":  # noqa: UP037
        """A matplotlib figure. docs/plots.md has the kinds, and so has the error for a wrong one.

        `columns` names the variables or markers to show, in place of the strongest.
        """
        subject, plots = self._plots()
        draw = plots[next(iter(plots)) if kind is None else one_of("kind", kind, plots)]
        if columns is None:
            return draw(subject)
        if "columns" not in signature(draw).parameters:
            raise InputError("This kind of plot has no columns to choose.")
        return draw(subject, columns)

    def report(self, path: str | PathLike[str]) -> None:
        """Write a self-contained HTML report."""
        from latentia.report.page import write_page  # matplotlib is slow to import

        fitted = self._fitted
        settings = {name: str(value) for name, value in self._set().items()}
        settings["plugins"] = ", ".join(
            f"{kind_of(p)} {p.name} {p.version}" for p in fitted.plugins
        )
        settings["versions"] = ", ".join(map(" ".join, fitted.versions.items()))
        write_page(path, self._report(), fitted.notes, settings)


class _NeedsRefit(InputError, AttributeError):
    pass


def part(name: str, text: str) -> Any:
    """A property that hands out a copy of one field of the result."""

    def get(self: Result) -> Any:
        value = self._part(name)
        return value.copy() if hasattr(value, "copy") else value

    return property(get, doc=text)


class Estimator(BaseEstimator, Result):
    def _params(self) -> dict[str, Any]:
        params = self.get_params(deep=False)
        return params | {"missing": plain_values(params["missing"])}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    @property
    @abstractmethod
    def _given_columns(self) -> tuple[pd.Index, bool]:
        """The fitted table's, and whether the user named them."""

    @property
    def n_features_in_(self) -> int:
        return len(self._given_columns[0])

    @property
    def feature_names_in_(self) -> np.ndarray:
        names, labelled = self._given_columns
        if not labelled or names.inferred_type != "string":
            raise AttributeError("The columns of X had no names.")
        return names.to_numpy(dtype=object)
