import numpy as np
import pytest
from scipy import stats


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def heads(lesson, study):
    return lesson.study(study).table.query("parameter == 'p[heads]'").set_index(["method", "n"])


def test_the_prior_divides_the_error_by_five_if_right_and_doubles_it_if_wrong(lesson):
    fair, bent = heads(lesson, "fair")["rmse"], heads(lesson, "bent")["rmse"]
    assert fair["posterior", 10] / fair["mle", 10] == pytest.approx(0.2, abs=0.02)
    assert 1.4 < bent["posterior", 10] / bent["mle", 10] < 2.8


def test_only_the_confidence_interval_covers_both_coins(lesson):
    for study in ("fair", "bent"):
        assert (heads(lesson, study).loc["mle", "coverage"] > 0.84).all()
    assert heads(lesson, "bent").loc[("posterior", 10), "coverage"] == 0


def test_the_wrong_prior_wears_off_slowly(lesson):
    counts = np.arange(101)
    low, high = stats.beta(20 + counts, 120 - counts).interval(0.95)
    exact_coverage = stats.binom(100, 0.8).pmf(counts) @ ((low < 0.8) & (high > 0.8))
    assert exact_coverage < 0.5
    posterior = heads(lesson, "bent").loc["posterior"]
    assert posterior.loc[100, "coverage"] == pytest.approx(exact_coverage, abs=0.2)
    assert 0.5 < -posterior.loc[1000, "bias"] / np.sqrt(0.8 * 0.2 / 1000) < 1.3
