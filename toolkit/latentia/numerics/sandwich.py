"""Variances that hold under a wrong model, and with rows that come in clusters.

An estimate is about its limit plus the sum of each row's influence. Clusters are independent, so
the variance is the sum of their squared totals. Two corrections make that serve with few clusters,
after Bell and McCaffrey: a total is scaled up for its cluster's leverage, and intervals take t
quantiles with Satterthwaite's degrees of freedom. Without clusters, this is HC2.

Arrays have a first axis for m models at once, then n rows, then columns.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_RIDGE = 1e-9  # lets collinear columns share a coefficient
_LEAST_RESIDUAL = 1e-6


def gram(x: Array, weight: Array) -> Array:
    return x.mT @ (x * weight[..., None])


def inverse(matrix: Array) -> Array:
    size = np.einsum("mcc->mc", matrix) + 1e-3
    return np.linalg.inv(matrix + _RIDGE * size[:, None] * np.eye(matrix.shape[1]))


def cluster_totals(values: Array, cluster: Array | None) -> Array:
    """(m, n, t) → (m, clusters, t). None makes each row a cluster."""
    if cluster is None:
        return values
    order = np.argsort(cluster, kind="stable")
    starts = np.unique(cluster[order], return_index=True)[1]
    return np.add.reduceat(values.take(order, axis=1), starts, axis=1)


def leverage(x: Array, weight: Array, contrast: Array, cluster: Array | None) -> Array:
    """The share of each cluster's noise that a weighted fit of `x` absorbs: (m, clusters, 1 or t).

    `contrast` (m, n, t) holds the weights with which the estimates take in each row's residual.
    A cluster has noise in many directions, and only that one matters.
    """
    solve = inverse(gram(x, weight))

    def length(vectors: Array) -> Array:
        return np.einsum("mnc,mnc->mn", vectors @ solve, vectors)

    if cluster is None:
        return (weight * length(x))[..., None]
    weighted = weight[..., None] * contrast
    absorbed = [
        length(cluster_totals(x * weighted[..., [t]], cluster)) for t in range(contrast.shape[2])
    ]
    total = cluster_totals(weighted * contrast, cluster)
    return np.stack(absorbed, axis=2) / np.maximum(total, 1e-300)


def corrected_totals(
    influence: Array, x: Array, weight: Array, contrast: Array, cluster: Array | None
) -> tuple[Array, Array]:
    """Each cluster's influence, scaled up for its leverage, and the degrees of freedom (m,)."""
    left = np.maximum(1 - leverage(x, weight, contrast, cluster), _LEAST_RESIDUAL)
    shares = cluster_totals(weight[..., None] * contrast**2, cluster)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
    freedom = (shares * left).sum(axis=1) / np.maximum((shares**2).sum(axis=1), 1e-300)
    return cluster_totals(influence, cluster) / np.sqrt(left), np.maximum(freedom.min(axis=1), 1)
