import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from reports import Comparison, compare
from reports.analysis import loo
from reports.core import catalogue
from reports.core.parameters import one_draw, thinned


def test_against_refitting_a_conjugate_model(table):
    """Under Jeffreys' prior, the other rows predict a normal observation by Student's t."""
    y, n = table.y.to_numpy(), len(table)
    others = np.array([np.delete(y, i) for i in range(n)])
    exact = stats.t.logpdf(y, n - 2, others.mean(axis=1), others.std(axis=1, ddof=1) * np.sqrt(1 + 1 / (n - 1)))
    found = compare("normal", table, columns=["y"], priors="jeffreys").loo
    assert found["elpd"] == pytest.approx(exact.sum(), abs=0.15)  # about four Monte Carlo errors, √(p / ESS)
    assert found["se"] == pytest.approx(np.sqrt(n) * exact.std(ddof=1), rel=0.02)
    assert found["bits_per_row"] == pytest.approx(-found["elpd"] / n / np.log(2))
    assert found["bits_per_row"] == pytest.approx(found["aic_bits_per_row"], rel=0.01)


def test_one_unit_of_a_count_is_left_out():
    counts = np.array([30, 12, 8])
    short = pd.DataFrame({"a": list("xyz"), "n": counts})
    found = compare("categorical", short, columns=["a"], counts="n").loo
    assert found["elpd"] == pytest.approx(
        counts @ np.log(counts / (49 + 3)), abs=0.15
    )  # (count − 1 + α) / (n − 1 + 3α)
    long = compare("categorical", short.loc[short.index.repeat(counts)], columns=["a"]).loo
    assert [long[key] for key in ("elpd", "se", "p", "rows")] == pytest.approx(
        [found[key] for key in ("elpd", "se", "p", "rows")]
    )


def test_against_arviz(demo):
    from arviz_base import from_dict
    from arviz_stats import loo as arviz_loo

    comparison = demo("logistic")
    (X, y), beta = comparison.run.model.data, comparison.run.chains["beta"]
    terms = stats.bernoulli.logpmf(y, 1 / (1 + np.exp(-beta @ X.T)))
    theirs, ours = arviz_loo(from_dict({"posterior": {"beta": beta}, "log_likelihood": {"y": terms}})), comparison.loo
    assert [ours["elpd"], ours["se"], ours["p"]] == pytest.approx([theirs.elpd, theirs.se, theirs.p], abs=0.005)


@pytest.mark.parametrize("name", catalogue.MODELS)
def test_every_model_gives_strict_json_from_its_own_likelihood(demo, name):
    comparison = demo(name)
    model, few = comparison.run.model, thinned(comparison.draws, 5)
    one_by_one = [model.log_likelihood(one_draw(few, i), model.data) for i in range(5)]
    np.testing.assert_allclose(model.log_likelihood(few, model.data), one_by_one)
    found = json.loads(json.dumps(comparison.loo, allow_nan=False))
    assert len(found["pareto_k"]) == len(found["lines"]) == found["rows"]
    if not comparison.run.result.has_finding("boundary"):  # where AIC's count of parameters does not hold
        assert found["bits_per_row"] == pytest.approx(found["aic_bits_per_row"], rel=0.01)


def test_a_subsample_matches_the_whole_and_finds_the_outlier(monkeypatch):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1500, 4)), columns=list("yabc")).assign(n=rng.integers(1, 4, 1500))
    frame.loc[700, ["y", "a", "n"]] = 12, 40, 1
    comparison = compare("linear", frame, formula="y ~ a + b + c", counts="n")
    part = Comparison(comparison.run).loo
    monkeypatch.setattr(loo, "MOST_ROWS", 1500)
    whole = Comparison(comparison.run).loo
    assert (part["subsampled"], whole["subsampled"]) == (True, False)
    assert part["rows"] <= 400
    assert part["bad"] == whole["bad"] == 1
    assert part["elpd"] == pytest.approx(whole["elpd"], abs=4 * part["subsampling_se"])
    assert part["subsampling_se"] < 0.5


def test_rows_that_every_draw_agrees_on(table):
    frame = table.assign(z=table.z.where(table.index > 0, 0))
    assert compare("logistic", frame, formula="won ~ 0 + z").loo["pareto_k"][0] == 0


def test_a_stuck_chain_is_flagged(demo):
    comparison = demo("exponential")
    stuck = replace(comparison.run, chains={"rate": np.tile([0.02, 0.03], (4, 500))})
    found = Comparison(stuck).loo
    assert found["bad"] == found["rows"]
    assert np.isfinite(found["elpd"])


def test_no_posterior_has_none(table):
    assert compare("normal", table, columns=["y"], only="mle").loo is None


def test_naive_bayes_rules_out_a_level_with_no_count(table):
    table.loc[table.won == 1, "g"] = "a"
    run = compare("naive-bayes", table, columns=["g", "z"], target="won", only="mle")
    X, y = run.run.model.data
    swapped, draws = (X, 1 - y), {name: value[None] for name, value in run.mle.items()}
    terms = run.run.model.log_likelihood(draws, swapped)[0]
    assert np.isneginf(terms).any()
    np.testing.assert_allclose(terms, run.run.model.log_likelihood(run.mle, swapped))


@pytest.mark.parametrize("most", [30, 3000])
def test_a_subsample_is_unbiased_when_rows_repeat(most):
    """A table's elpd is known: leaving one out of a cell predicts it by (count − 1 + α) / (n − 1 + cells α)."""
    counts = np.exp(np.random.default_rng(0).uniform(np.log(5), np.log(most), 1200)).round()
    cells = pd.DataFrame({"a": np.arange(1200) // 30, "b": np.arange(1200) % 30, "n": counts})
    run = compare("categorical", cells, columns=["a", "b"], counts="n", only="mle").run
    draws = np.random.default_rng(1).dirichlet(counts + 1, (4, 1000)).reshape(4, 1000, 40, 30)
    found = Comparison(replace(run, chains={"p": draws})).loo
    correction = counts @ np.log(counts / (counts.sum() - 1 + 1200)) - counts @ np.log(draws.mean((0, 1)).ravel())
    assert found["subsampled"]
    assert found["elpd"] == pytest.approx(
        counts @ np.log(counts / (counts.sum() - 1 + 1200)), abs=4 * found["subsampling_se"]
    )
    assert found["subsampling_se"] < 0.02 * abs(correction)
