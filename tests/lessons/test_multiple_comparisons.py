import numpy as np
import pytest
from scipy import stats


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_the_chance_of_a_false_alarm_among_all_pairs():
    degrees = 30 - 6
    largest_allowed = np.sqrt(2) * stats.t(degrees).isf(0.025)
    assert stats.studentized_range(6, degrees).sf(largest_allowed) == pytest.approx(0.34, abs=0.005)


def test_both_remedies_report_fewer_pairs_and_keep_the_largest(lesson):
    separate, pooled = (lesson.fit(run).ask().set_index("label") for run in ("separate", "pooled"))
    unadjusted, adjusted = separate.p_value < 0.05, separate.p_adjusted < 0.05
    shrunk = (pooled.cri_low > 0) | (pooled.cri_high < 0)
    assert (unadjusted.sum(), adjusted.sum()) == (6, 2)
    assert shrunk.sum() < 6
    assert adjusted["F - E"]
    assert shrunk["F - E"]
    assert unadjusted["E - B"]
    assert not shrunk["E - B"]


def test_the_differences_shrink_by_nearly_a_quarter(lesson):
    separate, pooled = (lesson.fit(run).ask().set_index("label") for run in ("separate", "pooled"))
    assert separate.loc["F - E", "mle"] == pytest.approx(-130)
    assert pooled.loc["F - E", "median"] == pytest.approx(-100, abs=7)
    assert pooled["median"].abs().sum() / separate["mle"].abs().sum() == pytest.approx(0.77, abs=0.03)
