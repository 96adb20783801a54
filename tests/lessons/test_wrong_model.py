import pytest


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_the_schools_agree_on_an_effect_that_both_remedies_doubt(lesson):
    fit = lesson.fit("cane")
    b = fit.table.loc["beta[block[T.B]]"]
    assert fit.verdict == "agree"
    assert min(b.ci_low, b.cri_low) > 0 > max(b.robust_low, b.bootstrap_low)
    for width in (b.robust_high - b.robust_low, b.bootstrap_high - b.bootstrap_low):
        assert width / (b.ci_high - b.ci_low) == pytest.approx(6, abs=1)


def test_only_the_robust_intervals_cover(lesson):
    coverage = lesson.study("resampled").table.groupby("method")["coverage"].mean()
    assert list(coverage[["mle", "posterior"]]) == pytest.approx([0.3, 0.3], abs=0.18)
    assert coverage["robust"] > 0.82
