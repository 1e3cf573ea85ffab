import numpy as np
from scipy.special import softmax
from scipy.stats import multivariate_normal

from latentia.imputation.low_rank import LowRank
from latentia.imputation.mixture import Mixture


def conditioned(row, mean, covariance):
    """The filled row, its gaps' covariance, and the log density of its observed cells."""
    seen = ~np.isnan(row)
    inner, filled, left = covariance[np.ix_(seen, seen)], row.copy(), np.zeros(covariance.shape)
    slopes = np.linalg.solve(inner, covariance[np.ix_(seen, ~seen)]).T
    filled[~seen] = mean[~seen] + slopes @ (row - mean)[seen]
    left[np.ix_(~seen, ~seen)] = covariance[np.ix_(~seen, ~seen)] - slopes @ inner @ slopes.T
    return filled, left, multivariate_normal.logpdf(row[seen], mean[seen], inner)


def gappy_rows(rng):
    x = np.where(rng.random((40, 6)) < 0.3, np.nan, rng.standard_normal((40, 6)))
    x[:, 0] = rng.standard_normal(40)
    return x


def test_the_kernel_is_the_textbook_conditional():
    rng, counts = np.random.default_rng(0), np.array([1.0, 2, 3])
    x, roots = gappy_rows(rng), rng.standard_normal((3, 6, 9))
    model = Mixture.of(rng.standard_normal((3, 6)), roots @ roots.mT / 9, counts)
    filled, moments = model.expected(x)
    expected = np.zeros(moments.shape)
    for row, ours in zip(x, filled, strict=True):
        parts = [
            conditioned(row, *c)
            for c in zip(model.means, np.linalg.inv(model.precisions), strict=True)
        ]
        fills, lefts, logs = map(np.array, zip(*parts, strict=True))
        weights = softmax(logs + np.log(counts))
        np.testing.assert_allclose(ours, weights @ fills)
        whole = np.append(fills[best := weights.argmax()], 1)
        expected[best] += np.outer(whole, whole) + np.pad(lefts[best], (0, 1))
    np.testing.assert_allclose(moments, expected, atol=1e-9)


def test_the_low_rank_fill_is_that_conditional_too():
    rng = np.random.default_rng(1)
    x, model = gappy_rows(rng), LowRank(rng.standard_normal((2, 6)), rng.uniform(0.2, 1, 6))
    covariance = model.loadings.T @ model.loadings + np.diag(model.noise_variance)
    np.testing.assert_allclose(
        model.fill(x), [conditioned(r, np.zeros(6), covariance)[0] for r in x]
    )
