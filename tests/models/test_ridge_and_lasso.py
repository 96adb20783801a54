"""Regressions that only a prior can decide, and the MAP under Laplace priors."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge

from ppl_models import linear
from ppl_models.engine.graph import without_c_compiler
from ppl_models.engine.sampling import Settings
from ppl_models.inference import infer, sample_only
from ppl_models.priors import Priors
from ppl_models.problem import Problem
from reports import InputError, compare, load

SIGMA_NEAR_1 = "LogNormal(0, 0.01)"


def table(rows, predictors, collinear=False):
    """The predictors as an array, and a frame of them with a response y."""
    rng = np.random.default_rng(1)
    X = rng.normal(size=(rows, predictors)) + 0.5 * rng.normal(size=(rows, 1))
    if collinear:
        X[:, -1] = X[:, 0] + X[:, 1]
    frame = pd.DataFrame(X).add_prefix("x")
    return X, frame.assign(y=3 + 2 * X[:, 0] - X[:, 1] + rng.normal(size=rows))


def slopes(fit, column):
    return fit.table[column].filter(like="x").to_numpy(float)


@pytest.mark.parametrize("shape", [(8, 20), (8, 7), (30, 4, True)])
def test_the_map_under_normal_priors_is_ridge(shape):
    X, frame = table(*shape)
    prior = {"beta": "Normal(0, 0.5)", "sigma": SIGMA_NEAR_1}
    fit = compare("linear", frame, formula="y ~ .", priors="flat", prior=prior)
    ridge = Ridge(alpha=(fit.table["map"]["sigma"] / 0.5) ** 2).fit(X, frame.y)
    assert_allclose(fit.table["map"][:-1], [ridge.intercept_, *ridge.coef_], atol=1e-9)
    assert fit.verdict == "no-mle"
    assert fit.table[["mle", "ci_low", "p_value"]].isna().all(axis=None)
    assert "unidentified" in [finding["code"] for finding in fit.result["findings"]]


def test_the_posterior_with_more_predictors_than_rows_is_the_closed_form(tmp_path):
    """Given σ, y is Normal(0, σ²I + XXᵀ), and β is normal too. σ is summed out on a grid."""
    X, frame = table(6, 9)
    fit = compare("linear", frame, formula="y ~ 0 + .", prior={"beta": "Normal(0, 1)", "sigma": "HalfNormal(2)"})
    y = frame.y.to_numpy()
    sigma = np.arange(0.005, 10, 0.01)
    covariances = sigma[:, None, None] ** 2 * np.eye(6) + X @ X.T
    weights = stats.halfnorm(scale=2).pdf(sigma) * [stats.multivariate_normal(cov=one).pdf(y) for one in covariances]
    gains = np.linalg.solve(covariances, X)
    means = y @ gains
    mean = np.average(means, axis=0, weights=weights)
    variance = np.average(1 - (X * gains).sum(axis=1) + (means - mean) ** 2, axis=0, weights=weights)
    found = fit.table
    assert (abs(found["mean"] - [*mean, np.average(sigma, weights=weights)]) < 4 * found["mcse"]).all()
    assert (abs(slopes(fit, "sd") - np.sqrt(variance)) < 4 * slopes(fit, "mcse_sd")).all()
    assert found["map"].isna().all()  # the density grows without limit as σ falls to 0

    saved = load(fit.save(tmp_path))
    predicted = saved.predict(frame)
    assert predicted.mle_mean.isna().all()
    assert_allclose(predicted.posterior_mean, X @ slopes(fit, "mean"))
    effect, point, *_ = saved.ask("effect(x0)", "beta[x0] = 0", "terms").to_dict("records")
    assert effect["median"] == pytest.approx(point["median"])
    assert pd.isna([effect["mle"], effect["p_value"], point["log_bayes_factor"]]).all()


@pytest.mark.parametrize("shape", [(40, 8), (12, 20)])
def test_the_map_under_laplace_priors_is_the_lasso_with_its_exact_zeros(shape):
    X, frame = table(*shape)
    priors = Priors("flat", custom={"beta": "Laplace(0, 0.2)", "sigma": SIGMA_NEAR_1})
    problem = Problem(linear, (np.column_stack([np.ones(len(X)), X]), frame.y.to_numpy()), priors=priors)
    with without_c_compiler(), np.errstate(all="ignore"):
        mode = linear.find_map(problem).values
    lasso = Lasso(alpha=mode["sigma"] ** 2 / 0.2 / len(X), tol=1e-14, max_iter=100_000).fit(X, frame.y)
    assert 0 < np.count_nonzero(lasso.coef_) < X.shape[1]
    assert_array_equal(mode["beta"][1:] == 0, lasso.coef_ == 0)
    assert_allclose(mode["beta"][1:], lasso.coef_, atol=1e-7)


def test_the_lasso_on_more_predictors_than_rows_matches_importance_sampling_from_the_prior():
    X, frame = table(4, 5)
    y, counts = frame.y.to_numpy(), np.array([1.0, 2, 1, 1])
    custom = {"beta": "Laplace(0.1, 0.4)", ("beta", 1): "Normal(1, 0.5)", "sigma": "LogNormal(0, 0.5)"}
    problem = Problem(linear, (np.column_stack([np.ones(4), X]), y), counts, Priors("flat", custom=custom))
    sample = sample_only(problem)
    assert sample.chains.sampler == "lasso-gibbs"

    rng, size = np.random.default_rng(0), 400_000
    beta = np.column_stack([rng.normal(1, 0.5, size), rng.laplace(0.1, 0.4, (size, 4))])
    sigma = rng.lognormal(0, 0.5, size)
    residuals = y - beta @ X.T
    centre = np.average(residuals, axis=1, weights=counts)  # the flat intercept is normal about this
    weights = sigma ** (1 - counts.sum()) * np.exp(-((residuals - centre[:, None]) ** 2 @ counts) / (2 * sigma**2))
    expected = np.column_stack([rng.normal(centre, sigma / np.sqrt(counts.sum())), beta, sigma])
    sd = np.sqrt(np.cov(expected.T, aweights=weights).diagonal())
    found = np.column_stack([np.concatenate(sample.draws["beta"]), sample.draws["sigma"].ravel()])
    four_errors = 4 / np.sqrt(Settings().least_ess)
    assert_allclose(found.mean(axis=0) / sd, np.average(expected, axis=0, weights=weights) / sd, atol=four_errors)
    assert_allclose(found.std(axis=0), sd, rtol=four_errors)

    density = problem.density
    terms = density.terms(np.array([density.point_at({"beta": draw[:-1], "sigma": draw[-1]}) for draw in found[:5]]))
    assert_allclose(sample.chains.log_likelihood[0, :5], terms[:, 0])
    assert_allclose(np.diff(sample.chains.log_prior[0, :5]), np.diff(terms[:, 1]))


def test_the_lasso_is_sampled_although_its_mode_lies_far_down_a_funnel():
    X, frame = table(30, 60)
    priors = Priors(custom={"beta": "Laplace(0, 0.2)", "sigma": "LogNormal(0, 0.8)"})
    posterior = infer(Problem(linear, (np.column_stack([np.ones(len(X)), X]), frame.y.to_numpy()), priors=priors))
    # With no residual, the density of σ is in proportion to σ^−(rows + 1) exp(−log²σ / (2 × 0.8²)).
    assert np.log(posterior.map["sigma"]) == pytest.approx(-31 * 0.8**2, abs=1e-3)
    assert posterior.sample.chains.sampler == "lasso-gibbs"
    assert not posterior.sample.diagnostics.problems
    assert posterior.sample.draws["sigma"].min() > 0.01


def test_logistic_regression_with_more_predictors_than_rows(tmp_path):
    X, frame = table(10, 12)
    frame["y"] = frame.y > frame.y.median()
    fit = compare("logistic", frame, formula="y ~ .", priors="flat", prior={"beta": "Normal(0, 0.5)"}, out=tmp_path)
    ridge = LogisticRegression(alpha=4, solver="newton-cholesky", tol=1e-12).fit(X, frame.y)
    assert_allclose(slopes(fit, "map"), ridge.coef_[0], atol=1e-6)
    assert fit.verdict == "no-mle"
    assert fit.predict(frame).mle_decision.isna().all()


def test_poisson_regression_on_collinear_columns():
    X, frame = table(30, 3, collinear=True)
    frame["y"] = frame.y.abs().round()
    fit = compare("poisson", frame, formula="y ~ .", priors="flat", prior={"beta": "Normal(0, 0.5)"})
    ridge = PoissonRegressor(alpha=4 / 30, solver="newton-cholesky", tol=1e-12).fit(X, frame.y)
    assert_allclose(slopes(fit, "map"), ridge.coef_, atol=1e-6)


def test_softmax_leaves_to_the_prior_what_collinear_columns_do_not_decide():
    _, frame = table(30, 3, collinear=True)
    frame["y"] = pd.qcut(frame.y, 3, labels=list("abc"))
    fit = compare("softmax", frame, formula="y ~ .", prior={"beta": "Normal(0, 1)"})
    unseen = fit.draws["beta"][..., 1:] @ np.array([1, 1, -1]) / np.sqrt(3)
    assert unseen.std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("shape", "prior", "message"),
    [
        ((5, 8), {}, r"Too few rows.*--prior 'beta=Normal"),
        ((5, 8), {"sigma": "HalfNormal(1)"}, "Too few rows"),
        ((30, 4, True), {}, r"'x3' is an exact combination.*--prior 'beta=Normal"),
        ((30, 4, True), {"beta[x2]": "Normal(0, 1)"}, "'x3' is an exact combination of 'x0', 'x1'"),
        ((30, 4, True), {"beta": "Flat"}, "exact combination"),
    ],
)
def test_priors_that_do_not_cover_the_collinear_columns_are_refused(shape, prior, message):
    _, frame = table(*shape)
    with pytest.raises(InputError, match=message):
        compare("linear", frame, formula="y ~ .", prior=prior)


def test_a_prior_on_one_of_the_collinear_columns_is_enough_and_the_data_leave_it_alone():
    _, frame = table(30, 4, collinear=True)
    fit = compare("linear", frame, formula="y ~ .", priors="jeffreys", prior={"beta[x3]": "Normal(5, 2)"})
    row = fit.table.loc["beta[x3]"]
    assert row["map"] == pytest.approx(5)
    assert abs(row["sd"] - 2) < 4 * row["mcse_sd"]


def test_jeffreys_prior_on_sigma_has_no_posterior_when_the_rows_can_be_fitted_exactly():
    _, frame = table(6, 9)
    fit = compare("linear", frame, formula="y ~ .", priors="jeffreys", prior={"beta": "Normal(0, 1)"})
    assert fit.verdict == "no-posterior"
