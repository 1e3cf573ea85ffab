"""The distribution of one column among rows with a given pattern of features."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from latentia.contracts import Array, Cells, InputError, Likelihood, Parameters
from latentia.encoding.schema import Block
from latentia.glfm.posterior import Posterior

_POINTS = 200
_DRAWS = 200


class _Component(NamedTuple):
    mean: Array
    sd: Array
    parameters: Parameters


@dataclass(frozen=True)
class Predictive:
    """A mixture with one component for each posterior draw."""

    likelihood: Likelihood
    components: list[_Component]

    def grid(self, rng: np.random.Generator) -> Array:
        """Values that cover the distribution, for a plot."""
        simulated = [
            self.likelihood.decode(rng.normal(mean, sd, (50, len(mean))), parameters)
            for mean, sd, parameters in self.components
        ]
        # Quantiles show the bulk of a skewed column, and equal steps show its tail.
        values = np.quantile(simulated, np.linspace(0.0005, 0.9995, _POINTS // 2))
        values = np.union1d(values, np.linspace(values[0], values[-1], _POINTS // 2))
        return np.unique(values.round()) if self.likelihood.discrete else values

    def at(self, codes: Array) -> Array:
        """The probability or the density of each number or label code."""
        cells = Cells(codes[:, None], np.zeros((len(codes), 1), dtype=bool))
        logs = [
            self.likelihood.log_probability(cells, parameters, np.tile(mean, (len(codes), 1)), sd)
            for mean, sd, parameters in self.components
        ]
        return np.exp(logs).mean(axis=0)[:, 0]


def given_pattern(
    posterior: Posterior, blocks: list[Block], place: tuple[int, int], held: Array
) -> Predictive:
    """`place` is the column's block and its position in that block."""
    (b, j), features = place, posterior.features
    span, components = blocks[b].span_of(j), []
    for chain, draw in _draws_with(posterior, held):
        sample = posterior.sample(chain, draw, posterior.chains[chain].z(draw, posterior.n_rows))
        z = sample.z.mean(axis=0)  # features that are not reported stay at their average
        columns = features.columns[chain, draw]
        z[columns[columns > 0]] = (held ^ features.flipped[chain, draw])[columns > 0]
        parameters = {key: array[j : j + 1] for key, array in sample.parameters[b].items()}
        components.append(_Component(z @ sample.weights[:, span], sample.sd[span], parameters))
    return Predictive(blocks[b].likelihood, components)


def _draws_with(posterior: Posterior, held: Array) -> list[tuple[int, int]]:
    """The draws in which all of the pattern's features appear."""
    complete = np.asarray((posterior.features.columns[..., held] > 0).all(axis=2))
    if not complete.any():
        raise InputError("No posterior draw holds all of this pattern's features at once.")
    thinned = [pair for pair in posterior.thinned(_DRAWS) if complete[pair]]
    return thinned or [(chain, draw) for chain, draw in np.argwhere(complete)]
