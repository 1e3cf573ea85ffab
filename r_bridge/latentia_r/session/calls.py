"""Run a function or a method for R. Its own signature says which options there are."""

import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from inspect import Parameter, Signature
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

import latentia
from latentia.contracts import InputError, LatentiaWarning, Plugin
from latentia.contracts.errors import hint, listing
from latentia.encoding.matching import align
from latentia.io.atomic import replacing
from latentia.io.formats.r_values import RValue, column_from_r
from latentia_r.session.arguments import FromR
from latentia_r.session.catalogue import function, signature
from latentia_r.session.results import ToR
from latentia_r.session.samples import PER_SAMPLE, match_samples
from latentia_r.session.wire import Packed, pack, unpack

_FROM_R, _TO_R = FromR(), ToR()


def call(name: str, arguments: Packed, fit: Packed) -> dict[str, Any]:
    """Errors and warnings return as values, for R to signal as its own."""
    reply: dict[str, Any] = {}
    with warnings.catch_warnings(record=True, action="always", category=LatentiaWarning) as caught:
        try:
            reply["value"] = pack(_run(name, unpack(arguments), _FROM_R.from_r(unpack(fit))))
        except Exception as error:
            kinds = [kind for kind in type(error).__mro__ if issubclass(kind, InputError)]
            reply["classes"] = [
                re.sub("(?=[A-Z])", "_", f"latentia{k.__name__}").lower() for k in kinds
            ]
            reply["error"] = _in_r(str(error)) or type(error).__name__
    return reply | {"warnings": [str(warning.message) for warning in caught]}


def _in_r(message: str) -> str:
    """R's nearest guess at an empty list, c(), is NULL, which would not settle the matter."""
    message = re.sub(
        r"structural=\[(.*?)\] \(--structural.*?\)",
        lambda names: f"structural = c({names[1]})" if names[1] else "structural = character(0)",
        message,
    )
    return re.sub(
        r"missing=\[(.*?)\] \(--missing.*?\)",
        lambda codes: f"missing = c({codes[1]})" if codes[1] else "missing = numeric(0)",
        message,
    )


def _run(name: str, arguments: RValue, fit: dict[str, Any] | None) -> RValue:
    names = arguments.attribute("names") or [""] * len(arguments.values)
    pairs = list(zip(names, arguments.values, strict=True))
    unnamed = [value for key, value in pairs if not key]
    named = {key: value for key, value in pairs if key and value.type != "NULL"}
    if twice := sorted({key for key in named if names.count(key) > 1}):
        raise InputError(f"{listing(twice)} is given twice.")
    meta = _FROM_R.from_r(named.pop(".meta", RValue("NULL")))
    stored = named.pop(".stored", RValue("NULL"))
    path = _FROM_R.from_r(named.pop(".path", RValue("NULL")))
    if name == "column":  # so that R need not repeat the rules for labels and missing codes
        return _TO_R.table_to_r(pd.DataFrame({name: column_from_r(unnamed[0])})).values[0]
    target: Any = function(name) if fit is None else _method(name, fit)
    if hasattr(target, "fit"):  # an estimator, whose settings R gives in the same call
        own = signature(target).parameters
        _refuse_unknown(named, [*own, *signature(target.fit).parameters])
        settings = {key: named.pop(key) for key in own if key in named}
        target = target(**_bound(signature(target), unnamed, settings)).fit
        unnamed = []
    expected = signature(target)
    if stored.type != "NULL":
        named = _training_rows(stored, expected) | named
    if dotted := {key: named.pop(key) for key in PER_SAMPLE if key[0] == "." and key in named}:
        target = partial(target, **_of_fitted_rows(dotted, stored, meta, target.__self__))
    values = _bound(signature(target), unnamed, named)
    turned = match_samples(values, meta)
    result = target(**values)
    if name == "plot":  # R has no use for the figure itself
        with replacing(path) as file:
            result.savefig(file, format=Path(path).suffix[1:] or "png", dpi=200)
        return RValue("NULL")
    if name == "predictive":  # indexed by the column's values, which names would turn into text
        return _TO_R.table_to_r(result.reset_index(allow_duplicates=True))
    if not isinstance(result, pd.DataFrame):
        return _TO_R.to_r(result)
    if turned and result.columns.equals(values["X"].columns):
        result = result.T
    is_table = expected.return_annotation is pd.DataFrame
    return _TO_R.table_to_r(result) if is_table else _TO_R.to_r(result)


@dataclass(frozen=True)
class _Saved:
    digest: str
    plugins: tuple[Plugin, ...]
    fetch: Callable[[], bytes] = field(compare=False)


@lru_cache(maxsize=2)
def _opened(saved: _Saved) -> Any:
    return latentia.load(BytesIO(saved.fetch()), saved.plugins)


def _method(name: str, fit: dict[str, Any]) -> Callable[..., Any]:
    opened = _opened(_Saved(fit["digest"], tuple(fit["plugins"]), fit["fetch"]))
    if not hasattr(type(opened), name):
        raise InputError(f"This is not defined for a {type(opened).__name__}.")
    member = getattr(opened, name)
    return member if callable(member) else lambda: member


def _training_rows(stored: RValue, expected: Signature) -> dict[str, RValue]:
    """The data of the fit, which R keeps, for a method that cannot do without rows."""
    if "X" not in expected.parameters or expected.parameters["X"].default is not Parameter.empty:
        return {}
    if not (rows := _rows_in(stored)):
        raise InputError("A fit that was read from a file does not hold its data. Give newdata.")
    return {key: value for key, value in rows.items() if key in expected.parameters}


def _rows_in(stored: RValue) -> dict[str, RValue]:
    pairs = zip(stored.attribute("names"), stored.values, strict=True)
    return {key: value for key, value in pairs if key in ("X", *PER_SAMPLE)}


def _refuse_unknown(named: dict[str, RValue], options: list[str]) -> None:
    options = [option for option in options if option not in ("self", "X", "y", "trial")]
    for key in named.keys() - {*options, "X", "trial"}:
        choices = f"{hint(key, options)}Options: {listing(options, 40)}."
        raise InputError(f"There is no option '{key}'. {choices}")


def _bound(expected: Signature, unnamed: list[RValue], named: dict[str, RValue]) -> dict[str, Any]:
    rest = [key for key, p in expected.parameters.items() if p.kind is Parameter.VAR_KEYWORD]
    if not rest:
        _refuse_unknown(named, list(expected.parameters))
    try:
        given = expected.bind(*unnamed, **named).arguments
    except TypeError as error:
        raise InputError(f"The call does not fit: {error}.") from None
    for key in rest:
        given |= given.pop(key, {})
    kinds = {key: parameter.annotation for key, parameter in expected.parameters.items()}
    return {key: _FROM_R.argument(key, value, kinds.get(key)) for key, value in given.items()}


def _of_fitted_rows(
    given: dict[str, RValue], stored: RValue, meta: pd.DataFrame | None, fit: Any
) -> dict[str, Any]:
    """Arguments such as survival times, matched to the fit's samples as its batches were."""
    values = {k: _FROM_R.argument(k, value) for k, value in (_rows_in(stored) | given).items()}
    values.setdefault("X", fit.scores_)
    match_samples(values, meta)
    samples, own = pd.DataFrame(values["X"]).index, pd.DataFrame(fit.scores_).index
    tables = {key[1:]: align(values[key], samples, True, key[1:]) for key in given}
    return {key: table.set_axis(own).squeeze(axis=1) for key, table in tables.items()}
