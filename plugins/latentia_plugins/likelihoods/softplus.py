"""x = bend · softplus(shift + scale · y): exponential below `bend`, and linear above."""

import numpy as np
from scipy.special import ndtri

from latentia.contracts import Array, Parameters

_MOST_POINTS = 300


def forward(latent: Array, parameters: Parameters) -> Array:
    return parameters["bend"] * np.logaddexp(0, parameters["shift"] + parameters["scale"] * latent)


def inverse(values: Array, parameters: Parameters) -> Array:
    return (_unbend(values / parameters["bend"]) - parameters["shift"]) / parameters["scale"]


def log_slope(values: Array, parameters: Parameters) -> Array:
    bend = parameters["bend"]
    with np.errstate(divide="ignore"):
        return -np.log(-np.expm1(-values / bend)) - np.log(bend * parameters["scale"])


def _unbend(values: Array) -> Array:
    with np.errstate(divide="ignore"):
        return values + np.log(-np.expm1(-values))


def straightest(points: list[tuple[Array, Array]]) -> Parameters:
    """For each column's sorted positive values and cumulative shares, the best normal Q–Q line."""
    rows = []
    for values, shares in points:
        chosen = np.linspace(0, len(values) - 1, min(len(values), _MOST_POINTS)).round().astype(int)
        values, scores = values[chosen], ndtri(shares[chosen])
        typical = values[len(values) // 2]
        if values[0] == values[-1]:
            rows.append((typical, _unbend(np.ones(1))[0] - scores[0], 1.0))
            continue
        bends = np.geomspace(typical / 20, values[-1], 14)
        curves = _unbend(values / bends[:, None])
        unit = np.abs(curves).max(axis=1, keepdims=True)  # against overflow
        sd = (curves / unit).std(axis=1)
        centred = (curves - curves.mean(axis=1, keepdims=True)) / unit
        # Near ties go to the straighter map, as a wrong logarithm distorts more than a wrong line.
        fit = centred @ scores / np.maximum(sd, 1e-300) * np.linspace(1, 0.997, len(bends))
        best = fit.argmax()
        scale = sd[best] * unit[best, 0] / scores.std()
        rows.append((bends[best], curves[best].mean() - scale * scores.mean(), scale))
    return dict(zip(("bend", "shift", "scale"), np.transpose(rows), strict=True))
