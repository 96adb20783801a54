def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_the_learning_curves_cross(lesson):
    rows = lesson.study("curves").table.set_index(["method", "classifier", "n"]).sort_index()
    error = rows.error_rate["posterior"]
    assert error["naive-bayes", 20] < error["logistic", 20]
    assert error["naive-bayes", 640] > error["logistic", 640]
    assert rows.failures["mle", "logistic", 20] == 4
