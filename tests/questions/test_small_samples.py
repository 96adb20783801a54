"""Functions of the parameters get the exact answer where there is one, however the question is written."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reports import compare

PAIRS = pd.DataFrame({"a": [11.2, 9.7, 12.5, 10.9, 8.1], "b": [12.0, 11.1, 12.9, 12.2, 11.6]})
CLASSES = pd.DataFrame({"y": list("aaaaabbb"), "x": [5.1, 4.9, 5.6, 5.1, 4.5, 5.4, 6.3, 7.9]})


def by_class():
    return compare("naive-bayes", CLASSES, target="y"), CLASSES.x[:5], CLASSES.x[5:]


def test_a_ratio_of_means_has_the_t_test_of_their_difference():
    paired = compare("mvnormal", PAIRS).ask("mu[a] / mu[b] = 1", "mu[a] = mu[b]")
    assert paired.p_value.tolist() == pytest.approx([stats.ttest_rel(PAIRS.a, PAIRS.b).pvalue] * 2)
    assert paired.log_bayes_factor[0] == pytest.approx(paired.log_bayes_factor[1])
    assert stats.ttest_1samp(PAIRS.a - paired.ci_high[0] * PAIRS.b, 0).pvalue == pytest.approx(0.05)
    fit, first, second = by_class()
    welch = stats.ttest_ind(first, second, equal_var=False)
    assert fit.ask("mu[a, x] / mu[b, x] = 1").p_value[0] == pytest.approx(welch.pvalue)


def test_two_classes_spreads_have_the_f_test():
    fit, first, second = by_class()
    F, law = first.var() / second.var(), stats.f(4, 2)
    ratio, equal, less = fit.ask(
        "sigma[a, x] / sigma[b, x] = 1", "sigma[a, x] = sigma[b, x]", "sigma[a, x] < sigma[b, x]"
    ).itertuples()
    assert [ratio.p_value, equal.p_value, less.p_value] == pytest.approx(law.cdf(F) * np.array([2, 2, 1]))
    assert [ratio.ci_low, ratio.ci_high] == pytest.approx(np.sqrt(F / law.ppf([0.975, 0.025])))


@pytest.mark.parametrize(("above", "below"), ["ab", "ba"])
def test_paired_variances_are_equal_just_where_the_sum_and_the_difference_are_uncorrelated(above, below):
    def p_value(ratio):
        scaled = PAIRS[below] * np.sqrt(ratio)
        return stats.pearsonr(PAIRS[above] + scaled, PAIRS[above] - scaled).pvalue

    (answer,) = compare("mvnormal", PAIRS).ask(f"cov[{above}, {above}] / cov[{below}, {below}] = 1").itertuples()
    assert [p_value(1), p_value(answer.ci_low), p_value(answer.ci_high)] == pytest.approx([answer.p_value, 0.05, 0.05])


def test_an_absolute_value_is_tested_as_a_range_and_is_never_negative():
    fit = compare("normal", PAIRS - 10, columns="a")
    folded, in_range, square = fit.ask("abs(mu) < 2.5", "-2.5 < mu < 2.5", "mu^2").itertuples()
    assert folded.p_value == pytest.approx(in_range.p_value)
    assert [square.ci_low, square.ci_high] == pytest.approx([0, in_range.ci_high**2])


def test_the_delta_method_uses_t_on_a_small_normal_sample_and_says_that_it_is_rough():
    (answer,) = compare("normal", PAIRS, columns="a").ask("mu + 2 * sigma").itertuples()
    assert answer.ci_high - answer.mle == pytest.approx(stats.t(4).ppf(0.975) * answer.se)
    assert "With only 5 rows" in answer.notes


TABLE = pd.DataFrame({"arm": list("aabb"), "y": ["no", "yes"] * 2, "count": [10, 0, 2, 8]})


def test_a_ratio_of_two_cells_has_the_exact_binomial_test():
    (answer,) = compare("categorical", TABLE, counts="count").ask("p[a, yes] / p[b, yes] = 1").itertuples()
    exact = stats.binomtest(0, 8)
    high = exact.proportion_ci().high
    assert [answer.p_value, answer.ci_low, answer.ci_high] == pytest.approx([exact.pvalue, 0, high / (1 - high)])


@pytest.mark.parametrize("options", [{}, {"target": "y"}])
@pytest.mark.parametrize(
    "odds_ratio", ["p[a, yes] * p[b, no] / (p[a, no] * p[b, yes])", "(p[a, yes] / p[a, no]) / (p[b, yes] / p[b, no])"]
)
def test_an_odds_ratio_with_an_empty_cell_has_fishers_test(odds_ratio, options):
    (answer,) = compare("categorical", TABLE, counts="count", **options).ask(f"{odds_ratio} = 1").itertuples()
    assert answer.p_value == pytest.approx(stats.fisher_exact([[0, 10], [8, 2]]).pvalue)
    assert answer.ci_low == 0
    assert stats.nchypergeom_fisher(20, 10, 8, answer.ci_high).pmf(0) == pytest.approx(0.025)
