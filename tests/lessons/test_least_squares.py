import numpy as np
import pytest


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_the_mle_is_the_least_squares_line(lesson):
    found = lesson.namespace
    by_numpy = [found["intercept"], found["slope"], np.sqrt(np.mean(found["residuals"] ** 2))]
    assert list(lesson.fit("line").table["mle"]) == pytest.approx(by_numpy)
    assert round(found["slope"]) == 54


def test_the_intervals_are_the_same(lesson):
    table = lesson.fit("line").table
    for end in ("low", "high"):
        assert (abs(table[f"cri_{end}"] - table[f"ci_{end}"]) < 5 * table[f"mcse_{end}"]).all()
