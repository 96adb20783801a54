"""Missing values are summed out of latent-class and naive-bayes, on both sides."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import ppl_models.latent_class
import ppl_models.naive_bayes
from mle_reference import latent_class, naive_bayes
from ppl_models.inference import Settings, infer
from ppl_models.problem import Problem
from reports import InputError, compare, load

TRUTH = latent_class.Params(np.array([0.6, 0.4]), np.array([[0.85, 0.15] * 5, [0.2, 0.8] * 5]), (2,) * 5)


@pytest.fixture(scope="module")
def answers():
    """Those who answer 1 to the first question skip many others, so the complete rows are a biased sample."""
    rng = np.random.default_rng(0)
    X = latent_class.simulate(TRUTH, 600, rng).astype(float)
    X[:, 1:][rng.random((600, 4)) < np.where(X[:, :1] == 1, 0.4, 0.05)] = np.nan
    return X


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(1)
    y = rng.integers(2, size=80)
    X = np.column_stack([rng.normal(50 + y), rng.random(80) < 0.3 + 0.4 * y, rng.normal(0, 1 + y)])
    X[rng.random(X.shape) < 0.25] = np.nan
    return X, y


def test_a_missing_answer_is_the_sum_over_its_levels():
    filled = [[1, a, 0, b, 1] for a, b in itertools.product((0, 1), repeat=2)]
    summed = np.logaddexp.reduce(latent_class.log_likelihood(TRUTH, filled))
    assert latent_class.log_likelihood(TRUTH, [[1, np.nan, 0, np.nan, 1]]) == pytest.approx([summed])


def test_the_fit_is_a_fixed_point_of_the_plain_steps_with_the_likelihoods_own_curvature(answers):
    params = latent_class.fit(answers, 2).params
    assert latent_class.m_step(latent_class.e_step(params, answers), answers).p == pytest.approx(params.p, abs=1e-6)

    def total(theta):
        p = np.stack([1 - theta[1:], theta[1:]], axis=-1).reshape(2, -1)
        return latent_class.log_likelihood(TRUTH._replace(weight=np.r_[1 - theta[0], theta[0]], p=p), answers).sum()

    top = np.r_[params.weight[1], params.p[:, 1::2].ravel()]
    steps = 1e-4 * np.eye(len(top))
    hessian = [
        [(total(top + a + b) - total(top + a - b) - total(top - a + b) + total(top - a - b)) / 4e-8 for a in steps]
        for b in steps
    ]
    found = latent_class.intervals(params, answers)
    se = np.r_[found["weight"].se[1], found["p"].se[:, 1::2].ravel()]
    assert se == pytest.approx(np.sqrt(np.diag(np.linalg.inv(-np.array(hessian)))), rel=1e-3)


def test_naive_bayes_fits_each_column_to_the_rows_that_have_it(mixed):
    X, y = mixed
    params = naive_bayes.fit(X, y, levels=(0, 2, 0))
    found = naive_bayes.intervals(params, X, y)
    for k in (0, 1):
        own = pd.DataFrame(X[y == k])
        assert params.mu[k] == pytest.approx(own[[0, 2]].mean().to_numpy())
        assert found["mu"].se[k] == pytest.approx(own[[0, 2]].sem().to_numpy())
        assert params.p[k, 1] == pytest.approx(own[1].mean())
        assert found["p"].se[k, 1] == pytest.approx(own[1].sem(ddof=0))
    assert params.weight[1] == pytest.approx(y.mean())


def test_the_twins_have_the_same_likelihood(answers, mixed):
    X, y = mixed
    cases = [
        (ppl_models.latent_class, (answers,), (2, TRUTH.levels), latent_class, TRUTH.levels),
        (ppl_models.naive_bayes, (X, y), ((0, 2, 0),), naive_bayes, (0, 2, 0)),
    ]
    for twin, data, structure, solver, levels in cases:
        problem = Problem(twin, (*data, *structure))
        chains = infer(problem, Settings(draws=100, least_ess=20, most_r_hat=2)).sample.chains
        draw = {name: values[0, 0] for name, values in chains.draws.items()}
        expected = solver.log_likelihood(solver.Params(**draw, levels=levels), *data).sum()
        assert chains.log_likelihood[0, 0] == pytest.approx(expected, rel=1e-6)
        assert problem.density.terms(problem.density.point_at(draw)[None])[0, 0] == pytest.approx(expected)


def test_a_run_keeps_the_rows_and_opens_again(answers, tmp_path, monkeypatch):
    monkeypatch.setattr("reports.output.report.render", lambda *_: "<p>")
    table = pd.DataFrame(np.vstack([answers, np.full(5, np.nan)]), columns=list("abcde"))
    fit = compare("latent-class", table, components=2, only="mle", out=tmp_path / "run")
    weight = fit.result["parameters"][1]
    assert weight["ci_low"] < 0.4 < weight["ci_high"]
    assert fit.result["rows"]["used"] == 600
    assert [one["code"] for one in fit.result["findings"]] == ["all-columns", "rows-dropped", "summed-out"]
    assert load(tmp_path / "run").result["rows"] == fit.result["rows"]

    counted = table.value_counts(dropna=False).reset_index()
    again = compare("latent-class", counted, components=2, counts="count", only="mle").result
    assert again["rows"]["digest"] == fit.result["rows"]["digest"]
    assert again["parameters"][1]["se"] == pytest.approx(weight["se"])


def test_a_class_with_no_value_has_no_mle_and_a_column_with_none_is_refused(mixed):
    X, y = mixed
    table = pd.DataFrame({"x": np.where(y == 0, X[:, 0], np.nan), "z": X[:, 2], "y": y})
    result = compare("naive-bayes", table, target="y", only="mle").result
    assert not result["frequentist"]["exists"]
    assert "mu[1, x]" in next(one["message"] for one in result["findings"] if one["code"] == "unidentified")
    with pytest.raises(InputError, match="'x' is missing in every row"):
        compare("naive-bayes", table.assign(x=np.nan), target="y", only="mle")


def test_a_question_counts_only_the_known_values(mixed):
    X, y = mixed
    table = pd.DataFrame({"x": X[:, 0], "b": X[:, 1], "z": X[:, 2], "y": y})
    answers = compare("naive-bayes", table, target="y", only="mle", ask="mu[1, z] - mu[0, z] = 0").result["answers"]
    welch = stats.ttest_ind(X[y == 1, 2], X[y == 0, 2], equal_var=False, nan_policy="omit")
    assert answers[0]["p_value"] == pytest.approx(welch.pvalue)
