"""Priors in conflict with the data: every mode is found and given its share, against quadrature."""

import numpy as np
import pytest
from scipy import special, stats

from ppl_models import linear, logistic, mvnormal, naive_bayes, normal
from ppl_models.inference import Settings, infer
from ppl_models.priors import Priors
from ppl_models.problem import Problem

ERRORS = 4.5
LEVELS = np.array([0.025, 0.25, 0.5, 0.75, 0.975])
NOISE = stats.norm.ppf((np.arange(30) + 0.5) / 30)
SIGMA = np.geomspace(0.2, 500, 500)[:, None]


def fine_grid(centre):
    """Points that are close together near 0 and near the centre."""
    return np.unique([1e-6 * np.sinh(np.linspace(-19, 19, 2000)), centre + np.sinh(np.linspace(-5, 5, 2000))])


def with_sigma_integrated_out(squares, rows):
    """The log-likelihood under sigma ~ Exponential(1)."""
    return special.logsumexp(-SIGMA - (rows - 1) * np.log(SIGMA) - squares / (2 * SIGMA**2), axis=0)


def assert_follows(sample, name, index, grid, log_density):
    """Returns the true share of the mass that lies below each point of the grid."""
    assert sample.diagnostics.problems == []
    mass = special.softmax(log_density + np.log(np.gradient(grid)))
    cdf = mass.cumsum() - mass / 2
    ess = min(sample.diagnostics.ess_bulk[name][index], sample.diagnostics.ess_tail[name][index])
    found = np.interp(np.quantile(sample.draws[name][..., *index], LEVELS), grid, cdf)
    assert (np.abs(found - LEVELS) < ERRORS * np.sqrt(LEVELS * (1 - LEVELS) / ess)).all()
    return cdf


@pytest.mark.parametrize(
    ("mean", "text", "prior", "sampler", "modes"),
    [
        (54, "Normal(0, 3)", stats.norm(0, 3), "auto", 1),
        (54, "Normal(0, 3)", stats.norm(0, 3), "independence", 1),
        (54, "Normal(0, 3.15)", stats.norm(0, 3.15), "auto", 2),
        (1.6, "StudentT(3, 0, 0.004)", stats.t(3, 0, 0.004), "auto", 2),
        (1.6, "StudentT(3, 0, 0.004)", stats.t(3, 0, 0.004), "nuts", 2),
        (0.7, "StudentT(3, 0, 0.03)", stats.t(3, 0, 0.03), "auto", None),  # a shoulder
    ],
)
def test_a_normal_mean(mean, text, prior, sampler, modes):
    x, grid = mean + NOISE, fine_grid(mean)
    priors = Priors(custom={"mu": text, "sigma": "Exponential(1)"})
    posterior = infer(Problem(normal, (x,), priors=priors), Settings(sampler))
    log_density = prior.logpdf(grid) + with_sigma_integrated_out(30 * (x.var() + (grid - mean) ** 2), 30)
    assert_follows(posterior.sample, "mu", (), grid, log_density)
    assert modes is None or len(posterior.other_modes) + 1 == modes


def test_a_regression_slope_beside_others():
    x = np.linspace(-1, 1, 30)
    X = np.column_stack([np.ones(30), x + 5, np.cos(9 * x)])
    y = 1.5 * x + np.random.default_rng(0).permutation(NOISE)
    priors = Priors("flat", custom={("beta", 1): "Cauchy(0, 0.003)", "sigma": "Exponential(1)"})
    sample = infer(Problem(linear, (X, y), priors=priors)).sample
    grid = fine_grid(1.5)
    squares = np.linalg.lstsq(X[:, [0, 2]], y[:, None] - X[:, [1]] * grid)[1]
    log_density = stats.cauchy(0, 0.003).logpdf(grid) + with_sigma_integrated_out(squares, 28)
    assert 0.05 < np.interp(0.1, grid, assert_follows(sample, "beta", (1,), grid, log_density)) < 0.95


def test_a_logistic_slope():
    X = np.array([[1.0, 0], [1, 0], [1, 1], [1, 1]])
    y, counts = np.array([0, 1, 0, 1]), np.array([70.0, 30, 36, 64])
    priors = Priors("flat", custom={("beta", 1): "StudentT(3, 0, 0.02)"})
    sample = infer(Problem(logistic, (X, y), counts, priors)).sample
    grid, intercept = fine_grid(1.4), np.linspace(-3, 2, 200)[:, None]
    terms = (
        n * special.log_expit((2 * k - 1) * (intercept + x * grid)) for x, k, n in zip(X[:, 1], y, counts, strict=True)
    )
    log_density = stats.t(3, 0, 0.02).logpdf(grid) + special.logsumexp(sum(terms), axis=0)
    assert 0.05 < np.interp(0.3, grid, assert_follows(sample, "beta", (1,), grid, log_density)) < 0.95


def test_one_mean_of_a_multivariate_normal():
    X = np.column_stack([20 + NOISE, np.random.default_rng(0).permutation(NOISE)])
    sample = infer(Problem(mvnormal, (X,), priors=Priors("jeffreys", custom={("mu", 0): "Normal(0, 1.55)"}))).sample
    grid = fine_grid(20)
    log_density = stats.norm(0, 1.55).logpdf(grid) + stats.t(28, 20, NOISE.std() / np.sqrt(28)).logpdf(grid)
    assert 0.05 < np.interp(15, grid, assert_follows(sample, "mu", (0,), grid, log_density)) < 0.95


def test_six_independent_means_with_two_modes_each():
    """There are 64 modes, which is more than are ever listed."""
    means = np.array([[1.5, 1.6, 1.7], [1.55, 1.65, 1.45]])
    y = np.repeat([0, 1], 30)
    X = means[y] + np.tile(NOISE, 2)[:, None]
    priors = Priors(custom={"mu": "StudentT(3, 0, 0.004)", "sigma": "Exponential(1)"})
    sample = infer(Problem(naive_bayes, (X, y, (0, 0, 0)), priors=priors)).sample
    for index, mean in np.ndenumerate(means):
        grid = fine_grid(mean)
        log_likelihood = with_sigma_integrated_out(30 * (NOISE.var() + (grid - mean) ** 2), 30)
        assert_follows(sample, "mu", index, grid, stats.t(3, 0, 0.004).logpdf(grid) + log_likelihood)
