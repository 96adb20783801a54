def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_naive_bayes_starts_ahead_and_logistic_regression_ends_ahead(lesson):
    rows = lesson.study("curves").table.set_index(["method", "classifier", "n"]).sort_index()
    error = rows.error_rate["posterior"]
    naive_excess = error["naive-bayes"] - error["logistic"]
    assert naive_excess[20] < 0 < naive_excess[640]
    assert rows.failures["mle", "logistic", 20] >= 18
