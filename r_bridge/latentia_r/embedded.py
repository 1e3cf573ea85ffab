"""R inside Python, through rpy2."""

import warnings
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import InputError, LatentiaWarning
from latentia.io.formats.r_values import RValue
from latentia_r.values import Converter

# Conditions are handed over as values, so that R prints nothing of them.
_GUARDED_CALL = """function(f, args, seed) {
  if (!is.null(seed)) set.seed(seed)
  warned <- character()
  keep <- function(w) {
    warned <<- c(warned, conditionMessage(w))
    tryInvokeRestart("muffleWarning")
  }
  tryCatch(
    list(withCallingHandlers(do.call(f, args, quote = TRUE), warning = keep), warned, character()),
    error = function(e) list(NULL, warned, conditionMessage(e))
  )
}"""
_EVALUATE = "function(code, data) eval(str2expression(code), data, globalenv())"
_FIND = """function(name, package) {
  if (nzchar(package)) return(getExportedValue(package, name))
  get(name, globalenv(), mode = "function")
}"""
_DATASET = """function(name, package) {
  lazy <- getNamespaceInfo(loadNamespace(package), "lazydata")
  if (exists(name, lazy, inherits = FALSE)) return(lazy[[name]])
  found <- new.env()
  suppressWarnings(utils::data(list = name, package = package, envir = found))
  if (is.null(found[[name]])) stop("The package '", package, "' has no data set '", name, "'.")
  found[[name]]
}"""


class RUnavailableError(ImportError):
    """rpy2 or R is not installed."""


class RError(RuntimeError):
    """R signalled an error."""


def to_r(value: Any) -> Any:
    """A table, array, scalar, list or dict as an rpy2 object."""
    return _write(_Converter().to_r(value))


def from_r(value: Any) -> Any:
    """An rpy2 object as pandas, NumPy or plain Python. What has no equivalent stays as it is."""
    return _Converter().from_r(_read(value))


def evaluate(code: str, /, **variables: Any) -> Any:
    """Run R code. Pass data as `variables`, never by pasting it into the code."""
    return _helper(_EVALUATE, code, variables)


def call(function: str, /, *args: Any, **kwargs: Any) -> Any:
    """Call the R function of this name, such as "median" or "stats::p.adjust"."""
    package, _, name = function.rpartition("::")
    return _helper(_FIND, name, package)(*args, **kwargs)


def dataset(name: str, package: str = "datasets") -> Any:
    """A data set from an installed R package."""
    return _helper(_DATASET, name, package)


class _Converter(Converter):
    def to_r(self, value: Any) -> RValue:
        if isinstance(value, _r().Sexp):
            return RValue("object", value)
        if isinstance(value, pd.DataFrame):
            return self.hinted_table_to_r(value)
        return super().to_r(value)


@cache
def _r() -> Any:
    try:
        r = import_module("rpy2.rinterface")
        r.initr(interactive=False)
    except Exception as error:  # its type depends on what is missing, and on rpy2's version
        raise RUnavailableError(
            "latentia_r needs R on the PATH, and rpy2. Install R, then run "
            f"pip install 'latentia[r]'; or use environment.yml, which has both. ({error})"
        ) from None
    return r


@cache
def _compiled(code: str) -> Any:
    return _r().evalr(code, envir=_r().baseenv)


def _helper(code: str, *args: Any) -> Any:
    return from_r(_compiled(code))(*args)


@dataclass(frozen=True)
class _Function:
    sexp: Any

    def __call__(self, args: RValue, seed: int | None) -> RValue:
        value, warned, error = _compiled(_GUARDED_CALL)(self.sexp, _write(args), to_r(seed))
        for message in warned:
            warnings.warn(f"In R: {message}", LatentiaWarning, stacklevel=2)
        if len(error):
            raise RError(error[0])
        return _read(value)


def _read(sexp: Any) -> RValue:
    r = _r()
    values: Any
    match kind := sexp.typeof.name:
        case "NILSXP":
            return RValue("NULL")
        case "CLOSXP" | "BUILTINSXP" | "SPECIALSXP":
            return RValue("function", _Function(sexp))
        case "RAWSXP":
            return RValue("raw", bytes(list(sexp)))
        case "REALSXP" | "INTSXP" | "LGLSXP":
            kind = {"REALSXP": "double", "INTSXP": "integer", "LGLSXP": "logical"}[kind]
            values = np.array(sexp.memoryview()) if len(sexp) else np.empty(0, np.int32)
            values = values.astype(float, copy=False) if kind == "double" else values
        case "STRSXP":
            items = r.StrSexpVector(sexp)
            kind, values = "character", [None if s is r.NA_Character else s for s in items]
        case "VECSXP":
            kind, values = "list", list(map(_read, r.ListSexpVector(sexp)))
        case _:
            return RValue(kind.removesuffix("SXP").lower(), sexp)
    found = r.baseenv["attributes"](sexp)
    pairs = () if found is r.NULL else zip(found.names, found, strict=True)
    return RValue(kind, values, {name: _read(item) for name, item in pairs})


def _write(value: RValue) -> Any:
    r, values = _r(), value.values
    match value.type:
        case "NULL":
            return r.NULL
        case "function":
            return values.sexp
        case "object":
            return values
        case "raw":
            sexp = r.ByteSexpVector(values)
        case "double":
            sexp = r.FloatSexpVector.from_memoryview(values.ravel(order="F").data)
        case "integer" | "logical":
            sexp = r.IntSexpVector.from_memoryview(values.ravel(order="F").data)
            sexp = r.baseenv[f"as.{value.type}"](sexp)
        case "character":
            if any("\0" in item for item in values if item):
                raise InputError("R's text cannot hold the character NUL. Remove it.")
            sexp = r.StrSexpVector(values)
        case _:
            sexp = r.ListSexpVector(list(map(_write, values)))
    for name, item in value.attributes.items():
        sexp = r.baseenv["attr<-"](sexp, name, _write(item))
    return sexp
