"""What all the models promise alike: the contract in `mle_reference`'s docstring."""

import tracemalloc
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mle_reference import (
    bayes_classifier,
    categorical,
    exponential,
    gaussian_mixture,
    latent_class,
    linear,
    logistic,
    mvnormal,
    naive_bayes,
    normal,
    poisson,
    softmax,
)
from mle_reference.numerics import level_tables
from mle_reference.numerics.flat import flatten, parameters, unflatten

WEIGHT, MU = np.array([0.4, 0.6]), np.array([[0.0, 1], [4, 3]])
COV = np.array([[[1, 0.5], [0.5, 2]], [[1, -0.3], [-0.3, 0.5]]])
P = np.array([[0.7, 0.2, 0.1, 0.8, 0.2, 0.3, 0.7, 0.9, 0.1], [0.1, 0.3, 0.6, 0.2, 0.8, 0.8, 0.2, 0.2, 0.8]])
LEVELS = (3, 0, 2, 2, 0, 2)
BETA = np.array([0.5, -1, 0.3])


class Case(NamedTuple):
    model: ModuleType
    truth: Any
    options: dict

    def draw(self, n, seed=0):
        rng = np.random.default_rng(seed)
        if self.model in (linear, logistic, poisson, softmax):
            X = np.column_stack([np.ones(n), rng.normal(size=(n, 2)) @ COV[0]])
            return X, self.model.simulate(self.truth, X, rng)
        data = self.model.simulate(self.truth, n, rng)
        return data if isinstance(data, tuple) else (data,)

    def params(self, data, weights=None):
        fit = self.model.fit(*data, weights=weights, **self.options)
        return getattr(fit, "params", fit)

    def intervals(self, data, weights=None, level=0.95):
        fit = self.model.fit(*data, weights=weights, **self.options)
        if self.model is linear:
            return linear.intervals(fit, level=level)
        estimate = fit if self.model in (logistic, poisson, softmax) else getattr(fit, "params", fit)
        return self.model.intervals(estimate, *data, weights=weights, level=level)

    def nearby(self, shift):
        """The truth, moved by a flat vector. Its tables are then rescaled to sum to 1, and its matrices symmetrised."""
        params = unflatten(flatten(self.truth) + shift, like=self.truth)
        if hasattr(params, "weight"):
            params = params._replace(weight=params.weight / params.weight.sum())
        if hasattr(params, "cov"):
            params = params._replace(cov=(params.cov + params.cov.mT) / 2)
        if hasattr(params, "levels"):
            params = params._replace(p=level_tables.proportions(params.p, [size for size in params.levels if size]))
        elif hasattr(params, "p"):
            params = params._replace(p=params.p / params.p.sum())
        return params

    def draws(self, count):
        """Parameters near the truth, as a list and stacked along an axis of draws."""
        shifts = np.random.default_rng(2).uniform(-0.05, 0.05, (count, len(flatten(self.truth))))
        each = [self.nearby(shift) for shift in shifts]
        stacked = {name: np.array([getattr(one, name) for one in each]) for name in parameters(self.truth)}
        return each, self.truth._replace(**stacked)


CASES = [
    Case(exponential, exponential.Params(2.5), {}),
    Case(normal, normal.Params(3, 2), {}),
    Case(mvnormal, mvnormal.Params(MU[0], COV[0]), {}),
    Case(linear, linear.Params(BETA, 2.0), {}),
    Case(logistic, logistic.Params(BETA), {}),
    Case(poisson, poisson.Params(BETA / 2), {}),
    Case(softmax, softmax.Params(np.array([BETA, -BETA / 2])), {}),
    Case(categorical, categorical.Params(np.array([[0.1, 0.2, 0.1], [0.3, 0.1, 0.2]])), {}),
    Case(bayes_classifier, bayes_classifier.Params(WEIGHT, MU, COV), {}),
    Case(naive_bayes, naive_bayes.Params(WEIGHT, P, MU, MU + 1, LEVELS), {"levels": LEVELS}),
    Case(gaussian_mixture, gaussian_mixture.Params(WEIGHT, MU, COV), {"components": 2}),
    Case(latent_class, latent_class.Params(WEIGHT, P, (3, 2, 2, 2)), {"components": 2}),
]
pytestmark = pytest.mark.filterwarnings("error")


def over(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.model.__name__.partition(".")[2])


@over(CASES)
def test_weights_give_what_expanded_rows_give(case):
    rng = np.random.default_rng(1)
    data = case.draw(200)
    weights = rng.integers(0, 4, 200)
    rows = rng.permutation(np.arange(200).repeat(weights))
    expanded = [part[rows].tolist() for part in data]
    params = case.params(data, weights)
    assert_allclose(flatten(params), flatten(case.params(expanded)), rtol=1e-11)
    covariance = case.model.covariance(params, *data, weights=weights)
    assert_allclose(covariance, case.model.covariance(params, *expanded), rtol=1e-9, atol=1e-15)
    expected = case.intervals(expanded)
    for name, interval in case.intervals(data, weights).items():
        assert_allclose(interval[:3], expected[name][:3], rtol=1e-9)


@over(CASES)
def test_a_large_sample_recovers_the_truth(case):
    data = case.draw(20_000)
    params, intervals = case.params(data), case.intervals(data)
    for name, truth in parameters(case.truth).items():
        value = getattr(params, name)
        se, low, high, _ = intervals[name]
        assert np.shape(se) == np.shape(low) == np.shape(high) == np.shape(value)
        assert np.all(abs(value - truth) < 4 * se)
        assert_allclose((high - low) / 2, 1.96 * se, rtol=0.01)


@over(CASES)
def test_draws_give_what_each_draw_gives(case):
    data = case.draw(3000)  # enough for several blocks of draws
    each, stacked = case.draws(50)
    expected = [case.model.log_likelihood(params, *data) for params in each]
    assert_allclose(case.model.log_likelihood(stacked, *data), expected, rtol=1e-11, atol=1e-13)
    if hasattr(case.truth, "weight"):
        expected = [case.model.log_joint(params, data[0]) for params in each]
        assert np.shape(expected) == (50, 2, 3000)
        assert_allclose(case.model.log_joint(stacked, data[0]), expected, rtol=1e-11, atol=1e-13)


@over([case for case in CASES if hasattr(case.truth, "levels")])
def test_draws_treat_missing_unknown_and_impossible_levels_as_one_draw_does(case):
    X = case.draw(40)[0].astype(float)
    X[::3, 1] = X[::4, 0] = np.nan
    X[1, 0] = 7
    each, stacked = case.draws(3)
    each[1].p[0, :3] = stacked.p[1, 0, :3] = [0.5, 0.5, 0]
    found = case.model.log_joint(stacked, X)
    assert_allclose(found, [case.model.log_joint(params, X) for params in each], rtol=1e-11)
    assert_array_equal(np.isinf(found[1, 0]), X[:, 0] >= 2)


@over(CASES)
def test_many_draws_need_little_memory_beyond_the_result(case):
    data = case.draw(1000)
    _, stacked = case.draws(4)
    many = stacked._replace(**{name: value.repeat(1000, axis=0) for name, value in parameters(stacked).items()})
    tracemalloc.start()
    terms = case.model.log_likelihood(many, *data)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert terms.shape == (4000, 1000)
    assert peak < 2 * terms.nbytes


@over(CASES)
def test_row_scores_match_finite_differences(case):
    data = case.draw(30)

    def terms(shift):
        return case.model.log_likelihood(case.nearby(shift), *data)

    slopes = [(terms(h) - terms(-h)) / 2e-6 for h in 1e-6 * np.eye(len(flatten(case.truth)))]
    assert_allclose(case.model.row_scores(case.truth, *data), np.transpose(slopes), rtol=1e-6, atol=1e-7)


@over(CASES)
def test_the_covariance_holds_the_squared_standard_errors(case):
    data = case.draw(300)
    weights = np.random.default_rng(1).integers(1, 4, 300)
    params, intervals = case.params(data, weights), case.intervals(data, weights)
    covariance = case.model.covariance(params, *data, weights=weights)
    se = np.concatenate([np.ravel(intervals[name].se) for name in parameters(params)])
    assert_allclose(np.sqrt(covariance.diagonal()), se, rtol=1e-7)
    assert_allclose(covariance, covariance.T, atol=1e-15)


@over(CASES)
def test_the_sandwich_of_the_scores_gives_back_the_covariance(case):
    """That holds in large samples from the model itself, and tests the entries off the diagonal too."""
    data = case.draw(20_000)
    params = case.params(data)
    covariance = case.model.covariance(params, *data)
    influence = case.model.row_scores(params, *data) @ covariance
    se = np.sqrt(covariance.diagonal())
    assert_allclose(influence.sum(axis=0) / se, 0, atol=1e-3)
    # Each entry is a mean of n products. The allowance is five of their standard errors, for a kurtosis of 15,
    # which is that of a squared normal.
    allowance = 5 * np.sqrt(15 / 20_000)
    assert_allclose((influence.T @ influence - covariance) / np.outer(se, se), 0, atol=allowance)


@over(CASES)
def test_bad_weights_and_levels_are_refused(case):
    data = case.draw(50)
    with pytest.raises(ValueError, match="weights"):
        case.params(data, -np.ones(50))
    with pytest.raises(ValueError, match="level"):
        case.intervals(data, level=95)
