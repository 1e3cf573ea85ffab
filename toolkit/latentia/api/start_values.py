"""Check the start values that a user gives to the published EM."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from latentia.bfr.settings import StartValues
from latentia.contracts import Array, InputError
from latentia.contracts.errors import listing
from latentia.encoding.design import Encoding

_KEYS = ("loadings", "noise_variance", "coef", "batch_effects", "slab_weights")


def start_values(init: Any, variables: pd.Index, encoding: Encoding) -> StartValues:
    """`init` holds arrays in X's units, shaped like the fitted attributes of the same names."""
    if init is None:
        return StartValues()
    if not isinstance(init, Mapping) or not set(init) <= set(_KEYS):
        raise InputError(f"init must be a dict whose keys are among {listing(_KEYS)}.")
    n_batches = 1 if encoding.batches is None else len(encoding.batches)

    def by_variable(key: str, width: int | None) -> Array | None:
        if (given := init.get(key)) is None:
            return None
        if isinstance(given, pd.DataFrame | pd.Series) and not given.index.equals(variables):
            raise InputError(f"init['{key}'] must be indexed by X's variables, in their order.")
        values = np.asarray(given, dtype=float)
        values = values[:, None] if values.ndim == 1 else values
        if key == "noise_variance" and values.shape[1:] == (1,):
            values = values.repeat(n_batches, axis=1)
        if (
            values.ndim != 2
            or len(values) != len(variables)
            or width not in (None, values.shape[1])
        ):
            raise InputError(
                f"init['{key}'] must have the shape ({len(variables)}, "
                f"{'factors' if width is None else width}), not {values.shape}."
            )
        return values.T

    loadings, weights = by_variable("loadings", None), init.get("slab_weights")
    if weights is not None:
        weights = np.atleast_1d(np.asarray(weights, dtype=float))
        if (
            loadings is None
            or weights.shape != (len(loadings),)
            or (abs(weights - 0.5) > 0.5).any()
        ):
            raise InputError(
                "init['slab_weights'] needs a probability for each column of init['loadings']."
            )
    noise = by_variable("noise_variance", n_batches)
    if noise is not None and (noise < 0).any():
        raise InputError("init['noise_variance'] must be positive.")
    coef, means = by_variable("coef", len(encoding.terms)), by_variable("batch_effects", n_batches)
    return StartValues(loadings, noise, coef, means, weights)
