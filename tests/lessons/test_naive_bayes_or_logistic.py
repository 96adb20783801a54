def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_logistic_regression_gains_more_from_rows_and_ends_ahead(lesson):
    """Four replicates cannot settle the order at 20 rows, where a difference has a standard error near 0.04."""
    rows = lesson.study("curves").table.set_index(["method", "classifier", "n"]).sort_index()
    error = rows.error_rate["posterior"]
    naive_excess = error["naive-bayes"] - error["logistic"]
    assert naive_excess[20] < naive_excess[640]
    assert naive_excess[640] > 0
    assert rows.failures["mle", "logistic", 20] == 4
