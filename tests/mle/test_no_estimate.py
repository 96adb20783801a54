"""Studies count `NoEstimate` as a statistical result, so it must mean that and nothing else."""

import numpy as np
import pytest

from mle_reference import (
    bayes_classifier,
    categorical,
    exponential,
    gaussian_mixture,
    latent_class,
    linear,
    logistic,
    naive_bayes,
    normal,
)
from mle_reference.numerics.errors import NoEstimate

X = np.vander([1.0, 2, 4, 8], 2)
WITHOUT_AN_ESTIMATE = {
    "all waits zero": lambda: exponential.fit([0, 0]),
    "constant": lambda: normal.fit([3, 3]),
    "too few rows": lambda: linear.fit(X[:2], [1, 2]),
    "collinear": lambda: linear.fit(X[:, [0, 0]], [1, 2, 4, 3]),
    "one outcome": lambda: logistic.fit(X, [1, 1, 1, 1]),
    "one outcome, Firth": lambda: logistic.firth(X, [0, 0, 0, 0]),
    "one class": lambda: bayes_classifier.fit(X, [0, 0, 0, 0]),
    "a middle class is empty": lambda: naive_bayes.fit(X, [0, 0, 2, 2]),
    "the last class is empty": lambda: bayes_classifier.fit(X, [0, 0, 1, 1], classes=3),
    "the prior's last class is empty": lambda: naive_bayes.fit(X, [0, 0, 1, 1], class_prior=[1, 1, 1]),
    "more classes than rows": lambda: naive_bayes.fit(X, [0, 0, 1, 7]),
    "an empty group": lambda: categorical.difference_of_proportions([1, 0], [3, 0]),
    "too few for the components": lambda: gaussian_mixture.fit(X[:, 0], 3),
    "a constant column": lambda: gaussian_mixture.fit(X, 1),
    "plain EM collapses": lambda: gaussian_mixture.plain_em([0, 0, 0, 9, 10], 2, 100, np.random.default_rng(0)),
    "too few for the classes": lambda: latent_class.fit([[0, 1]], 2),
}
MISTAKES = {
    "a negative wait": lambda: exponential.fit([1, -1]),
    "NaN": lambda: normal.fit([1, np.nan]),
    "shapes": lambda: linear.fit(X, [1, 2]),
    "an outcome of 2": lambda: logistic.fit(X, [0, 1, 2, 1]),
    "an unknown solver": lambda: logistic.fit(X, [0, 1, 0, 1], solver="adam"),
    "a label past the classes": lambda: naive_bayes.fit(X, [0, 1, 2, 2], classes=2),
    "no components": lambda: gaussian_mixture.fit(X, 0),
}


@pytest.mark.parametrize("case", WITHOUT_AN_ESTIMATE)
def test_valid_rows_without_an_estimate(case):
    with pytest.raises(NoEstimate):
        WITHOUT_AN_ESTIMATE[case]()


@pytest.mark.parametrize("case", MISTAKES)
def test_a_mistake_is_not_a_missing_estimate(case):
    with pytest.raises(ValueError, check=lambda error: not isinstance(error, NoEstimate)):
        MISTAKES[case]()
