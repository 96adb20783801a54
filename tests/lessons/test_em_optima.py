import numpy as np
import pandas as pd
import pytest

from reports.fitting import BUNDLED


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


def test_the_steps_by_hand_never_fall_and_end_on_the_fit_that_bic_chooses(lesson):
    history = lesson.namespace["history"]
    assert (np.diff(history) > -1e-9).all()
    assert history[-1] == pytest.approx(lesson.fit("bills").result["frequentist"]["log_likelihood"], abs=0.01)


def test_the_best_maximum_is_near_the_species_and_some_starts_miss_it(lesson):
    bills = pd.read_csv(BUNDLED / "penguins.csv").groupby("species")[["bill_length_mm", "bill_depth_mm"]]
    best, *poorer = lesson.study("starts").result["maxima"]["shown"]
    assert np.abs(best["means"] - bills.mean().sort_values("bill_length_mm").to_numpy()).max() < 0.6
    assert poorer
    assert all(maximum["below_best"] > 10 for maximum in poorer)
