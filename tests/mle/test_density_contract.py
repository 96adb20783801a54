"""What every density, classifier and mixture promises alike."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mle_reference import (
    bayes_classifier,
    categorical,
    exponential,
    gaussian_mixture,
    latent_class,
    mvnormal,
    naive_bayes,
    normal,
)

WEIGHT, MU = np.array([0.4, 0.6]), np.array([[0.0, 1], [4, 3]])
COV = np.array([[[1, 0.5], [0.5, 2]], [[1, -0.3], [-0.3, 0.5]]])
P = np.array([[0.7, 0.2, 0.1, 0.8, 0.2, 0.3, 0.7, 0.9, 0.1], [0.1, 0.3, 0.6, 0.2, 0.8, 0.8, 0.2, 0.2, 0.8]])
LEVELS = (3, 0, 2, 2, 0, 2)
CASES = [
    (exponential, exponential.Params(2.5), {}),
    (normal, normal.Params(3, 2), {}),
    (mvnormal, mvnormal.Params(MU[0], COV[0]), {}),
    (categorical, categorical.Params(np.array([[0.1, 0.2, 0.1], [0.3, 0.1, 0.2]])), {}),
    (bayes_classifier, bayes_classifier.Params(WEIGHT, MU, COV), {}),
    (naive_bayes, naive_bayes.Params(WEIGHT, P, MU, MU + 1, LEVELS), {"levels": LEVELS}),
    (gaussian_mixture, gaussian_mixture.Params(WEIGHT, MU, COV), {"components": 2}),
    (latent_class, latent_class.Params(WEIGHT, P, (3, 2, 2, 2)), {"components": 2}),
]
pytestmark = [
    pytest.mark.parametrize(("model", "truth", "options"), CASES, ids=[case[0].__name__ for case in CASES]),
    pytest.mark.filterwarnings("error"),
]


def draw(model, truth, n):
    data = model.simulate(truth, n, np.random.default_rng(0))
    return data if isinstance(data, tuple) else (data,)


def estimate(model, data, options, weights=None):
    fit = model.fit(*data, weights=weights, **options)
    params = getattr(fit, "params", fit)
    return params, model.intervals(params, *data, weights=weights)


def test_weights_give_what_expanded_rows_give(model, truth, options):
    rng, data = np.random.default_rng(1), draw(model, truth, 200)
    weights = rng.integers(0, 4, 200)
    rows = rng.permutation(np.arange(200).repeat(weights))
    params, intervals = estimate(model, data, options, weights)
    expected, expected_intervals = estimate(model, [part[rows].tolist() for part in data], options)
    for found, wanted in zip(params, expected, strict=True):
        assert_allclose(found, wanted, rtol=1e-11)
    for name, interval in intervals.items():
        assert_allclose(interval[:3], expected_intervals[name][:3], rtol=1e-9)


def test_a_large_sample_recovers_the_truth(model, truth, options):
    params, intervals = estimate(model, draw(model, truth, 20_000), options)
    for name in set(truth._fields) - {"levels"}:
        value, (se, low, high, _) = getattr(params, name), intervals[name]
        assert np.shape(se) == np.shape(low) == np.shape(high) == np.shape(value)
        assert np.all(abs(value - getattr(truth, name)) < 4 * se)
        assert_allclose((high - low) / 2, 1.96 * se, rtol=0.01)


def test_bad_weights_and_levels_are_refused(model, truth, options):
    data = draw(model, truth, 50)
    with pytest.raises(ValueError, match="weights"):
        model.fit(*data, weights=-np.ones(50), **options)
    with pytest.raises(ValueError, match="level"):
        model.intervals(truth, *data, level=95)
