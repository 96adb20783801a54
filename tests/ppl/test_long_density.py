"""A long regression's quick densities, against the PyMC model's own on all the rows."""

import numpy as np
import pytest
from scipy.special import expit

from ppl_models import binomial, logistic, poisson, softmax
from ppl_models.engine import independence, long_density
from ppl_models.engine.density import Density
from ppl_models.engine.sampling import Settings, silent
from ppl_models.inference import sample_only
from ppl_models.priors import Priors
from ppl_models.problem import Problem

ROWS = 20_000
RARE = 12  # rows of one level
RNG = np.random.default_rng(0)
NORMAL = RNG.normal(size=ROWS)
YEAR = RNG.uniform(1990, 2020, ROWS)
X = np.column_stack([np.ones(ROWS), NORMAL, YEAR, YEAR**2, RNG.lognormal(0, 2, ROWS), np.arange(ROWS) < RARE])
OUTCOMES = RNG.binomial(1, expit(NORMAL))
CLASSES = (np.outer(NORMAL, [0, 1, -0.5]) + RNG.gumbel(size=(ROWS, 3))).argmax(axis=1)
EXPOSURE = RNG.uniform(0.5, 2, ROWS)
TRIALS = RNG.integers(1, 9, ROWS)
PROBLEMS = {
    "logistic": Problem(logistic, (X, OUTCOMES)),
    "weighted": Problem(logistic, (X, OUTCOMES), RNG.integers(1, 50, ROWS).astype(float)),
    "separated level": Problem(logistic, (X, np.where(X[:, -1], 1, OUTCOMES))),
    "bounded prior": Problem(logistic, (X, OUTCOMES), priors=Priors(custom={("beta", 1): "HalfNormal(2)"})),
    "collinear": Problem(logistic, (X[:, [0, 1, 5, 5]], OUTCOMES), priors=Priors(custom={"beta": "Normal(0, 1)"})),
    "poisson": Problem(poisson, (X, RNG.poisson(EXPOSURE * np.exp(NORMAL / 2)), EXPOSURE)),
    "binomial": Problem(binomial, (X, RNG.binomial(TRIALS, expit(NORMAL)), TRIALS)),
    "softmax": Problem(softmax, (X[:, :2], CLASSES, 3)),
}


def points_near(whitening, count, spread=1.0):
    return whitening.point(spread * np.random.default_rng(1).normal(size=(count, len(whitening.centre))))


def expansion_of(problem):
    whitening = problem.modes[0].whitening
    typical = whitening.point(np.random.default_rng(2).normal(size=(64, problem.density.size)))
    return problem.density.expanded_at(whitening.centre, typical)


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_expansion_is_within_its_bound_of_the_model_s_own_log_likelihood(name):
    problem = PROBLEMS[name]
    whitening = problem.modes[0].whitening
    points = points_near(whitening, 40)
    errors = expansion_of(problem).terms(points) - problem.density.terms(points)
    assert 0 < np.sqrt(np.mean(errors[:, 0] ** 2)) < long_density.SAMPLING_ERROR
    assert not errors[:, 1:].any()


@pytest.mark.parametrize("name", ["weighted", "poisson", "binomial", "softmax"])
def test_the_quick_gradient_is_the_model_s_own_close_to_its_centre(name):
    density = PROBLEMS[name].density
    whitening = PROBLEMS[name].modes[0].whitening
    points = points_near(whitening, 4, spread=0.01)
    quick = density.gradient_near(whitening.centre, jacobian=True)(points)
    assert whitening.gradient(quick) == pytest.approx(whitening.gradient(density.gradients(points)[1]), abs=2e-4)


def test_the_draws_are_those_of_the_model_s_own_density(monkeypatch):
    problem = PROBLEMS["poisson"]
    settings = Settings(draws=200, least_ess=100, most_r_hat=1.1)
    expanded = sample_only(problem, settings).draws["beta"].reshape(-1, X.shape[1])
    monkeypatch.setattr(long_density.LongDensity, "expanded_at", Density.expanded_at)
    exact = sample_only(problem, settings).draws["beta"].reshape(-1, X.shape[1])
    assert (expanded == exact).all(axis=1).mean() > 0.98  # the same proposals, and nearly the same decisions


def test_an_expansion_that_errs_at_the_draws_is_not_used():
    problem = PROBLEMS["poisson"]
    density, whitening = problem.density, problem.modes[0].whitening
    expanded = expansion_of(problem)
    tilted = density.with_likelihood(
        lambda points: expanded.terms(points)[:, 0] + 0.03 * points[:, 0] / whitening.sd[0]
    )
    trace = independence.sample_expanded(density, tilted, whitening, Settings(draws=50), 0, silent)
    assert independence.error_at_draws(density, trace) < 1e-8
