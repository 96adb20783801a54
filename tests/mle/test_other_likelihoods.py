"""The optimisers and the profiles know nothing of the logistic loss: a Poisson regression goes through them."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln

from mle_reference.optimize import bfgs, newton
from mle_reference.optimize.likelihood import Quadratic, Standardised
from mle_reference.regression import glm, maximum, solvers
from mle_reference.uncertainty import profile_likelihood

pytestmark = pytest.mark.filterwarnings("error")


class Poisson:
    most_information = np.inf

    def __init__(self, eta, y):
        mean = np.exp(eta)
        self.log_likelihood = y * eta - mean - gammaln(y + 1)
        self.score = y - mean
        self.information = mean


class PoissonLikelihood:
    """The same model as a `Likelihood` of its own, as one with several linear predictors would be written."""

    def __init__(self, X, y):
        self.X, self.y = X, y

    def values_and_scores(self, thetas):
        mean = np.exp(thetas @ self.X.T)
        return stats.poisson.logpmf(self.y, mean).sum(axis=1), (self.y - mean) @ self.X

    def quadratic(self, theta):
        (value,), (score,) = self.values_and_scores(theta[None])
        return Quadratic.from_information(theta, value, score, self.X.T * np.exp(self.X @ theta) @ self.X)


def table(n=60, intercept=0.5):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(n), rng.normal(size=(n, 2))])
    return X, rng.poisson(np.exp(X @ [intercept, 0.4, -0.1])).astype(float), rng.integers(1, 4, n).astype(float)


def peer(X, y, w, offset=None):
    return sm.GLM(y, X, sm.families.Poisson(), freq_weights=w, offset=offset).fit(tol=1e-12, tol_criterion="params")


@pytest.mark.parametrize("solver", ["newton", "gd"])
@pytest.mark.parametrize(("n", "intercept"), [(60, 0.5), (60, 8), (20_000, -2)])
def test_a_family_is_fitted(solver, n, intercept):
    X, y, w = table(n, intercept)
    fit = solvers.solve(glm.prepare(Poisson, X, y, w), solvers.Settings(solver), is_separated=lambda: False)
    expected = peer(X, y, w)
    assert fit.converged
    assert_allclose((fit.params.beta - expected.params) / expected.bse, 0, atol=solvers.TOLERANCE[solver])
    assert_allclose(fit.covariance, expected.cov_params(), rtol=1e-5)
    assert_allclose(fit.log_likelihood, expected.llf)
    assert_allclose(fit.losses[0], -np.average(stats.poisson.logpmf(y, 1), weights=w))


@pytest.mark.parametrize("origin", [0, 1e4], ids=["as it is", "ill-conditioned"])
def test_a_family_is_profiled(origin):
    X, y, w = table()
    X[:, 2] += origin
    problem = glm.prepare(Poisson, X, y, w)
    top = maximum.find(problem.likelihood, maximum.start(problem.likelihood))
    surface = profile_likelihood.surface_at(problem.likelihood, top)
    interval = profile_likelihood.intervals(surface, problem.to_beta, 0.9)
    p_values = profile_likelihood.p_values(surface, problem.to_beta)

    X[:, 2] -= origin  # which changes only the intercept
    best = peer(X, y, w).llf
    for j in (1, 2):
        held_at = interval.low[j], interval.high[j], 0
        drops = [best - peer(np.delete(X, j, axis=1), y, w, offset=value * X[:, j]).llf for value in held_at]
        assert_allclose(stats.chi2.sf(2 * np.array(drops), 1), [0.1, 0.1, p_values[j]], rtol=1e-4)


def test_a_family_without_a_maximum_has_its_check_asked():
    X, y, w = table()
    X[:, 2] = y == 0
    asked = []

    def is_separated():
        asked.append(True)
        return True

    assert not solvers.solve(glm.prepare(Poisson, X, y, w), solvers.Settings(), is_separated).converged
    assert asked


def test_a_likelihood_written_directly_is_maximised_by_newton_and_bfgs():
    X, y, _ = table()
    likelihood = PoissonLikelihood(X, y)
    expected = peer(X, y, None).params
    start = likelihood.quadratic(np.zeros(3))
    top = next(point for point in newton.iterates(likelihood, start) if point.decrement < 1e-8)
    assert_allclose(top.theta, expected, atol=1e-8)
    standardised = Standardised(likelihood, start.theta, start.covariance_root)
    u, _ = bfgs.maximise(standardised, np.zeros(3), 1e-8)
    assert_allclose(standardised.theta(u), expected, atol=1e-8)
