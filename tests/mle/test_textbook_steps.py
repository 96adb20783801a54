"""The plain steps in the model files are right, and the fast paths take the same steps."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from statsmodels.discrete.discrete_model import Logit

from mle_reference import em, gaussian_mixture, latent_class, logistic
from mle_reference.mixtures.gaussian_steps import GaussianSteps, pack, unpack
from mle_reference.mixtures.latent_steps import LatentSteps
from mle_reference.numerics.flat import flatten

ZERO = logistic.Params(np.zeros(3))
NORMALS = gaussian_mixture.Params(np.array([0.3, 0.7]), np.array([[0.0, 1], [4, 3]]), np.array([np.eye(2)] * 2) + 0.5)
CLASSES = latent_class.Params(
    np.array([0.4, 0.6]),
    np.array([[0.7, 0.2, 0.1, 0.8, 0.2, 0.3, 0.7, 0.9, 0.1], [0.1, 0.3, 0.6, 0.2, 0.8, 0.8, 0.2, 0.2, 0.8]]),
    (3, 2, 2, 2),
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def regression(rng):
    X = np.column_stack([np.ones(80), rng.normal(size=(80, 2))])
    return X, logistic.simulate(logistic.Params(np.array([0.3, 1, -0.5])), X, rng)


@pytest.fixture
def counts(rng):
    return rng.integers(1, 4, 80).astype(float)


def whitened(X, w):
    """Uncorrelated columns of mean square 1, on which the solvers' coordinates are the coefficients themselves."""
    return X @ np.linalg.inv(np.linalg.cholesky(X.T @ (X * w[:, None]) / w.sum(), upper=True))


def test_the_equations_match_statsmodels(regression, counts):
    X, y = regression
    params = logistic.Params(np.array([0.2, -0.4, 0.9]))
    rows = np.arange(80).repeat(counts.astype(int))
    peer = Logit(y[rows], X[rows])
    assert_allclose(logistic.loss(params, X, y, counts), -peer.loglike(params.beta) / len(rows))
    assert_allclose(logistic.score(params, X, y, counts), peer.score(params.beta))
    assert_allclose(logistic.gradient(params, X, y, counts), -peer.score(params.beta) / len(rows))
    assert_allclose(logistic.information(params, X, counts), -peer.hessian(params.beta))


def test_a_row_on_the_decision_boundary_is_called_one():
    assert_array_equal(logistic.classify(logistic.Params(np.array([1.0, -1])), [[1, 0], [1, 1], [1, 2]]), [1, 1, 0])


def test_newton_takes_the_plain_steps(regression, counts):
    params = ZERO
    for epochs in (1, 2, 3):
        params = logistic.newton_step(params, *regression, counts)
        fit = logistic.fit(*regression, counts, epochs=epochs)
        assert_allclose(fit.params.beta, params.beta, rtol=1e-11)
        assert_allclose(fit.losses[-1], logistic.loss(params, *regression, counts), rtol=1e-11)


def test_one_step_of_gradient_descent_by_hand():
    """At β = 0 every p is ½, so ∇J = −Σ(y − ½)(1, x)/4 = −(1, 4)/4."""
    fit = logistic.fit([[1, 1], [1, 2], [1, 3], [1, 6]], [1, 0, 1, 1], solver="gd", learning_rate=0.5, epochs=1)
    assert fit.params.beta.tolist() == [0.125, 0.5]


def test_one_epoch_of_sgd_by_hand_although_the_rows_are_separated():
    """Seed 0 takes the first row first: β = ½(1, 2). The second then has p = σ(½ − 1), and y = 0."""
    X = [[1, 2], [1, -1]]
    fit = logistic.fit(X, [1, 0], solver="sgd", learning_rate=1, epochs=1, seed=0)
    p = 1 / (1 + np.exp(0.5))
    assert_allclose(fit.params.beta, [0.5 - p, 1 + p], rtol=1e-14)
    assert fit.status == "no-maximum"
    assert_allclose(logistic.predict(fit, X), logistic.probability(fit.params, X))


def test_gradient_descent_with_a_rate_takes_the_plain_steps(regression, counts):
    params = ZERO
    for _ in range(5):
        params = logistic.gradient_step(params, *regression, 0.07, counts)
    fit = logistic.fit(*regression, counts, "gd", learning_rate=0.07, epochs=5)
    assert_allclose(fit.params.beta, params.beta, rtol=1e-10)
    assert_allclose(fit.losses[-1], logistic.loss(params, *regression, counts), rtol=1e-10)


def test_sgd_with_a_rate_takes_the_plain_steps_and_a_count_is_that_many_rows(regression, counts):
    X, y = regression
    rows = np.repeat(np.arange(80), counts.astype(int))
    rng = np.random.default_rng(5)
    params = ZERO
    for _ in range(3):
        params = logistic.sgd_epoch(params, X[rows], y[rows], 0.01, rng)
    fit = logistic.fit(X, y, counts, "sgd", learning_rate=0.01, epochs=3, seed=5)
    assert_allclose(fit.params.beta, params.beta, rtol=1e-10)


def test_sgd_with_one_batch_of_all_the_rows_is_gradient_descent(regression):
    batched = logistic.fit(*regression, solver="sgd", learning_rate=0.07, epochs=4, batch_size=500)
    whole = logistic.fit(*regression, solver="gd", learning_rate=0.07, epochs=4)
    assert_allclose(batched.params.beta, whole.params.beta, rtol=1e-10)


def test_adaptive_sgd_averages_plain_steps_with_a_shrinking_rate(regression):
    X, y = regression
    Z = whitened(X, np.ones(80))
    params = ZERO
    squared_gradients = 0.0
    positions = []
    for i in np.random.default_rng(5).permutation(80):
        squared_gradients += np.square(logistic.row_scores(params, Z[[i]], y[[i]])).sum()
        params = logistic.sgd_step(params, Z[i], y[i], 1 / np.sqrt(squared_gradients))
        positions.append(params.beta)
    fit = logistic.fit(X, y, solver="sgd", epochs=1, seed=5)
    assert_allclose(X @ fit.params.beta, Z @ np.mean(positions, axis=0), rtol=1e-10)


def test_an_epoch_of_small_sgd_steps_is_one_step_of_gradient_descent(regression, rng):
    stochastic = logistic.sgd_epoch(ZERO, *regression, 1e-8, rng)
    assert_allclose(stochastic.beta, logistic.gradient_step(ZERO, *regression, 80 * 1e-8).beta, rtol=1e-4)


def test_the_plain_loop_reaches_the_maximum_or_finds_separation(regression):
    X, y = regression
    best = logistic.fit(X, y).params.beta
    assert_allclose(logistic.plain_fit(X, y, lambda params: logistic.newton_step(params, X, y)).beta, best, atol=1e-6)
    split = X[:, 1] > np.median(X[:, 1])
    with pytest.raises(ValueError, match="separated"):
        logistic.plain_fit(X, split, lambda params: logistic.newton_step(params, X, split))


def test_the_gaussian_m_step_is_the_weighted_fit(rng):
    X, r = rng.normal(size=(20, 2)), rng.dirichlet([1, 1, 1], 20)
    weight, mu, cov = gaussian_mixture.m_step(r, X)
    assert_allclose(weight, r.mean(axis=0))
    for k in range(3):
        assert_allclose(mu[k], np.average(X, axis=0, weights=r[:, k]))
        assert_allclose(cov[k], np.cov(X.T, aweights=r[:, k], ddof=0))


@pytest.mark.parametrize("sums", ["raw", "centred"])
def test_the_fast_gaussian_step_is_the_plain_one(sums, rng, counts):
    X = rng.normal(2, 2, (80, 2))
    model = GaussianSteps(X, counts, np.zeros(2))
    if sums == "centred":
        model.features = None
    (log_likelihood,), (state,) = em.step(model, pack(*NORMALS)[None])
    expected = gaussian_mixture.m_step(gaussian_mixture.e_step(NORMALS, X), X, counts)
    assert_allclose(log_likelihood, gaussian_mixture.log_likelihood(NORMALS, X) @ counts)
    assert_allclose(flatten(gaussian_mixture.Params(*unpack(state))), flatten(expected), rtol=1e-10)


def test_em_without_acceleration_repeats_the_plain_steps(rng, counts):
    X = rng.normal(2, 2, (80, 2))
    (run,) = em.run(GaussianSteps(X, counts, np.zeros(2)), pack(*NORMALS)[None], 3, accelerate=False)
    params = NORMALS
    for log_likelihood in run.history:
        assert_allclose(log_likelihood, gaussian_mixture.log_likelihood(params, X) @ counts)
        params = gaussian_mixture.m_step(gaussian_mixture.e_step(params, X), X, counts)
    assert len(run.history) == 4


@pytest.mark.parametrize("model", [gaussian_mixture, latent_class])
def test_each_start_is_shared_by_both_kinds_of_em_and_ends_in_the_users_units(model, rng):
    hidden = rng.random((60, 1)) < 0.5
    X = rng.normal(50 + 40 * hidden, 5) if model is gaussian_mixture else rng.binomial(1, 0.1 + 0.8 * hidden, (60, 4))
    plain, accelerated = (model.each_start(X, 2, starts=3, accelerate=choice) for choice in (False, True))
    for one, other in zip(plain, accelerated, strict=True):
        assert one.history[0] == other.history[0]
        assert_allclose(one.log_likelihood, model.log_likelihood(one.state, X).sum())


def test_the_fast_latent_class_step_is_the_plain_one(rng, counts):
    X = rng.integers(0, CLASSES.levels, (80, 4))
    model = LatentSteps(X, counts, CLASSES.levels)
    (log_likelihood,), (state,) = em.step(model, np.sqrt(np.column_stack([CLASSES.weight, CLASSES.p]))[None])
    expected = latent_class.m_step(latent_class.e_step(CLASSES, X), X, counts)
    assert_allclose(log_likelihood, latent_class.log_likelihood(CLASSES, X) @ counts)
    assert_allclose(model.probabilities(state), np.column_stack([expected.weight, expected.p]), rtol=1e-10)


@pytest.mark.parametrize(("model", "truth"), [(gaussian_mixture, NORMALS), (latent_class, CLASSES)])
def test_plain_em_reaches_the_maximum_of_an_easy_problem(model, truth, rng):
    X = model.simulate(truth, 500, rng)
    params = model.plain_em(X, 2, 300, rng)
    assert_allclose(model.log_likelihood(params, X).sum(), model.fit(X, 2).log_likelihood, rtol=1e-9)
