"""Answers that rest on a few events, rows or clusters must not find effects that are not there."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from reports import compare


def two_arms(events, trials, **options):
    table = pd.DataFrame({"arm": ["a", "b"], "events": events, "trials": trials})
    return compare("logistic", table, formula="events ~ arm", trials="trials", only="mle", **options)


def test_a_risk_difference_holds_its_level_with_a_small_arm():
    """The delta method's test rejects 16% of the time here."""
    p_values = [two_arms([k, 60], [10, 200]).ask("effect(arm)").p_value[0] for k in range(11)]
    assert stats.binom.pmf(range(11), 10, 0.3) @ (np.array(p_values) < 0.05) < 0.05


@pytest.mark.parametrize(
    ("events", "trials"),
    [([1, 9], [10, 10]), ([1, 80], [10, 200]), ([80, 1], [200, 10]), ([1, 60], [40, 600]), ([0, 4], [4, 4])],
)
def test_a_risk_difference_is_in_range_and_agrees_with_the_coefficient(events, trials):
    effect, coefficient = two_arms(events, trials).ask("effect(arm)", "beta[arm[T.b]] = 0").itertuples()
    assert effect.p_value == pytest.approx(coefficient.p_value, rel=1e-4)
    assert -1 < effect.ci_low < effect.ci_high < 1
    assert (effect.ci_low * effect.ci_high > 0) == (effect.p_value < 0.05)


def test_in_a_large_sample_a_risk_difference_has_the_delta_methods_interval():
    (effect,) = two_arms([30_000, 33_000], [100_000, 100_000]).ask("effect(arm)").itertuples()
    half_width = 1.959964 * np.sqrt((0.3 * 0.7 + 0.33 * 0.67) / 100_000)
    assert [effect.ci_low, effect.ci_high] == pytest.approx([0.03 - half_width, 0.03 + half_width], abs=1e-5)


def test_with_an_interaction_the_test_is_that_of_the_two_means_log_odds():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"arm": np.repeat(["a", "b"], [20, 200]), "sex": np.tile(["f", "m"], 110)})
    rows["y"] = np.r_[1, 1, np.zeros(18), rng.random(200) < 0.35].astype(int)
    fit = compare("logistic", rows, formula="y ~ arm * sex", only="mle")
    means, (effect,) = fit.ask("means(arm)"), fit.ask("effect(arm)").itertuples()
    z = np.diff(special.logit(means.mle))[0] / np.hypot(*means.se / (means.mle * (1 - means.mle)))
    assert effect.p_value == pytest.approx(2 * special.ndtr(-abs(z)))
    assert (effect.ci_low > 0) == (effect.p_value < 0.05)


def test_under_separation_a_slopes_interval_agrees_with_its_test():
    rng = np.random.default_rng(3)
    n = 50_000
    x, skewed = rng.normal(size=n), rng.lognormal(0, 2, n)
    group = np.where(np.arange(n) < 40, "rare", rng.choice(["a", "b"], n))
    y = rng.binomial(1, special.expit(x - 6)) * (group != "rare")
    rows = pd.DataFrame({"x": x, "skewed": skewed, "group": group, "y": y})
    (slope,) = (
        compare("logistic", rows, formula="y ~ x + skewed + group", only="mle").ask("effect(skewed)").itertuples()
    )
    assert slope.p_value > 0.05
    assert slope.ci_low < 0 < slope.ci_high


def test_three_tied_ratings_are_no_discovery():
    ratings = np.r_[np.repeat([1, 2, 3, 4, 5], [10, 10, 20, 60, 100]), 5, 5, 5]  # one chance in eight
    rows = pd.DataFrame({"group": ["a"] * 200 + ["b"] * 3, "rating": ratings}).sample(frac=1, random_state=0)
    fit = compare("linear", rows, formula="rating ~ group")
    assert fit.advice["quote"] == "robust"
    assert fit.table.robust_low["beta[group[T.b]]"] < 0
    assert (fit.ask("effect(group)", "terms").p_value > 0.05).all()
    last_look, answer = fit.as_rows_arrive("effect(group)").iloc[-1], fit.ask("effect(group)").iloc[0]
    assert [last_look.ci_low, last_look.p_value] == pytest.approx([answer.ci_low, answer.p_value])


@pytest.mark.parametrize("rare", ["a", "z"])
@pytest.mark.parametrize("options", [{}, {"cluster": "pair"}])
def test_a_rare_level_does_not_hide_a_plain_difference_between_the_others(rare, options):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"group": np.repeat([rare, "b", "c", "d"], [4, 100, 100, 100]), "pair": np.arange(304) // 2})
    rows["y"] = rng.standard_exponential(304) ** 2 + 5 * (rows.group == "c")
    fit = compare("linear", rows, formula="y ~ group", only="mle", **options)
    assert fit.advice["quote"] == "robust"
    assert fit.ask("terms").p_value[0] < 1e-4


def test_one_treated_cluster_has_no_interval_on_either_side():
    rng = np.random.default_rng(0)
    cluster = np.repeat(np.arange(20), 10)
    y = rng.normal(size=20)[cluster] + rng.normal(size=200)
    rows = pd.DataFrame({"site": cluster, "treated": (cluster == 0).astype(int), "y": y})
    fit = compare("linear", rows, formula="y ~ treated", cluster="site")
    answers = fit.ask("means(treated)", "effect(treated)", "beta[treated] > 0")
    assert answers.ci_low.notna().tolist() == answers.cri_low.notna().tolist() == [True, False, False, False]
    assert answers.probability.isna().all()


def test_the_slope_of_a_logarithm_over_many_orders_of_magnitude():
    rng = np.random.default_rng(0)
    x = rng.lognormal(0, 4, 300)
    rows = pd.DataFrame({"x": x, "y": np.log(x) + rng.normal(size=300)})
    fit = compare("linear", rows, formula="y ~ log(x)", only="mle")
    assert fit.ask("effect(x)").mle[0] == pytest.approx(fit.table.mle.iloc[1] * np.mean(1 / x), rel=1e-4)


def test_an_average_slope_covers_the_truth_where_it_levels_off():
    """The delta method's interval misses a fifth of the time here."""
    rng = np.random.default_rng(0)
    dose = np.linspace(1, 10, 40)
    p = special.expit(dose - 5)
    misses = 0
    for _ in range(80):
        rows = pd.DataFrame({"dose": dose, "y": rng.binomial(1, p)})
        (slope,) = compare("logistic", rows, formula="y ~ dose", only="mle").ask("effect(dose)").itertuples()
        misses += not slope.ci_low < np.mean(p * (1 - p)) < slope.ci_high
    assert misses <= stats.binom.ppf(0.99, 80, 0.05)


def test_a_slope_at_a_held_level_has_its_coefficients_test_and_any_other_agrees_with_its_interval():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"sex": np.tile(["f", "m"], 30), "x": rng.normal(size=60)})
    rows["y"] = rng.binomial(1, special.expit(0.7 * rows.x))
    options = {"formula": "y ~ sex * x", "only": "mle"}
    held, coefficient, averaged = (
        compare("logistic", rows, **options).ask("effect(x, sex=f)", "beta[x] = 0", "effect(x)").itertuples()
    )
    assert held.p_value == pytest.approx(coefficient.p_value, rel=1e-4)
    at_the_edge = compare("logistic", rows, level=1 - averaged.p_value, **options).ask("effect(x)").iloc[0]
    assert abs(at_the_edge.ci_low) < 0.02 * at_the_edge.se


@pytest.mark.parametrize("model", ["linear", "poisson"])
def test_a_level_of_one_row_costs_the_others_nothing_even_as_the_reference(model):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"group": ["b", "c"] * 150, "x": rng.normal(size=300), "y": rng.negative_binomial(1, 0.2, 300)})
    rows.loc[0, "y"] = 4
    found = []
    for lone in "az":
        rows.loc[0, "group"] = lone
        fit = compare(model, rows, formula="y ~ group + x", only="mle")
        assert fit.advice["quote"] == "robust"
        answers = fit.ask("effect(group)", "effect(x)").set_index("label")
        assert answers.ci_low.isna().sum() == 2
        found.append([*answers.ci_low[["c - b", ""]], fit.predict(rows[1:2]).mle_mean_low.iloc[0]])
    assert found[0] == pytest.approx(found[1], rel=1e-5)


def test_softmax_predicts_a_rare_level_with_few_degrees_of_freedom_and_the_others_with_many():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"group": ["a"] * 9 + ["b"] * 300, "site": np.arange(309) // 3})
    rows["y"] = [*"uuvvvwwwu", *rng.choice(list("uvw"), 300)]
    fit = compare("softmax", rows, formula="y ~ group", cluster="site", only="mle")
    predicted, means = fit.predict(rows.iloc[[0, -1]]), fit.ask("means(group)").set_index("label")
    assert predicted["mle_p_low[u]"].iloc[1] == pytest.approx(means.ci_low["b: u"])
    assert predicted["mle_p_low[u]"].iloc[0] == pytest.approx(means.ci_low["a: u"], rel=0.05)
