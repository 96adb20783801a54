import numpy as np
import pytest

from reports import compare


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_the_step_is_the_one_by_hand(lesson):
    assert lesson.fit("step").result["frequentist"]["stopped_at"] == [0, 0.2]


def test_sgd_gains_sooner_and_then_jitters_where_gradient_descent_falls_steadily(lesson):
    race = lesson.study("race")
    shortfall = {(one["method"], one["learning_rate"]): np.array(one["shortfall"]) for one in race.result["curves"]}
    assert shortfall["sgd", 0.2][1] < shortfall["gd", 0.2][1] / 5
    assert (np.diff(shortfall["gd", 2]) < 0).all()
    assert shortfall["gd", 0.2][-1] > 100 * shortfall["gd", 2][-1]
    jitter = [np.diff(shortfall["sgd", rate][-20:]).std() for rate in (0.02, 0.2, 2)]
    assert jitter == sorted(jitter)
    assert race.table.set_index("method").epochs.idxmin() == "newton"


def test_the_exercise_overshoots(lesson):
    options = {"solver": "gd", "learning_rate": 4, "epochs": 1, "only": "mle"}
    result = compare("logistic", lesson.folder / "four.csv", formula="y ~ x", **options).result
    assert result["frequentist"]["stopped_at"] == [0, 2]
    assert result["frequentist"]["loss"] == pytest.approx(1.07, abs=0.005)
    assert "solver-diverged" in [finding["code"] for finding in result["findings"]]
