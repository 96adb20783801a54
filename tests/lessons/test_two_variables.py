import pytest


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_the_rules_of_probability_give_the_quoted_numbers(lesson):
    p = lesson.fit("joint").table["mle"]
    both = p["p[yes, Dole]"]
    dole = both + p["p[no, Dole]"]
    degree = both + p["p[yes, Clinton]"]
    assert [both, dole, degree, dole * degree] == pytest.approx([0.212, 0.416, 0.470, 0.196], abs=0.0005)
    assert [both / degree, both / dole, dole + degree - both] == pytest.approx([0.45, 0.51, 0.67], abs=0.005)


def test_the_dependence_vanishes_given_the_vote(lesson):
    assert lesson.fit("together").result["independence"]["p_value"] < 0.001
    assert lesson.fit("within").result["independence"]["p_value"] > 0.5
