"""Each shortcut of a prediction, against trying every draw.

From 4,000 draws, the end of a 95% interval has a Monte Carlo error of 0.04 posterior sd, and a mean one of 0.016. Here
there are ten times as many, so that what is left is mostly the shortcut's error.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from mle_reference import naive_bayes
from ppl_models.summaries import class_probabilities, count_interval, independent_features, normal_density, row_blocks
from ppl_models.summaries.linear_predictor import LinearPredictor

DRAWS = 40_000
X = np.column_stack([np.ones(21), np.linspace(-3, 3, 21)])


def coefficients(shape):
    rng = np.random.default_rng(0)
    slopes = {
        "normal": rng.normal(size=DRAWS),
        "five events": np.log(rng.gamma(5, size=DRAWS)),
        "separated": rng.exponential(20, DRAWS),
        "heavy tails": rng.standard_t(3, DRAWS),
        "two modes": rng.normal(size=DRAWS) + 8 * (rng.random(DRAWS) < 0.3),
    }
    return np.column_stack([rng.normal(0, 0.2, DRAWS), slopes[shape] / 3])


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


@pytest.mark.parametrize("shape", ["normal", "five events", "separated", "heavy tails", "two modes"])
def test_limits_and_mean_probabilities(shape):
    beta = coefficients(shape)
    eta, quick = X @ beta.T, LinearPredictor(X, beta)
    errors = (quick.limits(0.95) - np.quantile(eta, [0.025, 0.975], axis=1)) / eta.std(axis=1)
    assert rms(errors) < 0.02
    assert np.abs(errors).max() < 0.05
    p = special.expit(eta)
    assert np.abs((class_probabilities.logistic(quick)[1] - p.mean(axis=1)) / p.std(axis=1)).max() < 0.005


def test_a_far_origin_and_a_tiny_unit_change_nothing():
    beta, change = coefficients("five events"), np.array([[1, 1e9], [0, 1e3]])
    moved = LinearPredictor(X @ change, beta @ np.linalg.inv(change).T)
    assert_allclose(moved.limits(0.95), LinearPredictor(X, beta).limits(0.95), atol=1e-6)


@pytest.mark.parametrize("exposure", [2.0, 200.0])
def test_counts(exposure):
    beta = coefficients("five events")[:1000]
    means, quick, exposures = exposure * np.exp(X @ beta.T), LinearPredictor(X, beta), np.full(21, exposure)
    y = np.random.default_rng(0).poisson(means[:, 0]).astype(float)
    expected = np.log(stats.poisson.pmf(y[:, None], means).mean(axis=1))
    assert_allclose(count_interval.log_predictive(quick, y, exposures), expected, atol=0.005)
    low, high = count_interval.predictive_limits(quick, exposures, count_interval.rate_moments(quick), 0.95)
    for end, tail in ((low, 0.025), (high, 0.975)):
        short, reached = stats.poisson.cdf([end[:, None] - 1, end[:, None]], means).mean(axis=2)
        assert ((short < tail + 0.003) & (reached > tail - 0.003)).all()


def test_a_normal_responses_density_is_students_under_jeffreys_prior():
    rng = np.random.default_rng(0)
    sigma = np.sqrt(28 / rng.chisquare(28, DRAWS))
    beta, y = sigma[:, None] * rng.normal(size=(DRAWS, 2)) / np.sqrt(30), np.linspace(-3, 3, 21)[::-1] ** 3 / 9
    found = normal_density.of_linear(X / 2, y, beta, sigma)
    assert_allclose(found, stats.t(28, 0, np.sqrt(1 + np.square(X / 2).sum(axis=1) / 30)).logpdf(y), atol=0.01)
    assert np.isnan(normal_density.of_linear(X * 9, y, beta, sigma)).all()


@pytest.mark.parametrize("sizes", [(25, 60), (30, 20, 100, 40)])
def test_naive_bayes_by_independent_features(sizes):
    rng, n, K = np.random.default_rng(0), np.array(sizes)[:, None], len(sizes)
    sigma = np.sqrt(n / rng.chisquare(n - 1, (DRAWS, K, 2)))
    mu = rng.normal(size=(K, 2)) + sigma * rng.normal(size=sigma.shape) / np.sqrt(n)
    p = rng.beta(n * 0.3, n * 0.7, (DRAWS, K, 1))
    draws = {"weight": rng.dirichlet(sizes, DRAWS), "p": np.dstack([p, 1 - p]), "mu": mu, "sigma": sigma}
    rows = np.column_stack([rng.normal(size=(8, 2)), rng.integers(2, size=8)])
    rows[0, 0] = rows[1, 2] = np.nan
    logs = naive_bayes.log_joint(naive_bayes.Params(**draws, levels=(0, 0, 2)), rows)
    summaries = independent_features.summaries(rows, (0, 0, 2), draws)
    assert_allclose(summaries[0], class_probabilities.log_predictive(logs), atol=0.005)
    log_odds = special.logit(special.softmax(logs, axis=1))
    found = special.logit(independent_features.limits(summaries[1:], 0.95))
    assert rms((found - np.quantile(log_odds, [0.025, 0.975], axis=0)) / log_odds.std(axis=0)) < 0.02


def test_blocks_in_threads_keep_the_rows_order_and_the_callers_error_state(monkeypatch):
    monkeypatch.setattr(row_blocks.os, "cpu_count", lambda: 2)
    x = np.arange(5000.0)
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        row_blocks.by_blocks(np.log, x, width=10**6)
    assert_allclose(row_blocks.by_blocks(np.add, x, x, width=10**6), 2 * x)
