import pandas as pd
import pytest

from reports.fitting import BUNDLED


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_each_class_has_its_own_share_and_mean_and_a_tilted_ellipse(lesson):
    bills = pd.read_csv(BUNDLED / "penguins.csv").groupby("species")[["bill_length_mm", "bill_depth_mm"]]
    mle = lesson.fit("bills").mle
    assert mle["weight"] == pytest.approx(bills.size().to_numpy() / 333)
    assert mle["mu"] == pytest.approx(bills.mean().to_numpy())
    assert (mle["cov"][:, 0, 1] > 0).all()
    assert lesson.fit("naive").misfit


def test_one_zero_rules_out_a_gentoo_unless_it_is_smoothed(lesson):
    cell = lesson.fit("naive").table.loc["p[Gentoo, island, Dream]"]
    assert [cell["mle"], cell["smoothed"]] == pytest.approx([0, 1 / 122])
    answer = lesson.namespace["answer"]
    assert answer["mle_p[Gentoo]"] == 0
    assert answer["smoothed_decision"] == answer["posterior_decision"] == "Gentoo"
