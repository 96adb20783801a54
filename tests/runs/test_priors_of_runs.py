"""What a run says of its priors: the influence of pseudo-counts, and the defaults of an earlier version."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reports import compare, load, study

RELEASED = Path(__file__).parent / "format-1"


def table(rows, levels, **options):
    rng = np.random.default_rng(0)
    a = rng.integers(levels, size=rows)
    b = np.where(rng.random(rows) < 0.7, a, rng.integers(levels, size=rows))
    return compare("categorical", pd.DataFrame({"a": a, "b": b}).map("v{}".format), columns=["a", "b"], **options)


def information(comparison):
    return next(row for row in comparison.result["derived"] if row["name"] == "mutual information (bits)")


def messages(comparison):
    return " ".join(finding["message"] for finding in comparison.findings if finding["code"] == "prior-sensitive")


@pytest.mark.parametrize("priors", ["default", "flat"])
def test_an_interval_that_pseudo_counts_decide_is_withheld(priors):
    sparse = table(200, 12, priors=priors)
    assert information(sparse)["mle"] is not None
    assert information(sparse)["cri_low"] is None
    assert "No credible interval is given for mutual information" in messages(sparse)
    assert sparse.table.loc["p[v0, v0]", "mean"] < sparse.table.loc["p[v0, v0]", "mle"]
    assert sparse.result["advice"]["quote"] == "confidence"
    assert sparse.table["prior_sensitivity"].max() > 0.05


def test_a_well_filled_table_keeps_its_intervals_and_has_no_finding():
    full = table(5000, 3)
    assert information(full)["cri_low"] < information(full)["mle"] < information(full)["cri_high"]
    assert not messages(full)


def test_a_run_saved_under_earlier_defaults_is_never_shown_with_todays(tmp_path):
    old = load(RELEASED)
    assert old.prior_draws is None
    again = load(old.save(tmp_path))
    assert again.result["parameters"] == old.result["parameters"]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Exponential(0.002003)" in page
    assert "The defaults have changed since" in page
    assert "earlier default priors" in study("coverage", RELEASED, sizes=20, replicates=20, workers=1).conclusion


def test_a_run_saved_today_keeps_its_prior_draws(tmp_path):
    fresh = compare("normal", "demo:nile", columns="volume", out=tmp_path)
    assert (load(tmp_path).prior_draws["mu"] == fresh.prior_draws["mu"]).all()
