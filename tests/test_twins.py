"""The twins' contract, over the whole catalogue: one log-likelihood, written twice, with SciPy as a third opinion."""

from functools import cache

import numpy as np
import pymc as pm
import pytensor
import pytest
from scipy import special, stats

from ppl_models.engine.graph import without_c_compiler
from ppl_models.parts.rows import UNCOMPILED, contents
from reports import fitting
from reports.analysis.bayesian import problem_of
from reports.core.catalogue import MODELS
from reports.core.parameters import one_draw


def normals(v, X):
    return np.array([stats.multivariate_normal(mu, cov).logpdf(X) for mu, cov in zip(v["mu"], v["cov"], strict=True)])


def tables(v, codes, levels):
    return np.log(v["p"][:, codes.astype(int) + np.cumsum([0, *levels[:-1]])]).sum(axis=-1)


def naive_bayes(v, X, y):
    numbers = stats.norm(v["mu"][y], v["sigma"][y]).logpdf(X[:, 1:]).sum(axis=1)
    return np.log(v["weight"][y]) + tables(v, X[:, :1], [3])[y, np.arange(len(y))] + numbers


def censored(v, x, seen):
    waits = stats.expon(scale=1 / v["rate"])
    return np.where(seen, waits.logpdf(x), waits.logsf(x))


def multilevel(v, X, y, group, se):
    return stats.multivariate_normal(X @ v["beta"], np.diag(se**2) + v["tau"] ** 2 * (group[:, None] == group)).logpdf(
        y
    )


# Each row's log-likelihood on the model's demo data or, where rows depend on each other, that of them all.
SCIPY = {
    "multilevel": multilevel,
    "exponential": lambda v, x: stats.expon(scale=1 / v["rate"]).logpdf(x),
    "normal": lambda v, x: stats.norm(v["mu"], v["sigma"]).logpdf(x),
    "mvnormal": lambda v, X: stats.multivariate_normal(v["mu"], v["cov"]).logpdf(X),
    "linear": lambda v, X, y: stats.norm(X @ v["beta"], v["sigma"]).logpdf(y),
    "logistic": lambda v, X, y: stats.bernoulli(special.expit(X @ v["beta"])).logpmf(y),
    "softmax": lambda v, X, y: special.log_softmax(X @ np.insert(v["beta"], 0, 0, axis=0).T, 1)[np.arange(len(y)), y],
    "poisson": lambda v, X, y, exposure: stats.poisson(exposure * np.exp(X @ v["beta"])).logpmf(y),
    "overdispersion": lambda v, X, y, trials: stats.binom(trials, special.expit(X @ v["beta"])).logpmf(y),
    "censoring": censored,
    "categorical": lambda v, x: np.log(v["p"][tuple(x.T)]),
    "trial": lambda v, arm, y: np.log(v["p"][arm[:, 0], y]),
    "bayes-classifier": lambda v, X, y: np.log(v["weight"][y]) + normals(v, X)[y, np.arange(len(y))],
    "naive-bayes": naive_bayes,
    "gaussian-mixture": lambda v, X: special.logsumexp(normals(v, X), b=v["weight"][:, None], axis=0),
    "latent-class": lambda v, X: special.logsumexp(tables(v, X, [3] * 4), b=v["weight"][:, None], axis=0),
}
TWINS = [*MODELS, "overdispersion", "censoring", "trial"]  # the demos of each model, and of each variant


@cache
def case(name):
    """The demo's rows with uneven weights, and points well away from the optimum."""
    rng = np.random.default_rng(0)
    model, _ = fitting.demo_model(name)
    model = model.with_data(model.data, rng.integers(1, 4, len(model.data[0])).astype(float))
    problem = problem_of(model)
    with without_c_compiler():
        density = problem.density
        points = density.starts[0] + 4 * density.units * rng.standard_normal((3, density.size))
        return model, problem, points, model.layout.shaped(density.parameters(points), leading=1)


def textbook(problem):
    return problem.model.build(*problem.data, weights=problem.weights)


def named_point(built, problem, point):
    shapes = problem.density.shapes
    pieces = np.split(point, np.cumsum([np.prod(shape, dtype=int) for shape in shapes])[:-1])
    return {v.name: piece.reshape(shape) for v, piece, shape in zip(built.value_vars, pieces, shapes, strict=True)}


@pytest.mark.parametrize("name", TWINS)
def test_both_sides_and_scipy_give_the_same_log_likelihood(name):
    model, problem, points, values = case(name)
    for i, compressed in enumerate(problem.density.terms(points)[:, 0]):
        draw = one_draw(values, i)
        total = model.total_log_likelihood(draw)
        assert compressed == pytest.approx(total, rel=1e-10)
        if model.dependent_groups is None:
            assert model.log_likelihood(draw, model.data) == pytest.approx(SCIPY[name](draw, *model.data), rel=1e-9)
        else:
            observations = (np.repeat(part, model.weights.astype(int), axis=0) for part in model.data)
            assert total == pytest.approx(SCIPY[name](draw, *observations), rel=1e-9)


@pytest.mark.parametrize("name", TWINS)
def test_the_sampled_density_is_the_pymc_models_own_on_the_full_rows(name):
    _, problem, points, _ = case(name)
    with without_c_compiler():
        built = textbook(problem)
        logp = built.compile_logp(mode=UNCOMPILED)
    for point, terms in zip(points, problem.density.terms(points), strict=True):
        assert terms.sum() == pytest.approx(logp(named_point(built, problem, point)), rel=1e-10)


@pytest.mark.parametrize("jacobian", [True, False])
@pytest.mark.parametrize("name", TWINS)
def test_the_gradient_matches_finite_differences(name, jacobian):
    _, problem, points, _ = case(name)
    density, steps = problem.density, 1e-4 * np.diag(problem.density.units)
    ahead, behind = (density.terms(points[0] + sign * steps, jacobian).sum(axis=1) for sign in (1, -1))
    gradient = density.gradients(points, jacobian)[1][0]
    assert gradient * density.units == pytest.approx((ahead - behind) / 2e-4, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("name", TWINS)
def test_pymc_can_sample_the_model_and_predict_from_it(name):
    """A few uncompiled steps from the posterior mode: compiling is what would take the time."""
    model, problem, _, _ = case(name)
    with (
        without_c_compiler(),
        pytensor.config.change_flags(mode="FAST_COMPILE"),
        problem.model.build(*problem.data) as built,
    ):
        step = pm.NUTS(max_treedepth=2, early_max_treedepth=2, step_scale=1e-3)
        start = named_point(built, problem, problem.modes[0].whitening.centre)
        options = {"progressbar": False, "random_seed": 1}
        trace = pm.sample(6, tune=0, chains=1, step=step, initvals=start, compute_convergence_checks=False, **options)
        predicted = pm.sample_posterior_predictive(trace, **options).posterior_predictive
    assert not trace.sample_stats["diverging"].any()
    for block in model.layout.blocks:
        assert np.ptp(trace.posterior[block].values, axis=1).max() > 0
    for rv in built.observed_RVs:
        assert predicted[rv.name].shape == (1, 6, *contents(built)[rv.name].shape)


@pytest.mark.parametrize("name", TWINS)
def test_the_flat_map_is_the_mle(name):
    flat, usual = (fitting.fit_both(*fitting.demo_model(name, priors=priors)).table for priors in ("flat", "default"))
    assert ((flat["map"] - flat["mle"]).abs() / usual["sd"] < 1e-4).all()


@pytest.mark.parametrize("name", [name for name in TWINS if name not in ("categorical", "trial")])
def test_default_priors_are_weak(name):
    table = fitting.fit_both(*fitting.demo_model(name)).table
    measured = table[~table.index.str.startswith("p[")]  # a pseudo-count is meant to move a rare level
    measured = measured[measured["mle"] != 0]  # every draw lies to one side of a boundary, whatever the prior
    assert ((measured["mean"] - measured["mle"]).abs() / measured["sd"] < 0.5).all()
