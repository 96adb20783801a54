"""What is called an odds ratio, and how a ratio is rounded."""

import numpy as np
import pandas as pd
import pytest

from reports import compare
from reports.core.numbers import evidence, interval_in
from reports.core.results import DerivedRow

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": RNG.normal(size=200), "z": RNG.normal(size=200), "g": list("ab") * 100})
FRAME["y"] = FRAME.x + RNG.logistic(size=200) > 0


@pytest.mark.parametrize(
    ("right_side", "names"),
    [
        ("x + g", ["odds ratio[x]", "odds ratio[g[T.b]]"]),
        ("x * g", ["odds ratio[x | g = a]", "odds ratio[g[T.b] | x = 0]", "ratio of odds ratios[x:g[T.b]]"]),
        ("g + g:x", ["odds ratio[g[T.b] | x = 0]", "odds ratio[x | g = a]", "odds ratio[x | g = b]"]),
        ("x * z", ["odds ratio[x | z = 0]", "odds ratio[z | x = 0]", "ratio of odds ratios[x:z]"]),
        ("bs(x, df=4) + z", ["odds ratio[z]"]),
        ("poly(x, 2) + z", ["odds ratio[z]"]),
        ("x + I(x**2) + z", ["odds ratio[z]"]),
        ("0 + g + x", ["odds ratio[x]"]),
    ],
)
def test_an_odds_ratio_says_what_it_compares(right_side, names):
    derived = compare("logistic", FRAME, formula=f"y ~ {right_side}", only="mle").result["derived"]
    assert [row["name"] for row in derived] == names


def test_a_conditional_odds_ratio_is_that_of_its_own_group():
    whole = compare("logistic", FRAME, formula="y ~ x * g", only="mle").result["derived"][0]
    (group_a,) = compare("logistic", FRAME[FRAME.g == "a"], formula="y ~ x", only="mle").result["derived"]
    assert whole["mle"] == pytest.approx(group_a["mle"])


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [
        (0.68, 52.8, "0.68 to 53"),
        (1.004, 90.0, "1.004 to 90"),
        (0.012, 0.9997, "0.012 to 0.9997"),
        (1.00012, 1.00093, "1.00012 to 1.00093"),
        (3.0, None, "3.0 to –"),
    ],
)
def test_a_ratio_keeps_two_digits_and_its_side_of_one(low, high, text):
    row = DerivedRow("odds ratio[x]", None, low, high, None, None, None, is_ratio=True)
    assert interval_in(row, low, high) == text


@pytest.mark.parametrize(
    ("factor", "text"),
    [
        (1.02, "1 to 1, favouring neither side"),
        (1 / 3.21, "3.2 to 1 against"),
        (817_000, "820,000 to 1 for"),
        (999_000, "1 million to 1 for"),
        (10**7.1, "13 million to 1 for"),
        (2.5e10, "25 billion to 1 for"),
        (3e-19, "over 10^18 to 1 against"),
    ],
)
def test_a_bayes_factor_reads_as_ordinary_odds(factor, text):
    assert evidence(np.log(factor), "for", "against") == text
