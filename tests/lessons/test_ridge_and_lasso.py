import numpy as np
import pytest
from sklearn.linear_model import Lasso

SLOPES = ["beta[x1]", "beta[x2]", "beta[x3]", "beta[x4]"]


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_the_map_under_a_normal_prior_is_ridge(lesson):
    slopes = lesson.fit("ridge").table.loc[SLOPES]
    assert list(slopes["map"]) == pytest.approx(lesson.namespace["ridge"], abs=1e-4)
    assert np.linalg.norm(slopes["map"]) < np.linalg.norm(slopes["mle"])
    assert slopes.loc["beta[x3]", "map"] < -slopes.loc["beta[x3]", "mle"] < 0


def test_the_prior_narrows_intervals_that_all_held_zero(lesson):
    slopes = lesson.fit("ridge").table.loc[SLOPES]
    assert (slopes.ci_low * slopes.ci_high < 0).all()
    assert ((slopes.cri_high - slopes.cri_low) / (slopes.ci_high - slopes.ci_low)).between(0.25, 0.4).all()


def test_the_map_under_a_laplace_prior_is_the_lasso_and_only_the_map_is_zero(lesson):
    table, X, y = lesson.fit("lasso").table, lesson.namespace["X"], lesson.namespace["y"]
    penalty = 2 * table.loc["sigma", "map"] ** 2 / 0.35
    lasso = Lasso(alpha=penalty / (2 * len(y)), tol=1e-12, max_iter=100_000).fit(X, y)
    assert list(table.loc[SLOPES, "map"]) == pytest.approx(lasso.coef_, abs=1e-4)
    assert lasso.coef_[2] == 0
    assert table.loc["beta[x3]", "mean"] < -0.1
