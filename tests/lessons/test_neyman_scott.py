import numpy as np
import pytest


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_the_mle_and_the_map_miss_sigma_and_both_intervals_hold_it(lesson):
    sigma = lesson.fit("few").table.loc["sigma"]
    assert sigma["map"] == pytest.approx(sigma["mle"], abs=0.02)
    assert sigma["mle"] < sigma["ci_low"] < 1 < sigma["ci_high"]
    assert sigma["cri_low"] < 1 < sigma["cri_high"]


def test_more_objects_bring_the_mle_to_the_root_of_a_half(lesson):
    sigma = lesson.fit("many").table.loc["sigma"]
    assert sigma["mle"] == pytest.approx(np.sqrt(0.5), abs=3 * np.sqrt(0.5 / 800))  # three standard errors
