"""Scores and covariances where a parameter is fixed, on a boundary, or without an estimate."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mle_reference import bayes_classifier, categorical, latent_class, logistic, naive_bayes
from mle_reference.uncertainty import delta_method

pytestmark = pytest.mark.filterwarnings("error")

X = np.random.default_rng(0).normal(size=(30, 2))
Y = np.arange(30) % 2


def test_an_empty_cell_is_held_fixed():
    x = [0, 0, 2]
    params = categorical.fit(x)
    assert not categorical.covariance(params, x)[1].any()
    assert_allclose(categorical.row_scores(params, x), [[0.5, 0, -1], [0.5, 0, -1], [-1, 0, 2]])


@pytest.mark.parametrize("model", [bayes_classifier, naive_bayes])
def test_a_given_class_prior_has_no_variance(model):
    covariance = model.covariance(model.fit(X, Y, class_prior=[0.9, 0.1]), X, Y)
    assert not covariance[:2].any()
    assert (covariance.diagonal()[2:] > 0).all()


def test_naive_bayes_without_numbers_or_without_categories():
    codes = np.where(X > 0, 1, 0)
    for features, levels in [(codes, (2, 2)), (X, (0, 0))]:
        params = naive_bayes.fit(features, Y, levels=levels)
        assert naive_bayes.covariance(params, features, Y).shape == (10, 10)
        assert_allclose(naive_bayes.row_scores(params, features, Y).sum(axis=0), np.zeros(10), atol=1e-12)


def test_a_missing_feature_has_no_score():
    mixed = np.column_stack([X[:, 0] > 0, X[:, 1]])
    params = naive_bayes.fit(mixed, Y, levels=(2, 0))
    assert_allclose(naive_bayes.row_scores(params, [[np.nan, np.nan]], [0]), [[1, -1] + [0] * 8])


def test_separation_leaves_the_finite_coefficients_their_covariance():
    design = np.column_stack([np.ones(30), X[:, 0], np.isin(np.arange(30), [0, 2])])
    covariance = logistic.covariance(logistic.fit(design, Y).params, design, Y)
    assert_array_equal(np.isnan(covariance.diagonal()), [False, False, True])
    of_sum = np.sqrt(covariance[:2, :2].sum())
    assert_allclose(delta_method.standard_errors(np.array([[1, 1, 0], [0, 1, 1]]), covariance), [of_sum, np.nan])


def test_classes_that_are_not_identifiable_have_no_covariance():
    codes = np.where(X > 0, 1, 0)
    covariance = latent_class.covariance(latent_class.fit(codes, 2).params, codes)
    assert covariance.shape == (10, 10)
    assert np.isnan(covariance).all()
