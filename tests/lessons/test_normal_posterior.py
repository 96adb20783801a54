import numpy as np
import pytest
from scipy import stats


def test_the_page_is_current(lesson):
    lesson.assert_page_is_current()


@pytest.mark.parametrize(
    ("run", "se", "pull", "in_errors"),
    [("ten", 0.095, 0.150, 1.6), ("hundred", 0.030, 0.023, 0.8), ("thousand", 0.0095, 0.0024, 0.25)],
)
def test_the_table_of_the_priors_pull(lesson, run, se, pull, in_errors):
    fit = lesson.fit(run)
    up, n = fit.table.loc["p[up]"], fit.result["rows"]["observations"]
    exact_mean = (n / 10 + 3) / (n + 6)
    assert up["mean"] == pytest.approx(exact_mean, abs=5 * up["mcse"])
    found = [up["se"], exact_mean - up["mle"], (exact_mean - up["mle"]) / up["se"]]
    assert found == pytest.approx([se, pull, in_errors], rel=0.07)


def test_the_posterior_loses_its_skew_and_both_intervals_approach_the_normal_one(lesson):
    few, many = (abs(stats.skew(lesson.fit(run).draws["p"].reshape(-1, 2)[:, 0])) for run in ("ten", "thousand"))
    assert few > 0.36 > many
    up = lesson.fit("thousand").table.loc["p[up]"]
    normal = up["mle"] + np.array([-1.96, 1.96]) * up["se"]
    for ends in (["ci_low", "ci_high"], ["cri_low", "cri_high"]):
        assert list(up[ends]) == pytest.approx(normal, abs=0.6 * up["se"])
