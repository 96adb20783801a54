import copy

import numpy as np
import pandas as pd
import pytest

from reports import compare, gap
from reports.headline import headline
from reports.numbers import interval, probability, scale_of, show
from reports.page.report import render

X = np.linspace(-1, 1, 20)


def test_a_flat_prior_is_not_blamed_for_skew(flat_logistic):
    page = render(flat_logistic)
    assert "The gap comes from averaging, not from the prior" in page
    assert "through a skewed posterior" in page


def test_the_parts_add_up_to_the_gap(flat_logistic):
    for one in gap.gaps(flat_logistic.result["parameters"]):
        row = flat_logistic.table.loc[one.name]
        assert one.pull + one.averaging == pytest.approx((row["mean"] - row["mle"]) / row["sd"])


def test_a_tight_prior_is_blamed_and_changes_the_conclusion():
    result = compare("normal", pd.DataFrame({"x": X + 0.6}), columns=["x"], prior={"mu": "Normal(0, 0.02)"}).result
    assert "because the prior pulls" in " ".join(headline(result))
    assert gap.changed_conclusions(result) == {"confidence": ["mu"]}


@pytest.mark.parametrize(("apart", "close"), [(0.1, False), (0.47, True), (0.55, True), (1.5, False)])
def test_a_close_call_is_named_on_either_side_of_the_limit(flat_logistic, apart, close):
    result = copy.deepcopy(flat_logistic.result) | {"verdict": "differ" if apart > 0.5 else "agree"}
    for row in result["parameters"]:
        row |= {"ci_low": row["cri_low"] - apart * row["sd"], "ci_high": row["cri_high"], "mcse_low": 0, "mcse_high": 0}
    assert ("close call" in " ".join(headline(result))) == close


def test_skew_is_claimed_only_if_the_draws_lean_that_way():
    rng, moved = np.random.default_rng(0), gap.Gap("b", 0.3, 0.0, 0.3, 0.016)
    assert gap.averaging_cause(moved, None, rng.gamma(5, size=4000)) == "skew"
    assert gap.averaging_cause(moved, None, -rng.gamma(5, size=4000)) == "joint-skew"
    assert gap.averaging_cause(moved._replace(averaging=0.02), "pseudo-counts", X) == "noise"


@pytest.mark.parametrize(
    ("model", "y", "options", "words"),
    [
        ("logistic", X > 0, {}, ["no maximum-likelihood estimate", "Quote the posterior"]),
        ("logistic", X > 0, {"priors": "flat"}, ["improper", "Firth"]),
        ("logistic", X > 0, {"only": "mle"}, ["No posterior was asked for", "Firth"]),
        ("linear", 2 * X, {}, ["exactly", "no posterior"]),
        ("linear", np.sin(9 * X), {"only": "mle"}, ["intervals are exact"]),
    ],
)
def test_a_missing_answer_is_explained(model, y, options, words):
    comparison = compare(model, pd.DataFrame({"x": X, "y": y}), formula="y ~ x", **options)
    sentences, page = headline(comparison.result), render(comparison)
    assert 2 <= len(sentences) <= 3
    assert all(word in " ".join(sentences) and word in page for word in words)


def test_an_unconverged_posterior_is_not_recommended(flat_logistic):
    failure = {"code": "unconverged", "message": "R-hat reaches 1.2."}
    sentences = headline(flat_logistic.result | {"verdict": "unreliable", "findings": [failure]})
    assert sentences[1:] == [failure["message"], "Quote only the maximum-likelihood answer, or ask for more --draws."]


def test_rounding_keeps_what_a_conclusion_rests_on():
    assert interval({"ci_low": 0.003, "ci_high": 8.0}, "ci", 2.0) == "0.003 to 8.0"
    ratio = {"mle": 0.25, "median": None, "ci_low": 0.0001, "ci_high": 900.0}
    assert show(ratio["mle"], scale_of(ratio)) == "0.2500"
    assert [probability(p) for p in (0.0, 0.04, 1.0)] == ["< 0.001", "0.040", "> 0.999"]
