"""The distribution of one column among rows with a given pattern of features."""

from typing import Any

import numpy as np
import pandas as pd

from latentia.contracts import Array, Cells, InputError
from latentia.glfm.new_rows import Sample, spaced
from latentia.glfm.result import FeatureFit

_POINTS = 200
_DRAWS = 200


def read_pattern(fit: FeatureFit, pattern: Any) -> Array:
    """From "0110", a 0 or 1 for each feature, or the names of the features that are on."""
    items = [pattern] if isinstance(pattern, str) and pattern in fit.names else list(pattern)
    if set(items) <= set(fit.names):
        return np.asarray(fit.names.isin(items))
    if len(items) != len(fit.names) or not set(items) <= {0, 1, "0", "1"}:
        raise InputError(
            f"A pattern is a 0 or 1 for each of the {len(fit.names)} features, or a list of the "
            f"features that are on, not {pattern!r}."
        )
    return np.array([int(item) for item in items], dtype=bool)


def predictive(
    fit: FeatureFit, name: Any, held: Array, values: Any, rng: np.random.Generator
) -> pd.Series:
    b, j = fit.schema.find(name)
    block, column = fit.schema.blocks[b], fit.schema.column(name)
    likelihood, span = block.likelihood, block.span_of(j)
    # Only a draw that has all of these features can speak of the pattern.
    present = fit.features.columns > 0
    complete = np.asarray(present[..., held].all(axis=2))
    usable = [pair for pair in spaced(fit, _DRAWS) if complete[pair]] or np.argwhere(
        complete
    ).tolist()
    if not usable:
        raise InputError("No posterior draw holds all of this pattern's features at once.")
    draws = []
    for pair in map(tuple, usable):
        sample = Sample.of(fit, pair[0], pair[1], fit.chains[pair[0]].z(pair[1], len(fit.table)))
        z = sample.z.mean(axis=0)  # features that are not reported stay at their average
        z[fit.features.columns[pair][present[pair]]] = (held ^ fit.features.flipped[pair])[
            present[pair]
        ]
        own = {key: array[j : j + 1] for key, array in sample.parameters[b].items()}
        draws.append((z @ sample.weights[:, span], sample.sd[span], own))

    if values is not None:
        index = pd.Index(values)
        codes = column.code(pd.Series(index, name=name))
    elif column.levels is not None:
        index, codes = column.levels, np.arange(len(column.levels), dtype=float)
    else:
        simulated = [
            likelihood.decode(rng.normal(m, sd, (50, len(m))), own) for m, sd, own in draws
        ]
        # Even steps show the tail of a skewed column, and even shares show its bulk.
        codes = np.quantile(simulated, np.linspace(0.0005, 0.9995, _POINTS // 2))
        codes = np.union1d(codes, np.linspace(codes[0], codes[-1], _POINTS // 2))
        codes = np.unique(codes.round()) if likelihood.discrete else codes
        index = pd.Index(codes)
    cells = Cells(codes[:, None], np.zeros((len(codes), 1), dtype=bool))
    logs = [
        likelihood.log_probability(cells, own, np.tile(m, (len(codes), 1)), sd)
        for m, sd, own in draws
    ]
    kind = "probability" if likelihood.discrete else "density"
    return pd.Series(np.exp(logs).mean(axis=0)[:, 0], index.rename(name), name=kind)
