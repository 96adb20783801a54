"""Rows that give no posterior are told apart from mistakes."""

import numpy as np
import pytest

from ppl_models import bayes_classifier, exponential, gaussian_mixture, linear, logistic, mvnormal, naive_bayes, normal
from ppl_models.errors import NoPosterior
from ppl_models.inference import infer
from ppl_models.problem import Problem

x = np.random.default_rng(0).normal(size=12)
ONES = np.ones(12)
LABELS = np.arange(12) % 2
WITH_A_CONSTANT = np.column_stack([ONES, x])
COLLINEAR = np.column_stack([ONES, x, 0.3 * x + 0.7])


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (exponential, (0 * ONES,)),
        (normal, (ONES,)),
        (mvnormal, (WITH_A_CONSTANT,)),
        (linear, (WITH_A_CONSTANT, ONES)),
        (linear, (COLLINEAR, x**2)),
        (logistic, (COLLINEAR, LABELS)),
        (logistic, (np.column_stack([ONES, 0 * x]), LABELS)),
        (bayes_classifier, (WITH_A_CONSTANT, LABELS)),
        (naive_bayes, (WITH_A_CONSTANT, LABELS, (0, 0))),
        (gaussian_mixture, (WITH_A_CONSTANT, 2)),
    ],
)
def test_rows_with_nothing_to_scale_a_prior_to_have_no_posterior(model, data):
    with pytest.raises(NoPosterior, match="nothing to scale"):
        infer(Problem(model, data))


def test_rows_of_no_finite_density_have_no_posterior():
    with pytest.raises(NoPosterior, match="not finite"):
        infer(Problem(exponential, (-ONES,), frozen={"mean": 1.0}))


def test_arrays_that_do_not_match_are_a_mistake():
    with pytest.raises((ValueError, TypeError)) as raised:
        infer(Problem(linear, (WITH_A_CONSTANT, x[:5])))
    assert not isinstance(raised.value, NoPosterior)
