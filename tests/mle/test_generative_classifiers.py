import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.datasets import load_iris
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from mle_reference import bayes_classifier, mvnormal, naive_bayes

X, Y = load_iris(return_X_y=True)
CODES = np.column_stack([X[:, 0] > 5.8, np.digitize(X[:, 2], [2, 5])])


def test_bayes_classifier_matches_scipy():
    params = bayes_classifier.fit(X, Y)
    normals = [stats.multivariate_normal(X[k == Y].mean(axis=0), np.cov(X[k == Y].T, bias=True)) for k in range(3)]
    joint = np.column_stack([one.pdf(X) / 3 for one in normals])
    assert_allclose(bayes_classifier.log_likelihood(params, X, Y), np.log(joint[np.arange(150), Y]))
    assert_allclose(bayes_classifier.class_probabilities(params, X), joint / joint.sum(axis=1, keepdims=True))
    found, alone = bayes_classifier.intervals(params, X, Y), mvnormal.intervals(mvnormal.fit(X[Y == 1]), X[Y == 1])
    assert_allclose(found["cov"].high[1], alone["cov"].high)


@pytest.mark.parametrize("rows", [1, 3])
def test_a_singular_class_leaves_the_others_alone(rows):
    x, y = X[: 100 + rows], Y[: 100 + rows]
    params = bayes_classifier.fit(x, y)
    assert [mvnormal.is_singular(cov) for cov in params.cov] == [False, False, True]
    assert (np.isnan(bayes_classifier.log_likelihood(params, x, y)) == (y == 2)).all()
    assert np.isfinite(bayes_classifier.intervals(params, x, y)["cov"].low[:2]).all()


def test_mixed_naive_bayes_is_the_product_of_scikit_learns_two():
    mixed = np.column_stack([X[:, 0], CODES[:, 0], X[:, 1], CODES[:, 1]])
    params = naive_bayes.fit(mixed, Y, levels=(0, 2, 0, 3), smoothing=1)
    numeric = GaussianNB(var_smoothing=0).fit(X[:, :2], Y).predict_joint_log_proba(X[:, :2])
    coded = CategoricalNB(alpha=1).fit(CODES, Y).predict_joint_log_proba(CODES)
    assert_allclose(naive_bayes.log_joint(params, mixed).T, numeric + coded + np.log(3))


def test_a_missing_feature_is_left_out():
    mixed = np.column_stack([CODES, X])
    params = naive_bayes.fit(mixed, Y, levels=(2, 3, 0, 0, 0, 0))
    fewer = naive_bayes.fit(mixed[:, 1:-1], Y, levels=(3, 0, 0, 0))
    mixed[:, [0, -1]] = np.nan
    expected = naive_bayes.class_probabilities(fewer, mixed[:, 1:-1])
    assert_allclose(naive_bayes.class_probabilities(params, mixed), expected)


def test_a_row_impossible_in_every_class_has_no_probabilities():
    params = naive_bayes.fit([[0, 0], [1, 1]], [0, 1], levels=(2, 2))
    assert_allclose(naive_bayes.class_probabilities(params, [[0, 0], [0, 1]]), [[1, 0], [np.nan, np.nan]])
    assert (naive_bayes.log_likelihood(params, [[0, 1], [0, 2], [0, 0]], [0, 0, 2]) == -np.inf).all()


def test_a_thousand_features_do_not_underflow():
    wide = np.random.default_rng(0).normal(size=(150, 1000))
    expected = GaussianNB(var_smoothing=0).fit(wide, Y).predict_proba(wide)
    assert_allclose(naive_bayes.class_probabilities(naive_bayes.fit(wide, Y), wide), expected)


def test_a_column_constant_in_a_class_has_sigma_zero():
    x = np.where(Y == 0, 3.3, X[:, 0])
    params = naive_bayes.fit(x, Y)
    assert params.sigma[0, 0] == 0
    assert (np.isnan(naive_bayes.log_likelihood(params, x, Y)) == (Y == 0)).all()


@pytest.mark.parametrize("model", [bayes_classifier, naive_bayes])
def test_given_class_probabilities_have_no_interval(model):
    params = model.fit(X, Y, class_prior=[0.5, 0.3, 0.2])
    assert_allclose(params.weight, [0.5, 0.3, 0.2])
    assert np.isnan(model.intervals(params, X, Y)["weight"].low).all()


@pytest.mark.parametrize("model", [bayes_classifier, naive_bayes])
@pytest.mark.parametrize(
    ("y", "message"), [(0 * Y, "one class"), (2 * Y, "class 1 has no rows"), (Y - 1, "whole"), (Y[1:], "each")]
)
def test_bad_labels_are_refused(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
