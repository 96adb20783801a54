"""Every sampler against the PyMC model's own density.

Integrating by parts shows that draws of a density p satisfy E[∂ log p / ∂xⱼ] = 0 and E[xᵢ ∂ log p / ∂xⱼ] = −δᵢⱼ
(Stein's identities). Draws with the wrong centre, width or correlation break them.
"""

import numpy as np
import pytest

from ppl_models import (
    bayes_classifier,
    categorical,
    gaussian_mixture,
    linear,
    logistic,
    multilevel,
    mvnormal,
    naive_bayes,
    normal,
)
from ppl_models.engine import independence
from ppl_models.engine.graph import without_c_compiler
from ppl_models.engine.sampling import silent
from ppl_models.inference import Settings, infer
from ppl_models.preparation import triangular
from ppl_models.priors import Priors
from ppl_models.problem import Problem
from ppl_models.samplers import general, gibbs, linear_predictor

ERRORS = 5  # standard errors: each comparison fails by chance about once in a million
RNG = np.random.default_rng(0)
NUMBERS = RNG.normal(size=(24, 2)) @ [[1, 2], [0, 1]] + [3, -8]
LABELS = np.arange(24) % 2
CODES = RNG.integers(3, size=(24, 1))
X = np.column_stack([np.ones(24), NUMBERS])
Y = X @ [1, 0.5, 0] + RNG.normal(size=24)
MIXED = np.column_stack([CODES, NUMBERS[:, 0], RNG.integers(2, size=24)])
GROUP = np.repeat(np.arange(6), [1, 2, 3, 3, 5, 10])
GROUPED = (X, Y + 2 * np.sin(3 * GROUP), GROUP)
WITH_GAPS = np.where(np.arange(MIXED.size).reshape(MIXED.shape) % 5, MIXED, np.nan)

EXACT = {
    "normal": (normal, (Y[:6],), Priors()),
    "normal, in conflict": (normal, (Y + 9,), Priors(custom={"mu": "Normal(0, 1.4)", "sigma": "HalfCauchy(1)"})),
    "normal, bounded": (normal, (Y,), Priors(custom={"sigma": "Uniform(0.2, 0.9)"})),
    "linear": (linear, (X, Y), Priors()),
    "linear, flat": (linear, (X, Y), Priors("flat")),
    "linear, own": (linear, (X, Y), Priors("jeffreys", custom={("beta", 1): "Normal(2, 0.2)"})),
    "linear, own intercept": (linear, (X, Y), Priors(custom={("beta", 0): "Normal(5, 1)", ("beta", 2): "Flat"})),
    "multilevel": (multilevel, GROUPED, Priors()),
    "multilevel, jeffreys": (multilevel, GROUPED, Priors("jeffreys")),
    "multilevel, bounded": (multilevel, GROUPED, Priors(custom={"tau": "Uniform(0.5, 0.7)"})),
    "multilevel, in conflict": (multilevel, GROUPED, Priors(custom={("beta", 0): "Normal(12, 1)", "tau": "LogNormal"})),
    "multilevel, known noise": (
        multilevel,
        (*GROUPED, np.linspace(0.5, 2, 24)),
        Priors(custom={"tau": "HalfCauchy(1)"}),
    ),
    "mvnormal": (mvnormal, (NUMBERS[:7],), Priors()),
    "mvnormal, flat": (mvnormal, (NUMBERS,), Priors("flat")),
    "mvnormal, own": (
        mvnormal,
        (NUMBERS,),
        Priors(custom={("mu", 0): "Normal(1, 0.3)", "cov": "InverseWishart(9, 4)"}),
    ),
    "categorical": (categorical, (CODES[:9], (4,)), Priors(smoothing=1.5)),
    "bayes-classifier": (bayes_classifier, (NUMBERS, LABELS), Priors()),
    "bayes-classifier, jeffreys": (bayes_classifier, (NUMBERS, LABELS), Priors("jeffreys")),
    "bayes-classifier, diagonal": (bayes_classifier, (NUMBERS, LABELS, "diagonal"), Priors()),
    "bayes-classifier, diagonal, jeffreys": (bayes_classifier, (NUMBERS, LABELS, "diagonal"), Priors("jeffreys")),
    "naive-bayes, with gaps": (naive_bayes, (WITH_GAPS, LABELS, (3, 0, 2)), Priors(smoothing=2.0)),
    "naive-bayes": (naive_bayes, (MIXED, LABELS, (3, 0, 2)), Priors(smoothing=2.0)),
}


def points_and_terms(problem, sample, step):
    draws = {name: values.reshape(-1, *values.shape[2:])[::step] for name, values in sample.draws.items()}
    count = len(next(iter(draws.values())))
    points = np.array([problem.density.point_at({name: draws[name][i] for name in draws}) for i in range(count)])
    return points, problem.density.terms(points)


def assert_stein_identities(problem, points):
    with without_c_compiler():
        gradients = problem.density.gradients(points)[1]
    products = (points - points.mean(axis=0))[:, :, None] * gradients[:, None, :] + np.eye(points.shape[1])
    for values in (gradients, products):
        assert (np.abs(values.mean(axis=0)) < ERRORS * values.std(axis=0) / np.sqrt(len(points))).all()


@pytest.mark.parametrize("name", EXACT)
def test_exact_draws_follow_the_density_and_carry_its_terms(name):
    model, data, priors = EXACT[name]
    problem = Problem(model, data, priors=priors)
    sample = infer(problem, Settings(draws=500)).sample
    assert (sample.chains.sampler, sample.diagnostics.problems) == ("exact", [])
    points, terms = points_and_terms(problem, sample, 1)
    assert sample.chains.log_likelihood.ravel() == pytest.approx(terms[:, 0], rel=1e-8)
    assert np.ptp(sample.chains.log_prior.ravel() - terms[:, 1]) < 1e-6
    assert_stein_identities(problem, points)


@pytest.mark.parametrize("name", EXACT)
def test_the_exact_map_is_the_one_that_the_densitys_gradient_leads_to(name):
    model, data, priors = EXACT[name]
    problem = Problem(model, data, priors=priors)
    posterior = infer(problem)
    with without_c_compiler(), np.errstate(all="ignore"):
        expected = general.find_map(problem).values
    for parameter, draws in posterior.sample.draws.items():
        assert (np.abs(posterior.map[parameter] - expected[parameter]) <= 2e-3 * draws.std(axis=(0, 1)) + 1e-12).all()


@pytest.mark.parametrize("structure", ["tied", "diagonal"])
def test_gibbs_draws_of_restricted_covariances_follow_the_density(structure):
    problem = Problem(gaussian_mixture, (NUMBERS + 12 * LABELS[:, None], 2, structure))
    with without_c_compiler(), np.errstate(all="ignore"):
        chains = next(gibbs.attempts(problem, problem.search, Settings(), silent))
    assert_stein_identities(problem, points_and_terms(problem, chains, 4)[0])


def test_a_tiny_pseudo_count_does_not_underflow():
    sample = infer(Problem(categorical, (CODES, (5,)), priors=Priors(smoothing=0.001))).sample
    assert np.isfinite(sample.chains.log_prior).all()
    assert sample.draws["p"].sum(axis=-1) == pytest.approx(1)


@pytest.mark.parametrize("separated", [False, True])
def test_hamiltonian_draws_follow_the_density(monkeypatch, separated):
    monkeypatch.setattr(independence, "LEAST_EFFICIENCY", 1.0)
    y = (NUMBERS[:, 0] > 3).astype(int) if separated else LABELS
    problem = Problem(logistic, (X, y))
    sample = infer(problem).sample
    assert (sample.chains.sampler, sample.diagnostics.problems) == ("hamiltonian", [])
    assert_stein_identities(problem, points_and_terms(problem, sample, 5)[0])


def many_levels(rows, levels):
    rng = np.random.default_rng(1)
    indicators = np.eye(levels)[np.arange(rows) % levels, 1:]
    return np.column_stack([np.ones(rows), indicators, rng.normal(2000, 5, rows)]), rng


def test_the_rough_gradient_is_close_to_the_densitys_own():
    design, rng = many_levels(6000, 20)
    problem = Problem(logistic, (design, rng.integers(2, size=6000)))
    with without_c_compiler(), np.errstate(all="ignore"):
        whitening = problem.modes[0].whitening
        points = whitening.point(rng.normal(size=(3, 21)))
        rough = logistic.rough_gradient(problem, whitening.centre)(points)
    assert len(problem.rows["y"]) > linear_predictor.COSTLY
    assert np.abs(whitening.gradient(rough - problem.density.gradients(points)[1])).max() < 0.01


def test_a_sparse_design_has_the_same_triangular_factor_as_by_dense_qr():
    design, rng = many_levels(2000, 100)
    y, weights = design[:, -1] + rng.normal(size=2000), rng.integers(1, 4, 2000).astype(float)
    assert triangular._root_of_sparse_design([design, y], weights) is not None
    expected = np.linalg.qr(np.sqrt(weights)[:, None] * np.column_stack([design, y]), mode="r")
    found = triangular.triangular_root([design, y], weights)
    assert found == pytest.approx(expected * np.sign(np.diag(expected))[:, None], rel=1e-8, abs=1e-8)
