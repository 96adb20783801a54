import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from mle_reference import categorical

# Berkeley admissions (Bickel, Hammel and O'Connell 1975): admitted or rejected × male or female × department
BERKELEY = np.array(
    [
        [[512, 353, 120, 138, 53, 22], [89, 17, 202, 131, 94, 24]],
        [[313, 207, 205, 279, 138, 351], [19, 8, 391, 244, 299, 317]],
    ]
)


def test_counts_smoothing_and_support():
    x = [[0, 1], [0, 1], [1, 0]]
    counts = categorical.counts(x, levels=(2, 3))
    assert_array_equal(counts, [[0, 2, 0], [1, 0, 0]])
    assert_allclose(categorical.smoothed(counts, 1), (counts + 1) / 9)
    found = categorical.log_likelihood(categorical.fit(x), [[0, 1], [0, 0], [2, 0], [-1, 0], [0.5, 1]])
    assert_allclose(np.exp(found), [2 / 3, 0, 0, 0, 0])


def test_wilson_intervals_match_statsmodels():
    x = [0] * 7 + [2] * 13
    _, low, high, _ = categorical.intervals(categorical.fit(x), x)["p"]
    assert_allclose([low, high], proportion_confint(np.array([7, 0, 13]), 20, method="wilson"), atol=1e-15)
    assert low[1] == 0


def test_the_rules_of_probability():
    joint = BERKELEY / BERKELEY.sum()
    assert_allclose(categorical.marginal(joint, (2, 0)), joint.sum(axis=1).T)
    pair = categorical.marginal(joint, (0, 1))
    assert_allclose(categorical.conditional(pair, 1)[0], [1198 / 2691, 557 / 1835])
    reversed_ = categorical.bayes_rule(categorical.marginal(pair, 0), categorical.conditional(pair, 0))
    assert_allclose(reversed_, categorical.conditional(pair, 1))
    assert np.isnan(categorical.conditional([[1, 0], [1, 0]], 1)[:, 1]).all()


def test_g_test_matches_scipy_and_sums_over_strata():
    def oracle(table):
        return stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")

    expected = oracle(BERKELEY.sum(axis=2))
    assert_allclose(categorical.g_test(BERKELEY.sum(axis=2)), [expected.statistic, 1, expected.pvalue])
    assert_allclose(categorical.g_test(BERKELEY)[:2], [sum(oracle(table).statistic for table in BERKELEY.T), 6])


def test_absent_levels_add_no_degrees_of_freedom():
    assert_allclose(categorical.g_test(np.pad(BERKELEY, 1)), categorical.g_test(BERKELEY))
    assert categorical.g_test([[3, 4], [0, 0]]) == (0, 0, 1)


@pytest.mark.parametrize(("successes", "totals"), [([56, 48], [70, 80]), ([5, 0], [56, 29]), ([10, 0], [10, 20])])
def test_newcombe_interval_matches_statsmodels(successes, totals):
    expected = confint_proportions_2indep(successes[0], totals[0], successes[1], totals[1], method="newcomb")
    assert_allclose(categorical.difference_of_proportions(successes, totals)[1:], expected)


@pytest.mark.parametrize(("x", "levels"), [([0, -1], None), ([0.5, 1], None), ([0, 2], 2), ([0, 1], (2, 2))])
def test_bad_codes_are_refused(x, levels):
    with pytest.raises(ValueError, match="levels"):
        categorical.fit(x, levels=levels)
