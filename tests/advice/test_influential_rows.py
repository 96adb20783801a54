"""Slips in the data are named with the estimate that they move, and sound data raise no alarm."""

import numpy as np
import pandas as pd
import pytest

from reports import compare


def patients(n=120, seed=0):
    rng = np.random.default_rng(seed)
    age = rng.uniform(25, 75, n).round()
    pressure = (100 + 0.6 * age + rng.normal(0, 8, n)).round(1)
    ill = (age - 50) / 8 + rng.logistic(size=n) > 0
    return pd.DataFrame({"age": age, "pressure": pressure, "ill": ill, "wait": rng.exponential(5, n)})


def fit(frame, model="linear", **options):
    return compare(model, frame, only="mle", **(options or {"formula": "pressure ~ age"}))


def named(comparison):
    """The positions of the rows. A frame's are numbered as its own index has them."""
    first = comparison.run.origin.rows.lines[0]
    return [line - first for line in comparison.result.get("influential_rows", [])]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("linear", {"formula": "pressure ~ age"}),
        ("linear", {"formula": "age ~ pressure"}),
        ("logistic", {"formula": "ill ~ age"}),
        ("normal", {"columns": ["age"]}),
        ("mvnormal", {"columns": ["age", "pressure"]}),
        ("naive-bayes", {"columns": ["age"], "target": "ill"}),
    ],
)
def test_codes_for_missing_cannot_hide_one_another(model, options):
    frame, coded = patients(), [5, 22, 41, 63]
    clean = fit(frame.drop(index=coded), model, **options)
    frame.loc[coded, "age"] = -99
    run = fit(frame, model, **options)
    assert (named(clean), named(run)) == ([], coded)
    assert run.table["mle_without"].tolist() == pytest.approx(clean.table["mle"].tolist())
    assert run.advice["quote"] == "neither"
    assert "--missing=-99" in str(run)
    assert named(fit(frame, model, missing=["-99"], **options)) == []


@pytest.mark.parametrize(("column", "factor"), [("age", 10), ("pressure", 10), ("pressure", 0.1)])
def test_a_slipped_decimal_point(column, factor):
    frame = patients()
    frame.loc[17, column] *= factor
    assert named(fit(frame)) == [17]


def test_slips_in_two_columns_are_named_together():
    frame = patients()
    frame.loc[3, "pressure"], frame.loc[[8, 9], "age"] = 9999, -99
    assert named(fit(frame)) == [3, 8, 9]


@pytest.mark.parametrize(
    ("model", "options"), [("linear", {"formula": "pressure ~ age"}), ("exponential", {"columns": ["wait"]})]
)
def test_a_forgotten_total(model, options):
    frame = patients()[["age", "pressure", "wait"]]
    frame.loc[50] = 1.02 * frame.sum()
    assert named(fit(frame, model, **options)) == [50]


def test_a_long_table_with_many_codes():
    frame = patients(40_000)
    frame.loc[::100, "age"] = -99
    run = fit(frame)
    assert named(run) == list(range(0, 40_000, 100))
    assert "and 390 more" in run.advice["reason"]


def test_a_row_with_a_large_count_is_not_a_few_rows():
    frame = patients().assign(n=1)
    frame.loc[7, "pressure"] = 300
    assert named(fit(frame, formula="pressure ~ age", counts="n")) == [7]
    frame.loc[7, "n"] = 60
    assert named(fit(frame, formula="pressure ~ age", counts="n")) == []


def test_a_far_row_is_named_but_a_far_component_is_not():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(0, 1, 60), rng.normal(6, 1, 60)]
    assert named(fit(pd.DataFrame({"v": [*values, 150]}), "gaussian-mixture", columns=["v"], components=2)) == [120]
    with_a_third = pd.DataFrame({"v": [*values, *rng.normal(60, 1, 8)]})
    assert named(fit(with_a_third, "gaussian-mixture", columns=["v"], components=3)) == []


def test_a_far_predictor_that_follows_the_model_is_left_alone():
    alarms = 0
    for seed in range(20):
        frame = patients(60, seed)
        frame.loc[0, ["age", "pressure"]] += [150, 0.6 * 150]
        alarms += bool(named(fit(frame)))
    assert alarms <= 1


def test_a_total_on_the_fitted_line_moves_nothing_but_is_named():
    frame = patients()[["age", "pressure"]]
    frame["pressure"] -= np.polyfit(frame.age, frame.pressure, 1)[1]
    frame.loc[50] = 1.02 * frame.sum()
    run = fit(frame)
    assert (named(run), run.advice["quote"]) == ([50], "neither")
