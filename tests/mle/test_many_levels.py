"""A category with many levels takes quicker routes, which must give what the plain ones give."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from mle_reference import logistic
from mle_reference.numerics import design
from mle_reference.regression import firth, firth_many_levels, logit_fit

LEVELS = 20


def rare_outcome(origin=0.0):
    """The reference level and one other have no events. `origin` moves the numeric column away from zero."""
    rng = np.random.default_rng(0)
    level, x = rng.integers(LEVELS, size=400), rng.normal(size=400)
    y = (rng.random(400) < 1 / (1 + np.exp(1 - x))) & ~np.isin(level, [0, 7])
    X = np.column_stack([np.ones(400), level[:, None] == np.arange(1, LEVELS), x + origin])
    return X, y, rng.integers(1, 4, 400), level


def test_the_penalised_likelihood_with_the_levels_eliminated():
    X, y, w, _ = rare_outcome()
    likelihood = logit_fit.prepare(X, y, w).likelihood
    levels = firth_many_levels.level_columns(likelihood.Z)
    assert levels.tolist() == list(range(1, LEVELS))
    thetas = np.random.default_rng(1).normal(size=(3, X.shape[1]))
    quick = firth_many_levels.ManyLevelsPenalised(likelihood, levels).values_and_scores(thetas)
    for found, plain in zip(quick, firth.Penalised(likelihood).values_and_scores(thetas), strict=True):
        assert_allclose(found, plain, rtol=1e-9)


@pytest.mark.parametrize("origin", [0.0, 1e9])
def test_separation_and_intervals_are_those_of_the_plain_route(monkeypatch, origin):
    X, y, w, level = rare_outcome(origin)
    assert firth_many_levels.level_columns(logit_fit.prepare(X, y, w).likelihood.Z) is not None

    def results():
        fit = logistic.fit(X, y, w)
        interval = logistic.intervals(fit, X, y, w)["beta"]
        return fit.separation.rows, np.array([interval.low, interval.high, logistic.p_values(fit, X, y, w)])

    separated, quick = results()
    for module in (design, firth_many_levels):
        monkeypatch.setattr(module, "MANY_INDICATORS", np.inf)
    assert_allclose(quick, results()[1], rtol=1e-4, atol=1e-5)
    assert separated.tolist() == np.isin(level, [0, 7]).tolist()
