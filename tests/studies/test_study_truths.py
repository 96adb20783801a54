"""Coverage studies with another truth than the fit, and classifiers compared on the same replicates."""

import numpy as np
import pandas as pd
import pytest

from reports import InputError, compare, load_study, study
from reports.studies.conclusions.classifiers_conclusion import Rule, conclusion
from reports.studies.given_truth import with_given_values
from reports.studies.plots.calibration_plots import tolerance_band
from reports.studies.source import Source
from reports.studies.truths import RealRows


def rows_of(found):
    return found.table.set_index(["parameter", "method"])


def four_errors(share, replicates):
    return 4 * np.sqrt(share * (1 - share) / replicates)


@pytest.fixture(scope="module")
def fanning():
    """The errors' sd is x², so the slope's true variance is 15/3 times what the model supposes."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=400)
    return compare("linear", pd.DataFrame({"x": x, "y": x + x**2 * rng.normal(size=400)}), formula="y ~ x", only="mle")


def test_a_run_with_misfit_resamples_its_rows_and_compares_the_robust_interval(fanning, tmp_path):
    found = study("coverage", fanning, sizes=400, replicates=80, workers=1, out=tmp_path)
    rows = rows_of(found)
    assert found.result["truth"] == {"from": "rows", "values": fanning.table.mle.to_dict()}
    assert rows.coverage["beta[x]", "mle"] < 0.95 - four_errors(0.95, 80) < rows.coverage["beta[x]", "robust"]
    assert ("sigma", "robust") not in rows.index
    assert "quote the robust intervals" in found.result["conclusion"][0]
    assert load_study(tmp_path).command.endswith("--truth rows")


def test_simulating_from_a_model_that_misfits_is_said_to_flatter_it(fanning):
    found = study("coverage", fanning, truth="fitted", sizes=30, replicates=2, workers=1)
    assert "the real coverage may be lower; --truth rows measures it" in found.result["conclusion"][0]


def test_a_run_with_clusters_resamples_them_and_its_sandwich_knows_them():
    """Each cluster is one row eight times, so the usual interval is √8 times too short."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"g": np.arange(60), "x": rng.normal(size=60), "y": rng.normal(size=60)}).iloc[
        np.arange(480) % 60
    ]
    run = compare("linear", frame, formula="y ~ x", cluster="g", only="mle")
    found = study("coverage", run, sizes=480, replicates=10, workers=1)
    width = rows_of(found).width
    assert "whole clusters" in found.conclusion
    assert width["beta[x]", "robust"] / width["beta[x]", "mle"] == pytest.approx(np.sqrt(8), rel=0.2)


def test_groups_are_resampled_whole_and_a_repeat_is_a_new_group():
    rng = np.random.default_rng(0)
    g = np.repeat(np.arange(10), 4)
    frame = pd.DataFrame({"g": g, "y": 10 * g + rng.random(40)})
    population = RealRows(Source.open(compare("multilevel", frame, formula="y ~ 1 + (1 | g)", only="mle")))
    model, _, clusters = population.sample(80, 0, rng)
    assert model.dependent_groups.tolist() == clusters.tolist() == np.repeat(np.arange(20), 4).tolist()
    assert all(group.tolist() in frame.y.to_numpy().reshape(10, 4).tolist() for group in model.data[1].reshape(20, 4))


def test_credible_intervals_are_exact_on_average_over_the_prior():
    """With two rows this prior decides much, and at a truth in its tail the interval would seldom cover."""
    frame = pd.DataFrame({"x": list("aab")})
    run = compare("categorical", frame, columns="x", prior="p=Dirichlet([2, 20])", level=0.8, only="mle")
    found = study("coverage", run, truth="prior", sizes=2, replicates=200, workers=1)
    assert rows_of(found).coverage["p[a]", "posterior"] == pytest.approx(0.8, abs=four_errors(0.8, 200))
    assert found.result["truth"] == {"from": "prior", "values": {}}
    assert "favours the posterior" in found.conclusion


def test_given_values_are_the_truth_and_the_fit_supplies_the_rest(fanning):
    found = study("coverage", fanning, truth={"Beta[ x ]": -7, "sigma": 0.01}, sizes=50, replicates=3, workers=1)
    intercept = fanning.table.mle["beta[Intercept]"]
    assert found.result["truth"]["values"] == {"beta[Intercept]": intercept, "beta[x]": -7, "sigma": 0.01}
    assert found.table.rmse.max() < 0.01


def test_the_other_probabilities_of_a_table_make_room_for_a_given_one():
    source = Source.open(compare("naive-bayes", "demo:election", target="vote", columns=["degree"], only="mle"))
    first = source.model.layout.names[2]
    p = with_given_values(source.model, source.truth, [f"{first}=0.25"])["p"]
    np.testing.assert_allclose(p, [[0.25, 0.75], source.truth["p"][1]])


def test_a_given_covariance_is_symmetric_and_moves_the_correlation():
    frame = pd.DataFrame({"a": [1.0, 2, 4, 3], "b": [2.0, 1, 5, 9]})
    source = Source.open(compare("mvnormal", frame, columns=["a", "b"], only="mle"))
    truth = with_given_values(source.model, source.truth, ["cov[a, b]=0"])
    np.testing.assert_allclose(truth["corr"], np.eye(2))
    for word, message in {"cov[a, b]=99": "not a possible covariance", "corr[a, b]=0": "follows from"}.items():
        with pytest.raises(InputError, match=message):
            with_given_values(source.model, source.truth, [word])


@pytest.mark.parametrize(
    ("kind", "model", "truth", "message"),
    [
        ("coverage", "normal", "row", "give just one of fitted, rows, prior"),
        ("coverage", "normal", ["rows", "mu=1"], "Cannot read 'rows'"),
        ("coverage", "normal", "mu=nan", "Cannot read"),
        ("coverage", "normal", "sigm=1", "did you mean sigma"),
        ("coverage", "normal", "sigma=0", "above 0"),
        ("coverage", "normal", ["mu=1", "MU=2"], "twice"),
        ("calibration", "normal", "rows", "for a coverage study"),
    ],
)
def test_a_bad_truth_is_refused(kind, model, truth, message):
    with pytest.raises(InputError, match=message):
        study(kind, model, truth=truth)


def test_resampled_rows_do_not_score_a_truth_on_a_boundary():
    frame = pd.DataFrame({"a": list("xxy"), "b": list("uvu"), "n": [5, 6, 7]})
    run = compare("categorical", frame, columns=["a", "b"], counts="n", only="mle")
    found = study("coverage", run, truth="rows", sizes=18, replicates=2, workers=1)
    assert set(found.table.parameter) == {"p[x, u]", "p[x, v]", "p[y, u]"}
    assert "The true value of p[y, v] is on a boundary" in found.conclusion


def test_rows_with_no_mle_have_no_truth():
    run = compare("logistic", pd.DataFrame({"x": [1, 2, 3, 4], "y": [0, 0, 1, 1]}), formula="y ~ x", only="mle")
    with pytest.raises(InputError, match="use --truth fitted"):
        study("coverage", run, truth="rows")


def test_a_rule_gains_nothing_by_skipping_the_hard_replicate():
    hard = np.r_[50.0, np.linspace(1, 2, 19)]
    skipping = np.r_[np.nan, hard[1:] + 0.01]
    scores = {Rule("a", "mle"): skipping, Rule("a", "posterior"): hard}
    scores = {rule: np.column_stack([np.zeros(20), bits]) for rule, bits in scores.items()}
    headline, averaging = conclusion({10: scores}, {"a": ()})
    assert "a (posterior) costs least: 1.5 bits" in headline
    assert "Within Monte Carlo error" not in headline  # the difference is the same in every replicate
    assert "1.51 bits with the MLE plugged in, and a cost of 1.5 bits" in averaging


def test_the_headline_says_when_a_classifier_sees_fewer_columns():
    run = compare("naive-bayes", "demo:penguins", target="sex", columns=["body_mass_g", "species"], only="mle")
    found = study("classifiers", run, sizes=100, replicates=2, workers=1)
    assert "bayes-classifier cannot use species" in found.result["conclusion"][0]
    assert found.table.extra_bits.min() == 0


def test_the_tolerance_band_holds_whole_curves_as_often_as_it_says():
    points, low, high = tolerance_band(100)
    ranks = np.random.default_rng(1).random((2000, 100, 1))
    curves = (ranks <= points).mean(axis=1) - points
    inside = ((low - 1e-9 <= curves) & (curves <= high + 1e-9)).all(axis=1)
    assert inside.mean() == pytest.approx(0.99, abs=four_errors(0.99, 2000))
