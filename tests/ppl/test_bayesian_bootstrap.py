"""The Bayesian bootstrap against weighted fits made one at a time, and against what is known of it exactly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logsumexp

from mle_reference import linear, logistic
from ppl_models.summaries import bayesian_bootstrap
from ppl_models.summaries.bayesian_bootstrap import sample
from ppl_models.summaries.families import Terms, bernoulli, normal

RNG = np.random.default_rng(0)
N = 400
X = np.column_stack([np.ones(N), 1000 + RNG.lognormal(size=N)])
Y = X[:, 1] + (X[:, 1] - 1000) * RNG.normal(size=N)
WON = (X[:, 1] - 1002 + RNG.logistic(size=N) > 0).astype(int)


def drawn(family, X, y, start=None, **options):
    start = np.zeros(X.shape[1]) if start is None else start
    return sample(family, X, y, start=start, rng=np.random.default_rng(1), **options)


@pytest.mark.parametrize("clusters", [None, np.arange(N) % 12])
@pytest.mark.parametrize(("family", "solver", "y"), [(normal, linear, Y), (bernoulli, logistic, WON)])
def test_each_draw_is_a_weighted_fit(family, solver, y, clusters):
    units = np.arange(N) if clusters is None else clusters
    weights = np.random.default_rng(1).standard_gamma(1.0, (20, units.max() + 1))[:, units]
    expected = np.array([solver.fit(X, y, w).params.beta for w in weights])
    found = drawn(family, X, y, start=np.array([30.0, -0.01]), clusters=clusters, draws=20)
    assert_allclose(found[:, 1], expected[:, 1], atol=0.005 * expected[:, 1].std())


def test_a_counted_proportion_is_beta():
    log_odds = drawn(bernoulli, np.ones((2, 1)), np.array([1, 0]), weights=np.array([3, 17]))[:, 0]
    assert stats.kstest(1 / (1 + np.exp(-log_odds)), stats.beta(3, 17).cdf).pvalue > 0.001


@pytest.mark.parametrize("options", [{}, {"clusters": np.arange(N) % 12}, {"weights": np.arange(N) % 3 + 1}])
@pytest.mark.parametrize(("family", "y"), [(normal, Y), (bernoulli, WON)])
def test_the_route_for_large_tables_gives_the_same_interval(family, y, options, monkeypatch):
    refitted = drawn(family, X, y, **options)[:, 1]
    monkeypatch.setattr(bayesian_bootstrap, "MOST_REFITTED", 0)
    stepped = drawn(family, X, y, **options)[:, 1]
    ends = [0.025, 0.975]  # each has a Monte Carlo error of 0.06 sd in each run
    assert_allclose(np.quantile(stepped, ends), np.quantile(refitted, ends), atol=0.35 * refitted.std())


@pytest.mark.parametrize("most_refitted", [1000, 0])
def test_several_predictors_a_row(most_refitted, monkeypatch):
    def three_classes(eta, y):
        log_total = np.logaddexp(0, logsumexp(eta, axis=1, keepdims=True))
        p, seen = np.exp(eta - log_total), y == np.array([[1], [2]])
        information = p[:, :, None] * (np.eye(2)[:, :, None] - p[:, None])
        return Terms((seen * eta).sum(axis=1, keepdims=True) - log_total, seen - p, information)

    monkeypatch.setattr(bayesian_bootstrap, "MOST_REFITTED", most_refitted)
    counts = np.array([400, 900, 200])
    found = drawn(three_classes, np.ones((3, 1)), np.arange(3), start=np.zeros((2, 1)), weights=counts)[:, :, 0]
    assert_allclose(found.mean(axis=0), np.log(counts[1:] / 400), atol=0.01)
    assert_allclose(np.cov(found.T), 1 / 400 + np.diag(1 / counts[1:]), rtol=0.2)


@pytest.mark.parametrize("rows", [1010, 50_000])
def test_a_level_with_two_events_is_beta_in_a_large_table_too(rows):
    """One Newton step alone puts the lower end three times too high."""
    in_level = np.arange(rows) < 100
    won = np.where(in_level, np.arange(rows) < 2, np.arange(rows) % 2)
    p = expit(drawn(bernoulli, np.column_stack([np.ones(rows), in_level]), won).sum(axis=1))
    shares = np.array([0.025, 0.5, 0.975])
    below = (p[:, None] < stats.beta(2, 98).ppf(shares)).mean(axis=0)
    assert (np.abs(below - shares) < 4 * np.sqrt(shares * (1 - shares) / len(p))).all()
