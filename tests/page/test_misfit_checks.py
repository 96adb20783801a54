import numpy as np
import pandas as pd
import pytest
from page.misfit_cases import FITTING, MISFITTING, alarms
from scipy import stats

from reports import compare
from reports.analysis.check_statistics import ALARM
from reports.analysis.replicates import MOST_ROWS, sample_rows


def test_data_from_the_model_raise_no_more_alarms_than_the_stated_rate():
    found = sum(alarms(case, 5, rows=100, only="mle") for case in FITTING.values())
    assert found <= stats.binom.ppf(0.999, 5 * len(FITTING), ALARM)


@pytest.mark.parametrize("name", MISFITTING)
def test_plain_misfit_is_found(name):
    assert alarms(MISFITTING[name], 1, rows=1000, only="mle") == 1


def test_each_unit_of_a_count_is_a_row():
    frame = pd.DataFrame({"x": [1.0, 2.0, 5.0], "n": [3, 1, 2]})
    model = compare("normal", frame, columns=["x"], counts="n", only="mle").run.model
    assert sample_rows(model, np.random.default_rng(0))[0].tolist() == [1, 1, 1, 2, 5, 5]


def test_huge_counts_are_subsampled_in_proportion():
    frame = pd.DataFrame({"x": [0.0, 1.0], "n": [3 * 10**9, 10**9]})
    model = compare("normal", frame, columns=["x"], counts="n", only="mle").run.model
    (x,) = sample_rows(model, np.random.default_rng(0))
    assert len(x) == MOST_ROWS
    assert stats.binomtest(int(x.sum()), len(x), 0.25).pvalue > 0.001


def checks_of(model, frame, **options):
    return compare(model, frame, only="mle", **options).checks.checks


def test_given_class_probabilities_are_not_taken_for_misfit():
    _, columns, options = FITTING["naive-bayes"](np.random.default_rng(0), 300)
    given = checks_of("naive-bayes", pd.DataFrame(columns), class_prior=["0.95", "0.05"], **options)
    assert given == checks_of("naive-bayes", pd.DataFrame(columns), **options)


def test_checks_do_not_depend_on_units():
    _, columns, options = MISFITTING["linear, on a curve"](np.random.default_rng(0), 100)
    frame = pd.DataFrame(columns)
    moved = frame.assign(x=frame.x * 1e3 + 1e9, y=frame.y * 1e-20)
    before, after = ({c.aspect: c.z for c in checks_of("linear", f, **options)} for f in (frame, moved))
    assert after == pytest.approx(before, abs=1e-3)


def test_categories_have_no_line_to_bend_from():
    rng = np.random.default_rng(0)
    a, b, x = rng.integers(2, size=200), rng.integers(3, size=200), rng.normal(size=200)
    frame = pd.DataFrame({"a": a, "b": b, "x": x, "y": rng.random(200) < 0.2 + 0.2 * a + 0.2 * b})
    for formula, aspect in {"y ~ a + C(b)": "interaction", "y ~ a + x": "curvature"}.items():
        assert {check.aspect for check in checks_of("logistic", frame, formula=formula)} == {"frequencies", aspect}
