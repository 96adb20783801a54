"""The exponential, normal and multivariate normal fits."""

from fractions import Fraction

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from mle_reference import exponential, mvnormal, normal

COV = np.array([[4, 1.2, -0.3], [1.2, 1, 0.1], [-0.3, 0.1, 0.25]])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_exponential_matches_scipy(rng):
    x = rng.exponential(3, 12)
    params = exponential.fit(x)
    assert_allclose(1 / params.rate, stats.expon.fit(x, floc=0)[1])
    points = [-1, 0, 2, np.inf]
    assert_allclose(exponential.log_likelihood(params, points), stats.expon.logpdf(points, scale=1 / params.rate))
    _, low, high, _ = exponential.intervals(params, x, level=0.9)["rate"]
    assert_allclose([low, high], stats.gamma.interval(0.9, 12, scale=1 / x.sum()))


def test_normal_matches_scipy(rng):
    x = rng.normal(5, 2, 9)
    params = normal.fit(x)
    assert_allclose(params, stats.norm.fit(x))
    assert_allclose(normal.log_likelihood(params, x), stats.norm.logpdf(x, *params))
    found = normal.intervals(params, x)
    assert_allclose(found["mu"][:3], [stats.sem(x), *stats.ttest_1samp(x, 0).confidence_interval()])
    assert_allclose(found["sigma"][1:3], np.sqrt(9 * x.var() / stats.chi2.ppf([0.975, 0.025], 8)))


def test_nist_numacc4():
    """NIST certifies a mean of 10000000.2 and a sample standard deviation of 0.1."""
    mu, sigma = normal.fit([10000000.2] + [10000000.1, 10000000.3] * 500)
    assert_allclose(mu, 10000000.2, rtol=1e-15)
    assert_allclose(sigma * np.sqrt(1001 / 1000), 0.1, rtol=1e-8)


def test_a_huge_offset_changes_only_the_mean(rng):
    X = rng.integers(0, 20, (50_000, 3)).astype(float)
    params = mvnormal.fit(X + 1e12)
    assert_allclose(params.mu, X.mean(axis=0) + 1e12, rtol=1e-15)
    assert_allclose(params.cov, np.cov(X.T, bias=True), atol=1e-11)


def test_distant_rows_of_little_weight_cost_no_digits():
    x, w = [1e9] * 5 + [0, 1], [2.0**-80] * 5 + [1, 1]
    n, first, second = (sum(Fraction(v) * Fraction(a) ** k for a, v in zip(x, w, strict=True)) for k in range(3))
    assert_allclose(normal.fit(x, weights=w).sigma ** 2, float(second / n - (first / n) ** 2), rtol=1e-13)


def test_mvnormal_matches_scipy(rng):
    X = rng.multivariate_normal([1, 2, 3], COV, 20)
    params = mvnormal.fit(X)
    assert_allclose(params.cov, np.cov(X.T, bias=True))
    assert_allclose(mvnormal.log_likelihood(params, X), stats.multivariate_normal.logpdf(X, *params))
    found, column = mvnormal.intervals(params, X), normal.intervals(normal.fit(X[:, 1]), X[:, 1])
    assert_allclose([found["cov"].low[1, 1], found["cov"].high[1, 1]], np.square(column["sigma"][1:3]))
    assert_allclose(found["mu"].low[1], column["mu"].low)
    expected = stats.pearsonr(X[:, 0], X[:, 2]).confidence_interval()
    assert_allclose([found["corr"].low[0, 2], found["corr"].high[0, 2]], expected)


def test_covariance_intervals_cover_in_small_samples(rng):
    truth, hits = mvnormal.Params(np.zeros(3), COV), []
    for _ in range(2000):
        X = mvnormal.simulate(truth, 10, rng)
        found = mvnormal.intervals(mvnormal.fit(X), X)["cov"]
        hits.append((found.low < COV) & (found.high > COV))
    assert_allclose(np.mean(hits, axis=0), 0.95, atol=4 * np.sqrt(0.95 * 0.05 / 2000))


@pytest.mark.parametrize("offset", [0, 1e6, 1e12])
@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
def test_singular_covariances_are_recognised_in_any_unit(rng, unit, offset):
    a, b, c = rng.integers(0, 10_000, (3, 40))
    X = (np.column_stack([a, b, c, a + b, np.full(40, 330)]) / 100 + offset) * [unit, 1, 1 / unit, 1, unit]
    assert not mvnormal.is_singular(mvnormal.fit(X[:, :3]).cov)
    for singular in (X[:3, :3], X[:1, :3], X[:, :4], X[:, [0, 4]]):
        params = mvnormal.fit(singular)
        assert mvnormal.is_singular(params.cov)
        assert np.isnan(mvnormal.log_likelihood(params, singular)).all()


def test_a_strong_correlation_is_not_singular(rng):
    a, noise = rng.normal(size=(2, 100))
    assert not mvnormal.is_singular(mvnormal.fit(np.column_stack([a, a + 1e-5 * noise])).cov)


@pytest.mark.parametrize(
    ("model", "x", "message"),
    [
        (exponential, [1, -3.5], "negative"),
        (exponential, [0, 0], "no finite estimate"),
        (exponential, [1, np.inf], "row 1"),
        (normal, [3.3] * 50, "constant"),
        (normal, [1], "two rows"),
        (normal, [], "at least one row"),
        (normal, [[1, 2], [3, 4]], "one column"),
        (mvnormal, [[1, 2], [np.nan, 4], [2, 2]], "row 1"),
        (mvnormal, [[1e200, 2], [-1e200, 4], [2, 2]], "too large"),
    ],
)
def test_bad_data_are_refused(model, x, message):
    with pytest.raises(ValueError, match=message):
        model.fit(x)
