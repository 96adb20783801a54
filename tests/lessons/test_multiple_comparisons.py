import numpy as np
import pytest
from scipy import stats


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_the_chance_of_a_false_alarm_among_all_pairs():
    degrees = 192 - 13
    largest_allowed = np.sqrt(2) * stats.t(degrees).isf(0.025)
    assert stats.studentized_range(12, degrees).sf(largest_allowed) == pytest.approx(0.71, abs=0.005)


def test_both_remedies_report_fewer_pairs_and_keep_february(lesson):
    separate, pooled = (lesson.namespace[name].set_index("label") for name in ("separate", "pooled"))
    unadjusted, adjusted = separate.p_value < 0.05, separate.p_adjusted < 0.05
    shrunk = (pooled.cri_low > 0) | (pooled.cri_high < 0)
    assert len(separate) == 66
    assert adjusted.sum() <= shrunk.sum() < 0.7 * unadjusted.sum()
    assert adjusted["2 - 1"]
    assert shrunk["2 - 1"]


def test_the_differences_shrink_by_about_a_third(lesson):
    separate, pooled = lesson.namespace["separate"], lesson.namespace["pooled"]
    assert pooled["median"].abs().sum() / separate["mle"].abs().sum() == pytest.approx(2 / 3, abs=0.06)
