"""`means` and `effect` with other predictors held at a value."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from reports import InputError, compare

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"day": RNG.uniform(1, 9, 90), "arm": ["a", "b", "c"] * 30, "z": RNG.normal(size=90)})
ROWS["y"] = ROWS.day * (ROWS.arm == "b") + ROWS.z + RNG.normal(size=90)
ROWS["won"] = (0.2 * ROWS.y + RNG.logistic(size=90) > 0).astype(int)


@pytest.fixture(scope="module")
def growth():
    return compare("linear", ROWS, formula="y ~ day * arm + z", only="mle")


@pytest.mark.parametrize(
    ("question", "contrast"),
    [("effect(arm, day=8)", "arm[T.b] + 8 * day:arm[T.b]"), ("effect(day, arm='b', z = 1)", "day + day:arm[T.b]")],
)
def test_an_effect_at_a_value_is_a_contrast_of_the_coefficients(growth, question, contrast):
    theirs = smf.ols("y ~ day * arm + z", ROWS).fit().t_test(contrast)
    ours = growth.ask(question).iloc[0]
    assert [ours.ci_low, ours.ci_high] == pytest.approx(theirs.conf_int()[0].tolist())


def test_means_at_a_value_average_over_the_other_predictors():
    formula = "won ~ np.log(day) * arm + z"
    peer = smf.logit(formula, ROWS).fit(disp=0)
    means = compare("logistic", ROWS, formula=formula, only="mle").ask("means(arm, day=2)")
    assert means.mle.tolist() == pytest.approx([peer.predict(ROWS.assign(arm=arm, day=2)).mean() for arm in "abc"])


@pytest.mark.parametrize("question", ["means(arm, day=-1)", "effect(z, day=0)"])
def test_there_is_no_answer_where_the_formula_has_no_value(question):
    fit = compare("linear", ROWS, formula="y ~ log(day) + arm + z", only="mle")
    with pytest.raises(InputError, match="no prediction at day="):
        fit.ask(question)


@pytest.mark.parametrize(
    ("question", "words"),
    [
        ("means(arm:day)", "write 'means(arm, day=VALUE)'"),
        ("effect(arm | day)", "write 'effect(arm, day=VALUE)'"),
        ("effect(arm, dya=2)", "'dya' cannot be held"),
        ("effect(arm, day=nan)", "write a plain number"),
        ("effect(day, arm=d)", "has no level 'd'"),
        ("effect(day, day=2)", "names 'day' twice"),
    ],
)
def test_a_bad_setting_is_refused(growth, question, words):
    with pytest.raises(InputError) as raised:
        growth.ask(question)
    assert words in str(raised.value)


def test_the_table_says_what_its_numbers_are():
    table = ROWS.assign(events=np.random.default_rng(1).poisson(ROWS.day), site=np.arange(90) // 3)
    options = {"formula": "events ~ arm + z", "exposure": "day", "cluster": "site"}
    text = str(compare("poisson", table, ask=["effect(arm, z=1)"], **options))
    assert "the rate (events per unit of day) between levels of arm at z=1" in text
    assert "bootstrap median" in text
