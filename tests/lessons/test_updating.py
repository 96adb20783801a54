import pandas as pd
import pytest
from scipy import stats

from reports.fitting import BUNDLED


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_the_typed_counts_are_those_of_the_trial():
    recurred = pd.read_csv(BUNDLED / "colon.csv").recurred == "yes"
    assert [recurred[:10].sum(), recurred[10:50].sum(), recurred.sum(), len(recurred)] == [6, 21, 468, 929]


@pytest.mark.parametrize("run", ["in-steps", "at-once"])
def test_updating_in_steps_gives_the_same_posterior(lesson, run):
    row, exact = lesson.fit(run).table.loc["p[yes]"], stats.beta(28, 24)
    assert row["map"] == pytest.approx(27 / 50)
    assert row["mean"] == pytest.approx(exact.mean(), abs=5 * row["mcse"])
    assert row["cri_low"] == pytest.approx(exact.ppf(0.025), abs=5 * row["mcse_low"])
    assert row["cri_high"] == pytest.approx(exact.ppf(0.975), abs=5 * row["mcse_high"])


def test_the_interval_halves_and_the_bayes_factor_drifts_towards_the_hypothesis(lesson):
    looks = lesson.fit("everyone").as_rows_arrive()
    early, last = looks[looks.n >= 929 / 4].iloc[0], looks.iloc[-1]
    assert (last.cri_high - last.cri_low) / (early.cri_high - early.cri_low) == pytest.approx(0.5, abs=0.05)
    assert last.log_bayes_factor < early.log_bayes_factor < 0
