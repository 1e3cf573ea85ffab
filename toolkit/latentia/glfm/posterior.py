"""A fitted feature model as arrays, which is all that prediction and imputation need."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from latentia.contracts import Array, Parameters
from latentia.glfm.align import Features
from latentia.glfm.chains import Draws


@dataclass(frozen=True)
class Sample:
    """One posterior draw of the parameters, with draws (m, n, 1 + k) of some rows' features."""

    chain: int
    draw: int
    z: Array
    weights: Array
    sd: Array
    parameters: list[Parameters]


@dataclass(frozen=True)
class Posterior:
    chains: list[Draws]
    features: Features

    @property
    def n_rows(self) -> int:
        return len(self.features.membership)

    @property
    def n_draws(self) -> int:
        """Over all chains."""
        return len(self.chains) * len(self.chains[0])

    def thinned(self, count: int) -> Iterator[tuple[int, int]]:
        """The chain and the position in it of `count` evenly spaced draws."""
        for position in (np.arange(count) + 0.5) * self.n_draws / count:
            yield divmod(int(position), len(self.chains[0]))

    def sample(self, chain: int, draw: int, z: Array) -> Sample:
        draws = self.chains[chain]
        parameters = draws.parameters_at(draw)
        return Sample(chain, draw, z, draws.weights[draw], draws.sd[draw], parameters)

    def holders(self, chain: int, draw: int) -> Array:
        """How many fitted rows hold each column of z in this draw."""
        return np.bitwise_count(self.chains[chain].packed[draw]).sum(axis=1)
