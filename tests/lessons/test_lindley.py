import numpy as np
import pytest


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_one_p_value_goes_with_bayes_factors_on_either_side(lesson):
    answers = [lesson.fit(run).ask().iloc[0] for run in ("hundred", "million", "tiny")]
    assert [answer["p_value"] for answer in answers] == pytest.approx([0.021] * 3, abs=0.0005)
    few, many, narrow = (np.exp(answer["log_bayes_factor"]) for answer in answers)
    assert round(few) == 2
    assert many < 1 / 50
    assert narrow > 3
    assert few / many == pytest.approx(np.sqrt(1e6 / 100), rel=0.3)


def test_the_intervals_leave_out_one_half_and_stay_close_to_it(lesson):
    heads = lesson.fit("million").table.loc["p[heads]"]
    assert heads[["ci_low", "ci_high", "cri_low", "cri_high"]].between(0.5, 0.5025).all()
