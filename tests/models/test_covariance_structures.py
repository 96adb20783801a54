"""Tied and diagonal covariances, on both sides and in a run."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture

import ppl_models.bayes_classifier
import ppl_models.gaussian_mixture
from mle_reference import bayes_classifier, gaussian_mixture, naive_bayes
from ppl_models.inference import Settings, infer
from ppl_models.priors import Priors
from ppl_models.problem import Problem
from reports import compare, load

RNG = np.random.default_rng(0)
Y = RNG.integers(2, size=150)
X = RNG.normal(size=(150, 2)) @ [[1, 0.5], [0, 2]] + np.outer(Y, [3, -4])
TABLE = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y})
each_structure = pytest.mark.parametrize("structure", ["tied", "diagonal"])


@each_structure
def test_the_mixtures_maximum_is_scikit_learns_and_the_plain_steps(structure):
    fit = gaussian_mixture.fit(X, 2, structure=structure)
    name = {"tied": "tied", "diagonal": "diag"}[structure]
    peer = GaussianMixture(2, covariance_type=name, reg_covar=0, tol=1e-12, max_iter=2000, random_state=0).fit(X)
    assert fit.log_likelihood == pytest.approx(peer.score(X) * len(X), abs=1e-6)
    again = gaussian_mixture.m_step(gaussian_mixture.e_step(fit.params, X), X, structure=structure)
    assert again.cov == pytest.approx(fit.params.cov, abs=1e-5)
    result = compare("gaussian-mixture", TABLE[["a", "b"]], components=2, covariance=structure, only="mle").result
    assert result["frequentist"]["bic"] == pytest.approx(peer.bic(X), abs=1e-5)


@each_structure
def test_the_mixtures_standard_errors_are_the_likelihoods_own_curvature(structure):
    def free(params):
        of_cov = params.cov[0][np.triu_indices(2)] if structure == "tied" else params.cov[:, [0, 1], [0, 1]]
        return np.r_[params.weight[0], params.mu.ravel(), of_cov.ravel()]

    def total(theta):
        cov = [theta[[[5, 6], [6, 7]]]] * 2 if structure == "tied" else [np.diag(theta[5:7]), np.diag(theta[7:])]
        params = gaussian_mixture.Params(np.r_[theta[0], 1 - theta[0]], theta[1:5].reshape(2, 2), np.array(cov))
        return gaussian_mixture.log_likelihood(params, X).sum()

    params = gaussian_mixture.fit(X, 2, structure=structure).params
    top = free(params)
    steps = 1e-4 * np.eye(len(top))
    hessian = [
        [(total(top + a + b) - total(top + a - b) - total(top - a + b) + total(top - a - b)) / 4e-8 for a in steps]
        for b in steps
    ]
    found = gaussian_mixture.intervals(params, X, structure=structure)
    se = free(gaussian_mixture.Params(*(interval.se for interval in found.values())))
    assert se == pytest.approx(np.sqrt(np.diag(np.linalg.inv(-np.array(hessian)))), rel=1e-3)


def test_the_tied_classifier_is_linear_discriminant_analysis_with_pooled_intervals():
    params = bayes_classifier.fit(X, Y, structure="tied")
    peer = LinearDiscriminantAnalysis(solver="lsqr").fit(X, Y)
    assert bayes_classifier.class_probabilities(params, X) == pytest.approx(peer.predict_proba(X))
    found = bayes_classifier.intervals(params, X, Y, structure="tied")
    squares = len(X) * params.cov[0, 0, 0]
    assert found["cov"].low[1, 0, 0] == pytest.approx(squares / stats.chi2.ppf(0.975, 148))
    assert found["mu"].high[1, 0] == pytest.approx(
        stats.t.ppf(0.975, 148, params.mu[1, 0], np.sqrt(squares / 148 / Y.sum()))
    )


def test_the_diagonal_classifier_is_naive_bayes():
    params, naive = bayes_classifier.fit(X, Y, structure="diagonal"), naive_bayes.fit(X, Y)
    assert bayes_classifier.log_likelihood(params, X, Y) == pytest.approx(naive_bayes.log_likelihood(naive, X, Y))


@each_structure
def test_the_classifiers_covariance_has_its_standard_errors(structure):
    params = bayes_classifier.fit(X, Y, structure=structure)
    se = [interval.se.ravel() for interval in bayes_classifier.intervals(params, X, Y, structure=structure).values()]
    matrix = bayes_classifier.covariance(params, X, Y, structure=structure)
    assert np.sqrt(matrix.diagonal()) == pytest.approx(np.concatenate(se))
    assert matrix[6, 10] == (matrix[6, 6] if structure == "tied" else 0)  # the first variance of each class


@each_structure
def test_under_flat_priors_the_twins_map_is_the_mle(structure):
    settings = Settings(draws=100, least_ess=10, most_r_hat=2)
    cases = [
        (ppl_models.bayes_classifier, (X, Y), bayes_classifier.fit(X, Y, structure=structure)),
        (ppl_models.gaussian_mixture, (X, 2), gaussian_mixture.fit(X, 2, structure=structure).params),
    ]
    for twin, data, mle in cases:
        found = infer(Problem(twin, (*data, structure), priors=Priors("flat")), settings).map
        assert found["cov"][np.argsort(found["mu"][:, 0])] == pytest.approx(mle.cov, abs=1e-4)


@pytest.mark.parametrize(
    ("structure", "names"),
    [
        ("tied", ["cov[a, a]", "cov[a, b]", "cov[b, b]"]),
        ("diagonal", ["cov[1, a, a]", "cov[1, b, b]", "cov[2, a, a]", "cov[2, b, b]"]),
    ],
)
def test_a_run_reports_the_distinct_entries_and_opens_again(structure, names, tmp_path, monkeypatch):
    monkeypatch.setattr("reports.output.report.render", lambda *_: "<p>")
    fit = compare("gaussian-mixture", TABLE[["a", "b"]], components=2, covariance=structure, out=tmp_path / "run")
    assert [row["name"] for row in fit.result["parameters"]][6:] == names
    assert fit.result["verdict"] == "agree"
    assert load(tmp_path / "run").draws["cov"] == pytest.approx(fit.draws["cov"])


def test_unequal_spreads_are_misfit_for_tied_covariances():
    unequal = TABLE.assign(b=np.where(Y, 3, 1) * np.random.default_rng(1).normal(size=150))
    assert "tied covariances" in compare("bayes-classifier", unequal, target="y", covariance="tied", only="mle").misfit


def test_a_question_on_tied_means_is_the_pooled_t_test():
    fit = compare(
        "bayes-classifier", TABLE[:12], target="y", covariance="tied", only="mle", ask="mu[1, b] - mu[0, b] = 0"
    )
    expected = stats.ttest_ind(X[:12][Y[:12] == 1, 1], X[:12][Y[:12] == 0, 1])
    assert fit.result["answers"][0]["p_value"] == pytest.approx(expected.pvalue)
