import copy

import numpy as np
import pandas as pd
import pytest

from reports import compare
from reports.analysis import gap
from reports.analysis.advice import Evidence, advise
from reports.analysis.averaging import Expected, expected_averaging
from reports.analysis.peaks import two_peaks
from reports.core.numbers import interval, probability, scale_of, show
from reports.core.results import DerivedRow, ParameterRow, Result
from reports.output.gap_sentences import overview
from reports.output.headline import counsel, headline

X = np.linspace(-1, 1, 20)
ROW = ParameterRow(**dict.fromkeys(ParameterRow.__struct_fields__) | {"sd": 2.0})


def test_a_flat_prior_is_not_blamed_for_skew(flat_logistic):
    page = flat_logistic.page()
    assert "The gap arises because the posterior&#39;s mean is not at its mode" in page
    assert "because of a skewed posterior" in page


def test_the_parts_add_up_to_the_gap(flat_logistic):
    for one in gap.gaps(flat_logistic.run.result.parameters):
        row = flat_logistic.table.loc[one.name]
        assert one.pull + one.averaging == pytest.approx((row["mean"] - row["mle"]) / row["sd"])


def test_a_tight_prior_is_blamed_and_changes_the_conclusion():
    result = compare("normal", pd.DataFrame({"x": X + 0.6}), columns=["x"], prior={"mu": "Normal(0, 0.02)"}).run.result
    assert "because the prior pulls" in " ".join(headline(result))
    assert gap.changed_conclusions(result) == {"confidence": ["mu"]}


@pytest.mark.parametrize(("apart", "close"), [(0.1, False), (0.47, True), (0.55, True), (1.5, False)])
def test_a_close_call_is_named_on_either_side_of_the_limit(flat_logistic, apart, close):
    result = copy.deepcopy(flat_logistic.result) | {"verdict": "differ" if apart > 0.5 else "agree"}
    for row in result["parameters"]:
        row |= {"ci_low": row["cri_low"] - apart * row["sd"], "ci_high": row["cri_high"], "mcse_low": 0, "mcse_high": 0}
    assert ("close call" in " ".join(headline(Result.from_json(result)))) == close


def test_skew_is_claimed_only_if_the_draws_lean_that_way():
    rng, moved = np.random.default_rng(0), gap.Gap("b", 0.3, 0.0, 0.3, 0.016)
    assert gap.averaging_cause(ROW, moved, None, rng.gamma(5, size=4000)) == "skew"
    assert gap.averaging_cause(ROW, moved, None, -rng.gamma(5, size=4000)) == "joint-skew"
    assert gap.averaging_cause(ROW, moved._replace(averaging=0.02), Expected("pseudo-counts", 0.02), X) == "noise"


@pytest.mark.parametrize(("shift", "named"), [(0.6, True), (-0.6, False), (0.05, False), (3.0, False)])
def test_a_cause_is_named_only_if_it_gives_the_sign_and_size(shift, named):
    moved, expected = gap.Gap("p", 0.3, 0.0, 0.3, 0.016), Expected("pseudo-counts", shift)
    assert (gap.averaging_cause(ROW, moved, expected, X) == "pseudo-counts") == named


def test_expected_shifts_match_a_conjugate_posterior():
    frame = pd.DataFrame({"x": np.sin(9 * X), "g": list("aaaaaaaaaabaaaaabaac"), "y": X > -0.3})
    run = compare("naive-bayes", frame, columns=["x", "g"], target="y", priors="flat")
    for name in ("sigma[True, x]", "p[True, g, a]", "p[True, g, c]", "weight[True]"):
        row = run.table.loc[name]
        shift = expected_averaging(run.run.model, name, row["map"], run.mle).shift
        assert shift == pytest.approx(row["averaging"], abs=4 * row["mcse"])


def test_peaks_are_found_only_where_there_are_two():
    rng = np.random.default_rng(0)
    for draws in (rng.normal(size=4000), rng.random(4000), rng.standard_cauchy(4000), rng.gamma(0.5, size=4000)):
        assert np.isnan(two_peaks(draws, 4000)).all()
    assert np.isnan(two_peaks(np.ones(4000), np.nan)).all()
    assert two_peaks(rng.normal(rng.choice([0, 6, 6], 4000)), 1000) == pytest.approx((0, 6), abs=0.5)


def test_a_posterior_with_two_peaks_is_not_called_skewed_or_recommended(flat_logistic):
    result = copy.deepcopy(flat_logistic.result) | {"verdict": "differ"}
    for row in result["parameters"]:
        row |= {"peak_low": 1.0, "peak_high": 5.0}
    advice = advise(Result.from_json(result), Evidence())
    assert "more than one peak" in advice.reason
    assert "skewed" not in " ".join(headline(Result.from_json(result)))
    assert advice.quote == "neither"


def test_averaging_under_a_flat_prior_is_not_recommended(flat_logistic):
    result = copy.deepcopy(flat_logistic.result) | {"verdict": "differ"}
    row = result["parameters"][1]
    row |= {"cri_high": row["ci_high"] + row["sd"], "averaging": 0.6 * row["sd"]}
    advice = advise(Result.from_json(result), Evidence())
    assert advice.quote == "confidence"
    assert "with Firth's estimate, or fit again with a proper" in advice.reason


def test_the_overview_claims_nothing_of_parameters_with_no_mle():
    text = overview([gap.Gap("b", 0.3, 0.0, 0.3, 0.016)], unsplit=3)
    assert text.startswith("This section leaves out 3 parameters")
    assert "For the rest, the gap arises because" in text


@pytest.mark.parametrize(
    ("model", "y", "options", "words"),
    [
        ("logistic", X > 0, {}, ["no maximum-likelihood estimate", "Firth"]),
        ("logistic", X > 0, {"priors": "flat"}, ["improper", "Firth"]),
        ("logistic", X > 0, {"only": "mle"}, ["No posterior was asked for", "Firth"]),
        ("linear", 2 * X, {}, ["exactly", "no posterior"]),
        ("linear", np.sin(9 * X), {"only": "mle"}, ["intervals are exact"]),
    ],
)
def test_a_missing_answer_is_explained(model, y, options, words):
    comparison = compare(model, pd.DataFrame({"x": X, "y": y}), formula="y ~ x", **options)
    sentences, page = headline(comparison.run.result), comparison.page()
    assert len(sentences) == 2
    sentences.append(counsel(comparison.run.result).reason)
    assert all(word in " ".join(sentences) and word in page for word in words)


def test_an_unconverged_posterior_is_not_recommended(flat_logistic):
    failure = {"code": "unconverged", "message": "R-hat reaches 1.2."}
    result = Result.from_json(flat_logistic.result | {"verdict": "unreliable", "findings": [failure]})
    assert headline(result)[1:] == [failure["message"]]
    assert advise(result, Evidence()).quote == "confidence"


def test_rounding_keeps_what_a_conclusion_rests_on():
    assert interval(0.003, 8.0, 2.0) == "0.003 to 8.0"
    ratio = DerivedRow("ratio", mle=0.25, ci_low=0.0001, ci_high=900.0, median=None, cri_low=None, cri_high=None)
    assert show(ratio.mle, scale_of(ratio)) == "0.2500"
    assert [probability(p) for p in (0.0, 0.04, 1.0)] == ["< 0.001", "0.040", "> 0.999"]


def test_a_prior_at_odds_with_the_data_can_make_two_peaks():
    run = compare("normal", pd.DataFrame({"x": X[::4] + 1.5}), columns=["x"], prior={"mu": "Cauchy(0, 0.1)"})
    row = run.table.loc["mu"]
    assert row["peak_low"] < row["mean"] < row["peak_high"]
    assert "because of more than one peak" in run.page()
