import pytest


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_the_mle_pools_completely_though_a_tau_of_ten_is_possible(lesson):
    fit = lesson.fit("schools")
    assert fit.table.loc["tau", "mle"] == 0
    assert fit.table.loc["tau", ["ci_high", "cri_high"]].min() > 10
    assert list(fit.ask()["mle"]) == pytest.approx([7.7] * 8, abs=0.05)


def test_the_posterior_shrinks_the_schools_and_keeps_them_apart(lesson):
    answers = lesson.fit("schools").ask("means(school)", "effect(school)").set_index("label")
    assert answers.loc["A", "median"] == pytest.approx(10, abs=1.2)
    assert 1 - answers.loc["C - A", "probability"] == pytest.approx(2 / 3, abs=0.05)
