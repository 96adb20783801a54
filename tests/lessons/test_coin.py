import pytest


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_three_heads_give_an_mle_of_one_and_a_posterior_mean_of_four_fifths(lesson):
    heads = lesson.fit("three").table.loc["p[heads]"]
    assert [heads["mle"], heads["map"], heads["smoothed"]] == pytest.approx([1, 1, 0.8])
    assert heads["mean"] == pytest.approx(0.8, abs=5 * heads["mcse"])
    assert max(heads["ci_low"], heads["cri_low"]) < 0.5


def test_the_schools_agree_on_a_hundred_tosses(lesson):
    heads = lesson.fit("hundred").table.loc["p[heads]"]
    assert heads["mle"] == pytest.approx(0.7)
    assert list(heads[["mean", "cri_low", "cri_high"]]) == pytest.approx(
        list(heads[["mle", "ci_low", "ci_high"]]), abs=0.02
    )
