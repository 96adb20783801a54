"""poisson, softmax, --trials and --status, from a table to a result."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from reports import InputError, compare, fitting, load
from reports.analysis.bayesian import problem_of

ARMS = pd.DataFrame({"arm": ["A", "B"], "won": [30, 52], "visitors": [400, 410], "rate": [0.075, 0.1268]})
COUNTS = pd.DataFrame({"x": [0.0, 1, 2, 3, 4], "y": [1, 0, 3, 2, 6], "n": [8, 8, 9, 7, 9]})
WAITS = pd.DataFrame({"days": [3.0, 5, 8, 13, 21], "ended": [1, 0, 1, 1, 0]})


def changed(table, column, value):
    """The table with one cell changed, in what would be row 4 of a file."""
    table = table.astype({column: type(value)})
    table.loc[2, column] = value
    return table


def refusal(tmp_path, model, table, **options):
    table.to_csv(tmp_path / "table.csv", index=False)
    with pytest.raises(InputError) as raised:
        compare(model, tmp_path / "table.csv", only="mle", **options)
    return str(raised.value)


@pytest.mark.parametrize(
    ("model", "option", "column", "value", "cause"),
    [
        ("poisson", "exposure", "y", -1, "cannot be negative"),
        ("poisson", "exposure", "y", 2.5, "whole number"),
        ("poisson", "exposure", "n", 0, "must be above 0"),
        ("logistic", "trials", "y", -1, "cannot be negative"),
        ("logistic", "trials", "y", 0.25, "not a rate"),
        ("logistic", "trials", "y", 10, "'n' has only 9 trials"),
        ("logistic", "trials", "n", 0, "whole number from 1"),
        ("logistic", "trials", "n", 8.5, "whole number from 1"),
    ],
)
def test_a_bad_count_is_refused_by_column_and_row(tmp_path, model, option, column, value, cause):
    message = refusal(tmp_path, model, changed(COUNTS, column, value), formula="y ~ x", **{option: "n"})
    assert message.startswith(f"Column {column!r} holds {value} in row 4, but ")
    assert cause in message


@pytest.mark.parametrize(
    ("model", "table", "options", "cause"),
    [
        ("poisson", COUNTS.assign(y=0), {"formula": "y ~ x"}, "'y' is 0 in every row"),
        ("poisson", COUNTS, {"formula": "y ~ x + offset(log(n))"}, "--exposure"),
        ("poisson", COUNTS, {"formula": "y ~ x", "exposure": "y"}, "names the response"),
        ("logistic", COUNTS.assign(y=0), {"formula": "y ~ x", "trials": "n"}, "needs both outcomes"),
        ("logistic", COUNTS, {"formula": "y ~ x"}, "--trials"),
        ("logistic", COUNTS, {"formula": "cbind(y, n - y) ~ x"}, "--trials"),
        ("logistic", ARMS, {"formula": "rate ~ arm", "counts": "visitors"}, "--trials visitors"),
        ("logistic", ARMS, {"formula": "won ~ arm", "counts": "visitors"}, "'won ~ …' --trials visitors"),
        ("logistic", ARMS.assign(won=[1, 2]), {"formula": "won ~ arm", "counts": "visitors"}, "--trials"),
        ("logistic", ARMS.assign(rate=[7.5, 12.7]), {"formula": "rate ~ arm", "counts": "visitors"}, "--trials"),
        ("softmax", COUNTS, {"formula": "y ~ x", "counts": "n"}, "--trials n"),
        ("softmax", COUNTS.assign(y="a"), {"formula": "y ~ x"}, "only one class"),
        ("exponential", WAITS.assign(ended=0), {"columns": "days", "status": "ended"}, "at least one event"),
        ("exponential", changed(WAITS, "ended", 2), {"columns": "days", "status": "ended"}, "--event"),
        ("exponential", WAITS.assign(censored=WAITS.ended), {"columns": "days", "status": "censored"}, "--event"),
        ("exponential", changed(WAITS, "days", -1.0), {"columns": "days", "status": "ended"}, "-1 in row 4"),
        ("exponential", WAITS, {"columns": "days", "event": "1"}, "--status"),
    ],
)
def test_a_table_that_is_not_what_the_model_needs_is_refused(tmp_path, model, table, options, cause):
    assert cause in refusal(tmp_path, model, table, **options)


def test_classes_that_are_coded_as_numbers_are_not_taken_for_totals():
    table = pd.DataFrame({"arm": list("AABB"), "won": [1, 2, 1, 2], "n": [370, 30, 358, 52]})
    found = compare("logistic", table, formula="won ~ arm", counts="n", only="mle")
    assert found.result["derived"][0]["mle"] == pytest.approx(52 / 358 / (30 / 370))


def test_two_rows_of_totals_give_what_their_trials_give_one_by_one(tmp_path):
    compare("logistic", ARMS, formula="won ~ arm", trials="visitors", out=tmp_path / "run")
    totals = load(tmp_path / "run")
    outcomes = pd.DataFrame({"arm": list("AABB"), "won": [0, 1, 0, 1], "n": [370, 30, 358, 52]})
    singly = compare("logistic", outcomes, formula="won ~ arm", counts="n")
    fields = ["mle", "se", "ci_low", "ci_high", "firth", "map"]
    assert_allclose(totals.table[fields].astype(float), singly.table[fields].astype(float), rtol=1e-5)
    assert totals.result["frequentist"]["log_likelihood"] == pytest.approx(
        stats.binom.logpmf(ARMS.won, ARMS.visitors, ARMS.won / ARMS.visitors).sum()
    )
    assert_allclose(totals.predict(ARMS[["arm"]])["mle_p"], ARMS.won / ARMS.visitors)


@pytest.mark.parametrize("formula", ["won ~ arm", "won ~ 0 + arm"])
def test_the_unit_of_exposure_changes_only_the_rates(formula):
    usual, tiny = (
        compare("poisson", ARMS.assign(time=ARMS.visitors * unit), formula=formula, exposure="time")
        for unit in (1, 1e9)
    )
    shift = np.log(1e9) * np.array([1, "0 +" in formula])
    assert_allclose(tiny.table["mle"] + shift, usual.table["mle"], atol=1e-6)
    assert_allclose(tiny.table["map"] + shift, usual.table["map"], atol=1e-4)


@pytest.mark.parametrize(("model", "option"), [("poisson", "exposure"), ("logistic", "trials")])
def test_counts_beyond_32_bits_are_fitted(model, option):
    table = ARMS.assign(won=ARMS.won * 10**8, visitors=ARMS.visitors * 10**8)
    assert compare(model, table, formula="won ~ arm", **{option: "visitors"}).result["verdict"] == "agree"


def test_rates_are_predicted_for_any_rows_and_counts_for_those_with_an_exposure():
    fit = compare("poisson", ARMS, formula="won ~ arm", exposure="visitors")
    limits = [f"{side}_rate_{end}" for side in ("mle", "posterior") for end in ("low", "high")]
    assert list(fit.predict(ARMS[["arm"]])) == ["mle_rate", "posterior_rate", "note", *limits]
    found = fit.predict(pd.DataFrame({"arm": list("ABBB"), "visitors": [4000, 41, None, -1]}))
    assert_allclose(found["mle_mean"], [300, 5.2, np.nan, np.nan])
    assert found["mle_rate"].notna().all()
    assert list(found["note"][2:]) == ["column 'visitors' is missing", "column 'visitors' is negative"]
    for row, exposure in enumerate([4000, 41]):
        means = exposure * np.exp(fit.draws["beta"][::4] @ [1, row])
        cdf = stats.poisson.cdf(np.arange(600)[:, None], means).mean(axis=1)
        expected = cdf.searchsorted([0.025, 0.975])
        assert_allclose(found.loc[row, ["posterior_low", "posterior_high"]].astype(float), expected, rtol=0.02, atol=1)


@pytest.mark.parametrize(("model", "option"), [("poisson", "exposure"), ("logistic", "trials")])
def test_overdispersion_leads_to_the_robust_interval(model, option):
    result = compare(model, "demo:cane", formula="diseased ~ block", only="mle", **{option: "shoots"}).result
    assert "overdispersion" in result["misfit"]
    assert result["advice"]["quote"] == "robust"
    for row in result["parameters"]:
        assert row["robust_se"] > 3 * row["se"]
        width = row["robust_high"] - row["robust_low"]
        assert row["bootstrap_low"] is None or row["bootstrap_high"] - row["bootstrap_low"] > 0.8 * width


@pytest.mark.parametrize("name", ["no-events", "separation"])
def test_without_a_maximum_firth_answers_and_a_flat_prior_does_not(name):
    result = fitting.fit_both(*fitting.demo_model(name, priors="flat")).result
    assert {"separation", "improper-posterior"} <= {finding["code"] for finding in result["findings"]}
    assert all(row["ci_low"] < row["firth"] < row["ci_high"] for row in result["parameters"])


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("poisson", {"formula": "y ~ x", "exposure": "n"}),
        ("logistic", {"formula": "y ~ x", "trials": "n"}),
        ("softmax", {"formula": "kind ~ x", "counts": "n"}),
    ],
)
def test_the_map_under_jeffreys_prior_is_firths_estimate(model, options):
    table = compare(model, COUNTS.assign(kind=list("abcab")), priors="jeffreys", draws=100, **options).table
    assert_allclose((table["map"] - table["firth"]) / table["se"], 0, atol=1e-3)


def test_softmax_gives_any_two_classes_the_prior_of_logistic_whatever_others_are_given():
    def covariances(name, **options):
        scales = problem_of(fitting.demo_model(name, **options)[0]).scales
        return np.array([scales[root] @ scales[root].T for root in ("beta_root", "beta_t_root")])

    two, three = (
        covariances("logistic", formula="vote ~ views + age"),
        covariances("softmax", formula="party ~ views + age"),
    )
    for contrast in ([1, 0], [0, 1], [-1, 1]):
        difference = np.kron(contrast, np.eye(4))
        assert_allclose(difference @ three @ difference.T, two, atol=1e-10)
    given = covariances("softmax", formula="party ~ views + age", prior={"beta[Republican, age]": "Normal(0, 1)"})
    slopes = [1, 2, 3, 5, 6]
    assert_allclose(given[:, slopes][..., slopes], three[:, slopes][..., slopes], atol=1e-10)
    assert not given[:, 7].any()


def test_the_event_is_the_last_level_or_the_one_named():
    def rate(table, **options):
        return compare("exponential", table, columns="days", status="ended", only="mle", **options).mle["rate"]

    assert rate(WAITS) == pytest.approx(3 / 50)
    assert rate(WAITS, event="0") == pytest.approx(2 / 50)
    assert rate(WAITS.assign(ended=1)) == pytest.approx(5 / 50)
    assert rate(WAITS.assign(ended=["died", "lost", "alive", "died", "alive"]), event="died") == pytest.approx(2 / 50)


@pytest.mark.parametrize(("shape", "symptom"), [(1, None), (2, "rises"), (0.5, "falls")])
def test_a_rate_that_changes_is_found_under_censoring(shape, symptom):
    rng = np.random.default_rng(0)
    waits, limits = rng.weibull(shape, 200), rng.uniform(0, 2, 200)
    table = pd.DataFrame({"days": np.minimum(waits, limits), "ended": waits <= limits})
    misfit = compare("exponential", table, columns="days", status="ended", only="mle").result.get("misfit")
    assert symptom in misfit if symptom else misfit is None


@pytest.mark.parametrize(("model", "option"), [("poisson", "exposure"), ("logistic", "trials")])
def test_a_row_where_nothing_was_observed_changes_no_estimate(model, option):
    table = pd.DataFrame({"g": list("aabbac"), "y": [1, 3, 4, 6, 0, 0], "n": [9, 9, 9, 9, 0, 0]})
    whole, trimmed = (compare(model, rows, formula="y ~ g", only="mle", **{option: "n"}) for rows in (table, table[:4]))
    assert whole.table["mle"].to_dict() == trimmed.table["mle"].to_dict()
    assert "Left out 2 rows where both 'n' and the response are 0" in str(whole)


def test_a_refusal_says_how_many_rows_have_the_fault(tmp_path):
    table = pd.DataFrame({"y": [1, 2, 3, 4], "n": [5, 0, 0, 5]})
    assert "In all, 2 rows have" in refusal(tmp_path, "poisson", table, formula="y ~ 1", exposure="n")
