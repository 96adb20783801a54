import pandas as pd

from reports import compare


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_there_is_no_mle_but_firth_and_the_posterior_answer(lesson):
    fit = lesson.fit("logistic")
    assert fit.verdict == "no-mle"
    assert fit.table["mle"].isna().all()
    assert fit.table[["firth", "mean"]].notna().all(axis=None)


def test_a_distant_row_pulls_least_squares_into_errors_and_leaves_logistic_regression_alone(lesson):
    exam = lesson.namespace["exam"]
    logistic, squares = lesson.namespace["predictions"].values()
    assert ((logistic >= 0.5) == exam.passed).all()
    assert ((squares >= 0.5) != exam.passed).any()
    assert abs(1 - logistic[15]) < 0.001
    assert 18 * abs(1 - squares[15]) > 4 * abs(1 - squares[7])


def test_the_exercise_has_an_mle(lesson):
    exam = pd.concat([lesson.namespace["exam"], pd.DataFrame({"reading": [5], "practice": [5], "passed": [0]})])
    assert compare("logistic", exam, formula="passed ~ reading + practice", only="mle").table["mle"].notna().all()
