import numpy as np
import pandas as pd
import pytest

from reports.fitting import BUNDLED


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_each_mle_is_a_simple_average(lesson):
    days = pd.read_csv(BUNDLED / "strikes.csv").days
    assert lesson.fit("strikes").mle["rate"] == pytest.approx(1 / days.mean())
    extra = pd.read_csv(lesson.folder / "sleep.csv").extra
    assert list(lesson.fit("sleep").table["mle"]) == pytest.approx([extra.mean(), extra.std(ddof=0)])
    bills = pd.read_csv(BUNDLED / "gentoo.csv")[["bill_length_mm", "bill_depth_mm"]]
    assert lesson.fit("bills").mle["cov"] == pytest.approx(np.cov(bills.T, ddof=0))


def test_the_intervals_are_the_same_and_the_estimates_of_sigma_are_not(lesson):
    table = lesson.fit("sleep").table
    for end in ("low", "high"):
        assert (abs(table[f"cri_{end}"] - table[f"ci_{end}"]) < 5 * table[f"mcse_{end}"]).all()
    assert table.loc["sigma", "mean"] / table.loc["sigma", "mle"] == pytest.approx(1.15, abs=0.04)
