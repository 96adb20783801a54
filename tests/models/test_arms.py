"""`categorical --target`: an outcome by arm."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

from ppl_models.engine.graph import without_c_compiler
from ppl_models.summaries.best_arm import ranking
from reports import compare, load, study
from reports.analysis.bayesian import problem_of
from reports.analysis.changes import find_changes
from reports.core.errors import InputError
from reports.core.parameters import one_draw

# Infections in a trial of interferon, from `cgd0` in R's survival package.
TOTALS = pd.DataFrame({"arm": ["interferon", "placebo"], "infected": [14, 30], "n": [63, 65]})
COUNTS = pd.DataFrame({"arm": np.repeat(TOTALS["arm"], 2), "infected": ["yes", "no"] * 2, "n": [14, 49, 30, 35]})
TRIAL = {"target": "infected", "control": "placebo", "lower_is_better": True}


def of_counts(**options):
    return compare("categorical", COUNTS, counts="n", **TRIAL | options)


def of_totals(table=TOTALS, **options):
    return compare("categorical", table, columns=["arm"], target="infected", trials="n", **options)


def codes(comparison):
    return {finding["code"] for finding in comparison.findings}


@pytest.fixture(scope="module")
def trial():
    return of_counts()


def test_a_trial_matches_r(trial):
    expected = {
        "ci_low": 0.1372500775,  # prop.test, uncorrected
        "p_value": 0.004372530355,
        "log_bayes_factor": 2.475005752,  # contingencyTableBF(sampleType = "indepMulti")
        "probability_best": 1 - 0.002233974235,  # integrate, over dbeta and pbeta
        "expected_loss": 5.485858079e-05,
        "ratio_ci_high": 0.8034541007,
    }
    assert dict(trial.arms.loc["interferon", list(expected)]) == pytest.approx(expected, rel=1e-5)
    assert "0.462 (30 of 65) in the control arm, “placebo”" in repr(trial)
    assert "most likely to be best is “interferon”" in trial._repr_html_()


def test_rows_counts_and_totals_give_one_answer(trial):
    rows = COUNTS.iloc[np.repeat(np.arange(4), COUNTS["n"])].drop(columns="n")
    for other in (compare("categorical", rows, **TRIAL), of_totals(control="Placebo", lower_is_better=True)):
        pd.testing.assert_frame_equal(other.arms, trial.arms)


def test_the_twins_of_totals_have_scipys_likelihood():
    table = pd.concat([TOTALS, TOTALS.assign(infected=[0, 9])]).assign(times=[1, 2, 3, 1])
    run = of_totals(table, counts="times").run
    arm, y, trials = run.model.data
    draw = one_draw(run.draws, 0)
    expected = stats.binom.logpmf(y, trials, draw["p"][arm[:, 0], 1]) @ run.model.weights
    assert run.model.total_log_likelihood(draw) == pytest.approx(expected)
    assert run.sample_stats["total_log_likelihood"][0, 0] == pytest.approx(expected)
    with without_c_compiler():
        density = problem_of(run.model).density
        point = density.starts[0][None] + 0.3
        there = one_draw(density.parameters(point), 0)
        assert density.terms(point)[0, 0] == pytest.approx(run.model.total_log_likelihood(there))


def test_the_best_of_three_arms_matches_direct_integration():
    a, b = np.array([3.5, 400, 9]), np.array([20.5, 1600, 30])
    rates, found = stats.beta(a, b), ranking(a, b)
    best = integrate.quad_vec(lambda x: rates.pdf(x) * rates.cdf(x).prod() / rates.cdf(x), 0.1, 1, points=[0.2])[0]
    highest = integrate.quad(lambda x: 1 - rates.cdf(x).prod(), 0, 1, points=[0.2])[0]
    assert found.probability == pytest.approx(best, abs=1e-5)
    assert found.expected_loss == pytest.approx(highest - rates.mean(), rel=1e-4)


def test_several_arms_are_adjusted_for(demo):
    colon = demo("trial")
    arms = colon.arms.drop("Observation")
    assert list(arms["p_adjusted"]) == pytest.approx([0.8588305345, 4.385527905e-05])  # R's p.adjust of prop.test
    assert (arms["difference_adjusted_low"] < arms["difference_ci_low"]).all()
    assert colon.result["independence"]["log_bayes_factor"] == pytest.approx(6.705538696)  # contingencyTableBF
    pairs = colon.ask("effect(treatment)")
    tukey = stats.studentized_range.sf(np.sqrt(2) * stats.norm.isf(pairs["p_value"] / 2), 3, np.inf)
    assert list(pairs["p_adjusted"]) == pytest.approx(tukey, rel=1e-3)


def test_a_beta_prior_is_on_the_event_and_is_the_bayes_factors():
    run = of_counts(event="no", prior={"p": "Beta(8, 2)", "p[placebo]": "Beta(30, 20)"})
    assert list(run.arms["prior"]) == ["Beta(8, 2)", "Beta(30, 20)"]
    assert list(run.arms["mean"]) == pytest.approx([57 / 73, 65 / 115], abs=0.003)

    def density_of_no_difference(a, b):
        return integrate.quad(lambda x: stats.beta.pdf(x, a, b).prod(), 0, 1, points=[0.65])[0]

    expected = np.log(density_of_no_difference([8, 30], [2, 20]) / density_of_no_difference([57, 65], [16, 50]))
    asked = run.ask("p[interferon, no] - p[placebo, no] = 0", "p[interferon, no] / p[placebo, no] = 1", "terms")
    assert [run.arms["log_bayes_factor"].iloc[0], *asked["log_bayes_factor"]] == pytest.approx([expected] * 4)


def test_three_outcomes_take_a_dirichlet_for_an_arm():
    options = {"columns": ["degree"], "target": "party", "event": "Independent"}
    run = compare("categorical", "demo:election", prior={"p[yes]": "Dirichlet([1, 2, 3])"}, **options)
    assert list(run.arms["prior"]) == ["Beta(1, 2)", "Beta(2, 4)"]
    assert [rate["events"] for rate in run.result["rates"]] == [220, 120, 160, 160, 119, 165]
    assert run.ask("effect(degree)")["mle"].sum() == pytest.approx(0, abs=1e-12)


def test_an_effect_is_averaged_over_the_other_arm_columns():
    """The treatment is better in each stratum, and worse if they are pooled."""
    table = pd.DataFrame({"arm": list("aabb"), "size": ["large", "small"] * 2, "cured": [192, 81, 55, 234]})
    table["n"] = [263, 87, 80, 270]
    run = compare("categorical", table, target="cured", trials="n", control="b,small")
    expected = (343 * (55 / 80 - 192 / 263) + 357 * (234 / 270 - 81 / 87)) / 700
    effect = run.ask("effect(arm)").iloc[0]
    assert effect["mle"] == pytest.approx(expected)
    assert effect["median"] == pytest.approx(expected, abs=0.005)
    assert run.result["arms"]["control"] == "b, small"

    holed = compare("categorical", table[:3], target="cured", trials="n", only="mle")
    assert "'b, small'" in next(one["message"] for one in holed.findings if one["code"] == "empty-cell")
    assert holed.ask("effect(arm)")["mle"].isna().all()
    predicted = holed.predict(table)
    assert list(predicted["mle_p"]) == pytest.approx([192 / 263, 81 / 87, 55 / 80, np.nan], nan_ok=True)
    assert "no rows in its arm" in predicted["note"][3]


def test_a_control_with_no_events_has_an_exact_test_and_no_upper_ratio():
    run = of_totals(TOTALS.assign(infected=[0, 6], n=[40, 35]))
    assert run.arms["p_method"].iloc[1] == "exact"
    assert "1.9 to ∞" in repr(run)
    assert "zero-count" in codes(run)


def test_an_outcome_that_never_occurs_can_be_declared():
    table = pd.DataFrame({"arm": list("aabb"), "y": "no"})
    with pytest.raises(InputError, match="--levels 'y=no,yes'"):
        compare("categorical", table, target="y")
    assert compare("categorical", table, target="y", levels={"y": ["no", "yes"]}).arms["p_value"].iloc[1] == 1


def test_totals_that_vary_too_much_within_an_arm_are_a_misfit():
    rng = np.random.default_rng(0)
    days = pd.DataFrame({"arm": ["a", "b"] * 14, "n": 1000})
    assert "misfit" not in codes(of_totals(days.assign(infected=rng.binomial(1000, 0.1, 28))))
    varying = of_totals(days.assign(infected=rng.binomial(1000, rng.beta(10, 90, 28))))
    assert varying.advice["quote"] == "neither"
    assert "overstate what is known" in repr(varying)


def test_many_arms_with_one_row_each_are_no_identifier():
    table = pd.DataFrame({"arm": range(12), "infected": range(20, 32), "n": 100})
    assert len(of_totals(table, categorical=["arm"], only="mle").arms) == 12


def test_check_sees_what_changes_the_comparison_and_nothing_else(trial):
    def changed(**options):
        return {change.field for change in find_changes(trial.run.result, of_counts(**options).run.result)}

    assert not changed(seed=2)
    assert "probability_best" in changed(lower_is_better=False)
    assert "control" in changed(control="interferon")


def test_a_saved_run_keeps_its_arms(trial, tmp_path):
    saved = load(trial.save(tmp_path))
    pd.testing.assert_frame_equal(saved.arms, trial.arms)
    assert "interferon / placebo" in (tmp_path / "report.html").read_text()
    assert saved.predict(TOTALS[["arm"]])["mle_p[yes]"].tolist() == pytest.approx([14 / 63, 30 / 65])
    assert saved.to_arviz(draws=5)["posterior_predictive"]["infected"].shape == (4, 5, 128)


def test_one_total_for_each_arm_cannot_be_resampled():
    with pytest.raises(InputError, match="use --truth fitted"):
        study("coverage", of_totals(only="mle"), truth="rows")


def test_a_plain_table_shows_its_conditional_rates(demo):
    table = demo("categorical")
    rate = table.result["rates"][0]
    assert (rate["outcome"], rate["level"], rate["events"], rate["size"]) == ("vote = Dole", "no", 193, 500)
    assert rate["cri_low"] == pytest.approx(stats.beta.ppf(0.025, 194, 308), abs=0.004)
    assert "P(vote = Dole | degree = no)" in repr(table)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"trials": "n"}, "--trials only with --target"),
        ({"target": "infected"}, "give their totals with --trials COLUMN"),
        ({"target": "infected", "counts": "n"}, "give their totals with --trials n"),
        ({"target": "infected", "given": "n"}, "put 'n' among those"),
        ({"target": "n", "trials": "infected"}, "only 14 trials"),
        ({"target": "infected", "trials": "n", "control": "none"}, "no level 'none'"),
        ({"target": "infected", "trials": "n", "prior": {"p": "Normal(0, 1)"}}, "use Beta"),
    ],
)
def test_bad_requests_name_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        compare("categorical", TOTALS, columns=["arm"], **options)


def test_lindleys_paradox_in_the_test_of_a_term_is_explained():
    rows = pd.DataFrame({"arm": list("aabb"), "y": ["no", "yes"] * 2, "n": [50_000, 50_000, 49_500, 50_500]})
    asked = compare("categorical", rows, columns="arm", target="y", counts="n").ask("terms")
    assert asked.p_value[0] < 0.05
    assert asked.log_bayes_factor[0] < -np.log(3)
    assert [finding["code"] for finding in asked.attrs["findings"]] == ["tests-conflict"]


def test_only_the_events_probability_is_drawn_even_where_the_schools_differ():
    run = of_totals(TOTALS.assign(infected=[0, 3]), prior={"p": "Beta(20, 20)"})
    assert run.result["verdict"] == "differ"
    drawn = [name for name in run.figures() if name.startswith("estimate")]
    assert drawn == ["estimate-p-interferon-yes", "estimate-p-placebo-yes"]
