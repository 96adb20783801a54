"""Posteriors against exact results, within their own Monte Carlo error."""

import numpy as np
import pytest
from scipy import special, stats

from mle_reference import logistic as logistic_mle
from ppl_models import bayes_classifier, categorical, exponential, gaussian_mixture, linear, logistic, mvnormal, normal
from ppl_models import naive_bayes as naive
from ppl_models.inference import Settings, infer
from ppl_models.priors import Priors
from ppl_models.problem import Problem

ERRORS = 4  # Monte Carlo standard errors: each comparison fails by chance once in 16,000
JEFFREYS = Priors("jeffreys")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def fitted(model, data, priors=None, sampler="auto", seed=1):
    posterior = infer(Problem(model, data, priors=priors or Priors()), Settings(sampler, seed=seed))
    assert posterior.sample.diagnostics.problems == []
    return posterior


def assert_distributed(posterior, name, index, cdf):
    """At the ends of the 95% interval and at the median, the exact distribution function agrees with the draws'."""
    diagnostics, p = posterior.sample.diagnostics, np.array([0.025, 0.5, 0.975])
    ess = min(diagnostics.ess_bulk[name][index], diagnostics.ess_tail[name][index])
    quantiles = np.quantile(posterior.sample.draws[name][..., *index], p)
    assert (np.abs(cdf(quantiles) - p) < ERRORS * np.sqrt(p * (1 - p) / ess)).all()


def design(rng, n, slopes):
    return np.column_stack([np.ones(n), rng.normal(size=(n, slopes))])


def test_jeffreys_gives_the_gamma_interval(rng):
    x = rng.exponential(3e-7, 6)
    assert_distributed(fitted(exponential, (x,), JEFFREYS), "rate", (), stats.gamma(6, scale=1 / x.sum()).cdf)


def test_jeffreys_gives_the_t_and_chi_square_intervals_of_a_sample(rng):
    x = rng.normal(49_264, 3, 9)
    posterior = fitted(normal, (x,), JEFFREYS)
    assert_distributed(posterior, "mu", (), stats.t(8, x.mean(), stats.sem(x)).cdf)
    assert_distributed(posterior, "sigma", (), lambda s: stats.chi2(8).sf(9 * x.var() / s**2))


@pytest.mark.parametrize("sampler", ["independence", "nuts"])
def test_jeffreys_gives_the_t_and_chi_square_intervals_of_a_regression(rng, sampler):
    X = design(rng, 15, 2)
    y = X @ [1, 2, 0] + rng.normal(size=15)
    beta, (rss,), *_ = np.linalg.lstsq(X, y)
    posterior = fitted(linear, (X, y), JEFFREYS, sampler)
    assert posterior.sample.chains.sampler == sampler
    for j, se in enumerate(np.sqrt(rss / 12 * np.diag(np.linalg.inv(X.T @ X)))):
        assert_distributed(posterior, "beta", (j,), stats.t(12, beta[j], se).cdf)
    assert_distributed(posterior, "sigma", (), lambda s: stats.chi2(12).sf(rss / s**2))


def test_a_hundred_coefficients_are_drawn_exactly(rng):
    X = design(rng, 1500, 99)
    y = rng.normal(size=1500)
    beta, (rss,), *_ = np.linalg.lstsq(X, y)
    posterior, se = fitted(linear, (X, y), JEFFREYS), np.sqrt(rss / 1400 * np.linalg.inv(X.T @ X)[7, 7])
    assert posterior.sample.chains.sampler == "exact"
    assert_distributed(posterior, "beta", (7,), stats.t(1400, beta[7], se).cdf)
    assert_distributed(posterior, "sigma", (), lambda s: stats.chi2(1400).sf(rss / s**2))


@pytest.mark.parametrize(("preset", "df"), [("jeffreys", 29), ("flat", 25)])
def test_a_covariance_is_inverse_wishart_under_the_objective_priors(rng, preset, df):
    X = rng.normal(size=(30, 3)) @ rng.normal(size=(3, 3)) * [1e-6, 1, 1e6]
    posterior = fitted(mvnormal, (X,), Priors(preset))
    for j, scatter in enumerate(30 * X.var(axis=0)):
        assert_distributed(posterior, "cov", (j, j), stats.invgamma((df - 2) / 2, scale=scatter / 2).cdf)


@pytest.mark.parametrize("sampler", ["independence", "nuts"])
def test_a_skewed_posterior_with_rare_events_matches_quadrature(rng, sampler):
    X, y = design(rng, 400, 1), np.zeros(400, dtype=int)
    y[np.argsort(X[:, 1])[[300, 380, 395]]] = 1
    axes = np.linspace(-16, -2, 500), np.linspace(-2, 7, 500)
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    log_density = np.array([special.log_expit((2 * y - 1) * (row @ X.T)).sum(axis=1) for row in grid])
    log_density += stats.norm(0, 10).logpdf(grid @ X.mean(axis=0)) + stats.t(3, 0, 2.5).logpdf(
        grid[..., 1] * X[:, 1].std()
    )
    mass = special.softmax(log_density)
    posterior = fitted(logistic, (X, y), sampler=sampler)
    assert posterior.sample.chains.sampler == sampler
    for j, axis in enumerate(axes):
        margin = mass.sum(axis=1 - j)
        assert_distributed(posterior, "beta", (j,), lambda q: np.interp(q, axis, margin.cumsum() - margin / 2))  # noqa: B023


def test_the_jeffreys_map_of_a_logistic_regression_is_firths_estimate(rng):
    X = design(rng, 60, 2)
    y = (rng.random(60) < special.expit(X @ [0, 1, -1])).astype(int)
    assert fitted(logistic, (X, y), JEFFREYS).map["beta"] == pytest.approx(logistic_mle.firth(X, y).beta, abs=1e-6)


def test_the_dirichlet_posterior_mean_is_laplace_smoothing():
    counts = np.array([12, 0, 3, 5])
    posterior = fitted(categorical, (np.repeat(np.arange(4), counts), (4,)))
    error = posterior.sample.draws["p"].mean(axis=(0, 1)) - (counts + 1) / 24
    assert (np.abs(error) < ERRORS * posterior.sample.diagnostics.mcse["p"]).all()
    assert posterior.map["p"] == pytest.approx(counts / 20, abs=1e-7)
    assert posterior.map["p"][1] == 0


def test_there_is_no_map_where_the_density_is_unbounded():
    assert fitted(categorical, (np.repeat([0, 2], 10), (3,)), JEFFREYS).map is None


def test_tables_of_different_sizes_are_each_dirichlet(rng):
    X, y = np.column_stack([rng.integers(4, size=60), rng.integers(2, size=60)]).astype(float), np.arange(60) % 2
    posterior = fitted(naive, (X, y, (4, 2)), Priors(smoothing=2.0))
    for position, (column, level, size) in enumerate([(0, 0, 4), (0, 1, 4), (0, 2, 4), (0, 3, 4), (1, 0, 2)]):
        count = np.sum(X[y == 1, column] == level)
        assert_distributed(posterior, "p", (1, position), stats.beta(count + 2, 30 - count + 2 * (size - 1)).cdf)


def test_the_default_prior_does_not_crush_a_quadratic_in_years(rng):
    year = np.arange(1980.0, 2021)
    y = 0.05 * (year - 2000) ** 2 + rng.normal(size=41)
    draws = fitted(linear, (np.vander(year, 3, increasing=True), y)).sample.draws["beta"][..., 2]
    assert abs(draws.mean() - np.polyfit(year, y, 2)[0]) < 0.1 * draws.std()


def test_the_default_prior_does_not_shrink_cell_means_towards_zero(rng):
    X = np.eye(2)[np.arange(20) % 2]
    y = 1000 + rng.normal(size=20)
    draws = fitted(linear, (X, y)).sample.draws["beta"][..., 0]
    assert abs(draws.mean() - y[::2].mean()) < 0.1 * draws.std()


def test_a_tight_class_keeps_its_own_variance(rng):
    X = np.vstack([rng.normal(0, 1e-3, (50, 2)), rng.normal(100, 10, (50, 2))])
    draws = fitted(bayes_classifier, (X, np.arange(100) // 50)).sample.draws["cov"]
    assert np.median(draws[..., 0, 0, 0]) == pytest.approx(X[:50, 0].var(ddof=1), rel=0.05)


def test_a_tight_component_keeps_its_own_variance(rng):
    x = np.concatenate([rng.normal(0, 0.01, 100), rng.normal(50, 10, 100)])
    variance = fitted(gaussian_mixture, (x[:, None], 2)).sample.draws["cov"][..., 0, 0, 0]
    assert np.median(variance) == pytest.approx(x[:100].var(), abs=variance.std() / 2)


def test_a_mixture_converges_and_keeps_its_labels_for_twenty_seeds(rng):
    X = np.vstack([rng.normal([4.3, 80], [0.4, 6], (175, 2)), rng.normal([2, 54], [0.3, 6], (97, 2))])
    for seed in range(20):
        means = fitted(gaussian_mixture, (X, 2), seed=seed).sample.draws["mu"][..., 0]
        assert (means[..., 0] < 3).all()
        assert (means[..., 1] > 3).all()
