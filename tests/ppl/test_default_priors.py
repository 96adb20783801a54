"""What the default priors say, on the problems that tempt a default to say too much."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import stats

from ppl_models import logistic, normal
from ppl_models.inference import Settings, infer
from ppl_models.parts import MvStudentT
from ppl_models.parts.rows import UNCOMPILED
from ppl_models.problem import Problem


def interval(problem, name, index=()):
    sample = infer(problem).sample
    assert sample.diagnostics.problems == []
    return np.quantile(sample.draws[name][..., *index], [0.025, 0.975])


def test_the_spherical_student_t_is_pymcs_mvstudentt():
    with pm.Model():
        z = MvStudentT(3.0, pt.as_tensor(np.eye(4))).spherical("z")
    point = np.array([0.3, -2, 5, 1])
    ordinary = pm.logp(pm.MvStudentT.dist(3, mu=np.zeros(4), scale=np.eye(4)), point)
    assert pm.logp(z, point).eval(mode=UNCOMPILED) == pytest.approx(ordinary.eval(mode=UNCOMPILED))
    draws = pm.draw(z, 2000, random_seed=0, mode=UNCOMPILED)
    assert stats.kstest((draws**2).mean(axis=1), stats.f(4, 3).cdf).pvalue > 1e-4


def test_no_events_among_twenty_at_a_rate_of_one_percent_is_no_evidence_of_protection():
    X = np.array([[1.0, 0], [1, 0], [1, 1]])
    low, high = interval(Problem(logistic, (X, np.array([0, 1, 0])), np.array([1980.0, 20, 20])), "beta", (1,))
    assert -15 < low < 0 < high < 4


def test_a_level_of_one_row_gets_a_plausible_interval():
    X = np.column_stack([np.ones(5), np.eye(3)[[0, 0, 1, 1, 2], 1:]])
    problem = Problem(logistic, (X, np.array([0, 1, 0, 1, 0])), np.array([64.0, 36, 35, 12, 1]))
    low, high = interval(problem, "beta", (2,))
    assert -8 < low < -1
    assert 1 < high < 4


def test_the_logistic_prior_follows_the_units_of_two_valued_columns_and_of_numbers():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.ones(60), np.eye(3)[np.arange(60) % 3, 1:], rng.integers(2, size=60), rng.normal(size=60)])
    y = rng.integers(2, size=60)
    units, origins = np.array([1, 5, 5, 0.01, 1e4]), np.array([0, 2, 2, 7, -3e4])
    first, second = (infer(Problem(logistic, (design, y))).map["beta"] for design in (X, X * units + origins))
    assert (second * units)[1:] == pytest.approx(first[1:], abs=1e-6)


def test_the_intervals_of_five_normal_rows_cover():
    """The default posterior follows the sample's location and scale, so one sample gives the exact coverage."""
    x = np.arange(5.0)
    draws = infer(Problem(normal, (x,)), Settings(draws=10_000)).sample.draws
    pivots = {"mu": (draws["mu"] - x.mean()) / stats.sem(x), "sigma": 5 * x.var() / draws["sigma"] ** 2}
    for name, exact in (("mu", stats.t(4)), ("sigma", stats.chi2(4))):
        assert 0.935 < np.ptp(exact.cdf(np.quantile(pivots[name], [0.025, 0.975]))) < 0.97
