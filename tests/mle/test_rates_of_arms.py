"""Tests and intervals for the rates of several arms, on arrays."""

import numpy as np
import pytest
from scipy import optimize, stats
from statsmodels.stats.multitest import multipletests

from mle_reference import arms, binomial_arms
from mle_reference.hypotheses.binomial_tests import Binomial, TwoSamples
from mle_reference.hypotheses.rates import Combination, Ratio, holm
from mle_reference.numerics.errors import NoEstimate
from mle_reference.uncertainty.proportions import wilson


def pair(k1, n1, k2, n2):
    return Binomial(k1, n1), Binomial(k2, n2)


@pytest.mark.parametrize("counts", [(6, 35, 0, 40), (1, 10, 0, 1000), (0, 5, 0, 9), (7, 7, 3, 8), (3, 10**6, 0, 10**6)])
def test_small_counts_get_fishers_test(counts):
    k1, n1, k2, n2 = counts
    table, pivot = [[k1, n1 - k1], [k2, n2 - k2]], TwoSamples(*pair(*counts))
    expected = [stats.fisher_exact(table, side).pvalue for side in ("less", "greater", "two-sided")]
    assert [*pivot.tails(0), pivot.p_value(0)] == pytest.approx(expected, rel=1e-6)
    assert Ratio(*pair(*counts)).p_value(1) == pivot.p_value(0)


def test_many_samples_each_get_their_own_test():
    samples = [(6, 35, 0, 40), (14, 63, 30, 65)]
    together = TwoSamples(*pair(*np.array(samples).T)).p_value(0)
    assert together == pytest.approx([0.008061003315, 0.004372530355])  # R's fisher.test, and prop.test uncorrected


@pytest.mark.parametrize(
    ("counts", "ends"),
    [
        ((14, 63, 30, 65), (0.2806125828, 0.8034541007)),  # Koopman's chi-square, by R's optimize and uniroot
        ((8279, 45489, 8502, 44700), (0.9311091358, 0.9833653214)),
        ((6, 35, 0, 40), (1.894201973, np.inf)),
        ((0, 40, 6, 35), (0, 1 / 1.894201973)),
        ((0, 5, 0, 9), (0, np.inf)),
    ],
)
def test_the_ratio_has_koopmans_interval(counts, ends):
    assert Ratio(*pair(*counts)).interval(0.95) == pytest.approx(ends, rel=1e-6)


@pytest.mark.parametrize("k", [0, 3, 12])
def test_a_combination_of_one_proportion_has_wilsons_interval(k):
    _, low, high, _ = wilson(np.array(k / 12), 12, 0.9)
    assert Combination(np.array([k]), np.array([12]), np.ones(1)).interval(0.9) == pytest.approx((low, high), abs=1e-12)


def test_a_combination_is_tested_at_the_likeliest_proportions_under_the_hypothesis():
    k, n, factors = np.array([0, 9, 4, 20]), np.array([15, 30, 25, 20]), np.array([0.4, 0.6, -0.4, -0.6])
    pivot = Combination(k, n, factors)
    p = optimize.minimize(
        lambda p: -stats.binom.logpmf(k, n, p).sum(),
        np.full(4, 0.5),
        bounds=[(1e-9, 1 - 1e-9)] * 4,
        constraints={"type": "eq", "fun": lambda p: factors @ p + 0.2},
        tol=1e-12,
    ).x
    z = (pivot.estimate + 0.2) / np.sqrt(factors**2 @ (p * (1 - p) / n))
    assert pivot.tails(-0.2)[0] == pytest.approx(stats.norm.cdf(z), rel=1e-3)
    assert [pivot.p_value(end) for end in pivot.interval(0.95)] == pytest.approx([0.05, 0.05])


def test_holm_matches_statsmodels():
    p_values = np.array([0.04, 0.001, 0.7, 0.03, 0.6])
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])


def test_totals_give_what_their_trials_give_one_by_one():
    totals = np.array([0, 1, 0]), np.array([2, 5, 1]), np.array([6, 9, 4])
    rows, weights = (np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1])), np.array([7, 3, 4, 5])
    params = binomial_arms.fit(*totals)
    assert params.p == pytest.approx(arms.fit(*rows, weights).p)
    assert params.p[:, 1] == pytest.approx([0.3, 5 / 9])
    covariance = binomial_arms.covariance(params, *totals)
    assert covariance == pytest.approx(arms.covariance(params, *rows, weights))
    assert np.sqrt(covariance.diagonal()) == pytest.approx(binomial_arms.intervals(params, *totals)["p"].se.ravel())
    elsewhere = arms.Params(np.array([[0.5, 0.5], [0.2, 0.8]]))
    score = binomial_arms.row_scores(elsewhere, *totals).sum(axis=0)
    assert score == pytest.approx(weights @ arms.row_scores(elsewhere, *rows))
    assert score == pytest.approx([7 / 0.5 - 10, 3 / 0.5 - 10, 4 / 0.2 - 9, 5 / 0.8 - 9])


def test_simulated_outcomes_follow_their_arm():
    p, arm = np.array([[0.2, 0.0, 0.8], [0.5, 0.3, 0.2]]), np.arange(40_000) % 2
    assert arms.fit(arm, arms.simulate(arms.Params(p), arm, np.random.default_rng(0))).p == pytest.approx(p, abs=0.015)


def test_an_arm_with_no_rows_has_no_estimate():
    with pytest.raises(NoEstimate, match="no rows"):
        arms.fit([0, 0], [0, 1], levels=(2, 2))
