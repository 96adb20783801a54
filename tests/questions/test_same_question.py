"""An answer does not depend on how the question, or the formula, was written."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

from reports import InputError, compare

TESTS = ["p_value", "probability", "log_bayes_factor"]
INTERVAL = ["ci_low", "ci_high"]


@pytest.fixture(scope="module")
def trial():
    totals = pd.DataFrame({"arm": ["a", "b"], "y": [12, 25], "n": [80, 85]})
    return compare("categorical", totals, target="y", trials="n")


def numbers(run, question, fields):
    return run.ask(question.replace("A", "p[a, yes]").replace("B", "p[b, yes]"))[fields].to_numpy(float)[0]


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("(B - A) / A = 0", "B / A - 1 = 0"),
        ("100 * (A - B) / A < -10", "100 * (1 - B / A) < -10"),
        ("100 * B - A * 100 = 0", "100 * (B - A) = 0"),
        ("log(B) = log(A)", "log(B / A) = 0"),
        ("B / (2 * A) > 0.6", "B / A / 2 > 0.6"),
    ],
)
def test_a_rearranged_function_has_the_same_interval_and_tests(trial, typed, plain):
    fields = [*INTERVAL, *TESTS]
    assert numbers(trial, typed, fields) == pytest.approx(numbers(trial, plain, fields), nan_ok=True)


def test_the_number_needed_to_treat_inverts_newcombes_interval(trial):
    low, high = confint_proportions_2indep(25, 85, 12, 80, method="newcomb")
    assert numbers(trial, "1 / (B - A)", INTERVAL) == pytest.approx([1 / high, 1 / low])
    assert numbers(trial, "1 / (A - B)", INTERVAL) == pytest.approx([-1 / low, -1 / high])
    for typed, plain in [("1 / (B - A) < 20", "B - A > 0.05"), ("1 / (A - B) > -20", "A - B < -0.05")]:
        assert numbers(trial, typed, ["p_value"]) == pytest.approx(numbers(trial, plain, ["p_value"]))
    unbounded = trial.ask("1 / (p[b, yes] - p[a, yes] - 0.1)").iloc[0]
    assert np.isnan(unbounded.ci_low)
    assert "may be zero" in unbounded.notes


def test_a_restated_hypothesis_has_the_same_tests(trial, chicks):
    assert numbers(trial, "logit(B) = logit(A)", TESTS) == pytest.approx(numbers(trial, "B = A", TESTS), nan_ok=True)
    run = compare("normal", chicks[:6], columns=["weight"])
    p_value = stats.ttest_1samp(chicks.weight[:6], 140).pvalue
    answers = run.ask("mu = 140", "(mu - 140) / sigma = 0", "(mu - 140)^2 = 0", "-(mu - 140) / sigma < 0")
    assert answers.p_value.tolist() == pytest.approx([p_value, p_value, p_value, p_value / 2])
    assert answers.log_bayes_factor[1:3].tolist() == pytest.approx([answers.log_bayes_factor[0]] * 2)


def test_a_two_level_bayes_factor_does_not_depend_on_the_coding(chicks):
    run = compare("linear", chicks[:22], formula="weight ~ C(feed, Sum)")
    of_term, of_coefficient = run.ask("terms", f"{run.table.index[1]} = 0").log_bayes_factor
    assert of_coefficient == pytest.approx(of_term)


def test_a_separated_slope_has_its_coefficients_test():
    rows = pd.DataFrame({"x": [*range(10), *range(20, 30)], "y": [0] * 10 + [1] * 10})
    slope, coefficient = compare("logistic", rows, formula="y ~ x", only="mle").ask("effect(x)", "beta[x] = 0").iloc
    assert slope.p_value == pytest.approx(coefficient.p_value)
    assert 0 <= slope.ci_low < slope.firth < slope.ci_high


def test_a_conflict_over_a_column_of_arms_is_explained():
    totals = pd.DataFrame({"arm": ["a", "b"], "y": [5000, 5230], "n": [100_000, 100_000]})
    run = compare("categorical", totals, target="y", trials="n", ask=["terms"])
    (conflict,) = [finding["message"] for finding in run.findings if finding["code"] == "tests-conflict"]
    assert "“arm has no effect”" in conflict


def test_a_bootstrap_that_is_too_sure_is_noted():
    rows = pd.DataFrame({"g": np.repeat(list("abcd"), 6), "x": np.tile(np.arange(6), 4)})
    rows["y"] = rows.x * np.repeat([0, 1, 3, 4], 6) + np.random.default_rng(0).normal(size=24)
    answer = compare("linear", rows, formula="y ~ x", cluster="g").ask("effect(x)").iloc[0]
    assert answer.cri_high - answer.cri_low < 0.75 * (answer.ci_high - answer.ci_low)
    assert "quote the confidence interval" in answer.notes


@pytest.mark.parametrize(
    "question", ["1 / (A - A)", "abs(A - A) = 0", "exp(A) / exp(A) = 2", "A / A", "log(A) = log(A)"]
)
def test_parameters_that_cancel_are_refused(trial, question):
    with pytest.raises(InputError, match="does not depend on any parameter"):
        numbers(trial, question, TESTS)


def test_a_category_under_a_prior_of_ones_own_can_be_saved(chicks):
    run = compare("linear", chicks[:36], formula="weight ~ feed", prior={"beta": "Normal(0, 50)"}, ask=["terms"])
    (answer,) = json.loads(json.dumps(run.result))["answers"]
    assert 0 < answer["mcse_log_bayes_factor"] < answer["log_bayes_factor"]
