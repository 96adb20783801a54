import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

from mle_reference import logistic
from mle_reference.numerics.errors import Collinear
from mle_reference.optimize.likelihood import value_and_score
from mle_reference.regression import firth, logit_fit
from mle_reference.uncertainty import profile_search

SOLVERS = ["newton", "gd", "sgd"]


def table(n=150, p=4, seed=0, strength=0.7):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.ones(n), rng.normal(size=(n, p - 1))])
    return X, logistic.simulate(logistic.Params(strength * rng.normal(size=p)), X, rng)


def rare_level(n=80):
    """The last column marks five rows that all have y = 0."""
    X, y = table(n)
    X[:, -1], y[:5] = np.arange(n) < 5, 0
    return X, y


def objective(beta, X, y, penalised):
    eta = X @ beta
    information = X.T @ (X * stats.logistic.pdf(eta)[:, None])
    return special.log_expit((2 * y - 1) * eta).sum() + (np.linalg.slogdet(information)[1] / 2 if penalised else 0)


def profile(j, value, beta, X, y, penalised):
    def loss(rest):
        return -objective(np.insert(rest, j, value), X, y, penalised)

    return -optimize.minimize(loss, np.delete(beta, j)).fun


@pytest.mark.parametrize(("n", "p"), [(20, 1), (150, 4), (40_000, 6)])
def test_matches_statsmodels(n, p):
    X, y = table(n, p)
    fit, peer = logistic.fit(X, y), sm.Logit(y, X).fit(disp=False)
    assert fit.converged
    assert fit.separation is None
    assert_allclose(fit.params.beta, peer.params, rtol=1e-6, atol=1e-8)
    assert_allclose(fit.covariance, peer.cov_params(), rtol=1e-6)
    assert_allclose(fit.log_likelihood, peer.llf)
    assert_allclose(logistic.log_likelihood(fit.params, X, y), peer.model.loglikeobs(fit.params.beta))
    assert_allclose(logistic.predict(fit, X), peer.predict(), rtol=1e-6)


def test_derivatives_match_finite_differences():
    X, y = table()
    likelihood = logit_fit.prepare(X, y, np.linspace(0.5, 2, len(y))).likelihood
    theta = np.array([0.3, -0.2, 0.5, 0.1])

    def slope(f):
        return np.array([(f(theta + h) - f(theta - h)) / 2e-5 for h in 1e-5 * np.eye(4)])

    root = likelihood.quadratic(theta).covariance_root
    curvature = -slope(lambda t: value_and_score(likelihood, t)[1])
    assert_allclose(root @ root.T, np.linalg.inv(curvature), rtol=1e-6)
    for objective in (likelihood, firth.Penalised(likelihood), firth.surface(likelihood).objective):
        expected = slope(lambda t, objective=objective: value_and_score(objective, t)[0])
        assert_allclose(value_and_score(objective, theta)[1], expected, rtol=1e-6)


@pytest.mark.parametrize("solver", SOLVERS)
def test_solvers_converge_on_unscaled_data(solver):
    X, y = table()
    scale = np.array([1, 1e4, 1e-9, 1e6])
    reference, fit = logistic.fit(X, y), logistic.fit(X * scale + [0, 1.8e12, 0, 0], y, solver=solver)
    error = (fit.params.beta * scale - reference.params.beta) / np.sqrt(reference.covariance.diagonal())
    assert fit.converged
    assert np.abs(error[1:]).max() < fit.distance + 1e-6
    assert len(fit.losses) == len(fit.updates) == len(fit.seconds) == fit.iterations + 1
    assert_allclose(fit.losses[[0, -1]], [np.log(2), -fit.log_likelihood / len(y)])


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("n", [150, 5000])
def test_distance_is_truthful_when_stopped_early(solver, n):
    X, y = table(n)
    best, early = logistic.fit(X, y), logistic.fit(X, y, solver=solver, epochs=1)
    gap = early.params.beta - best.params.beta
    assert early.iterations == 1
    assert not early.converged
    assert_allclose(early.distance, np.sqrt(gap @ np.linalg.solve(best.covariance, gap)), rtol=0.05)
    assert_allclose(logistic.intervals(early, X, y)["beta"].low, logistic.intervals(best, X, y)["beta"].low, rtol=1e-6)


def test_a_learning_rate_that_is_too_high_is_reported():
    fit = logistic.fit(*table(), solver="gd", learning_rate=1e4, epochs=20)
    assert not fit.converged
    assert fit.distance > 100
    assert fit.separation is None


def test_sgd_batches_and_seeds():
    X, y = table()
    first, again, other = (logistic.fit(X, y, solver="sgd", epochs=3, batch_size=32, seed=s) for s in (1, 1, 2))
    assert_array_equal(first.updates, [0, 5, 10, 15])
    assert_array_equal(first.losses, again.losses)
    assert first.losses[-1] != other.losses[-1]
    assert logistic.fit(X, y, solver="sgd", batch_size=32).converged


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("data", [table, rare_level])
def test_weights_are_repeated_rows(data, solver):
    X, y = data()
    counts = np.random.default_rng(0).integers(0, 4, len(y))

    def answers(*given):
        fit = logistic.fit(*given, solver=solver, epochs=20)
        interval = logistic.intervals(fit, *given)["beta"]
        return [fit.params.beta, *interval[:3], logistic.p_values(fit, *given), logistic.firth(*given).beta]

    assert_allclose(answers(X, y, counts), answers(X.repeat(counts, axis=0), y.repeat(counts)), rtol=1e-5)


@pytest.mark.parametrize("steps", [profile_search.MOST_STEPS, 0], ids=["together", "one at a time"])
@pytest.mark.parametrize("data", [table(), table(25, 3, strength=2), rare_level(), rare_level(4000)])
def test_intervals_and_tests_match_direct_profiling(data, steps, monkeypatch):
    monkeypatch.setattr(profile_search, "MOST_STEPS", steps)
    fit = logistic.fit(*data)
    penalised = fit.separation is not None
    beta = (logistic.firth(*data) if penalised else fit.params).beta
    interval, p_values = logistic.intervals(fit, *data, level=0.9)["beta"], logistic.p_values(fit, *data)
    assert interval.method == ("firth-profile" if penalised else "profile")
    assert ((interval.low < beta) & (beta < interval.high)).all()
    for j in range(len(beta)):
        values = interval.low[j], interval.high[j], 0
        ratios = [2 * (objective(beta, *data, penalised) - profile(j, t, beta, *data, penalised)) for t in values]
        assert_allclose(stats.chi2.sf(ratios, 1), [0.1, 0.1, p_values[j]], rtol=1e-4)


@pytest.mark.parametrize("counts", [[7, 3, 2, 9], [7, 3, 0, 9], [7, 0, 0, 9]])
def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table(counts):
    """Firth (1993), Biometrika 80: this holds for any saturated model."""
    a, b, c, d = np.array(counts) + 0.5
    beta = logistic.firth([[1, 0], [1, 0], [1, 1], [1, 1]], [0, 1, 0, 1], weights=counts).beta
    assert_allclose(beta, np.log([b / a, a * d / (b * c)]), rtol=1e-7)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("n", [80, 20_000])
def test_quasi_separation_keeps_the_finite_limits(n, solver):
    X, y = rare_level(n)
    fit, rest = logistic.fit(X, y, solver=solver, epochs=10), logistic.fit(X[5:, :-1], y[5:])
    assert not fit.separation.complete
    assert_array_equal(fit.separation.infinite, [False, False, False, True])
    assert_array_equal(fit.separation.rows, np.arange(n) < 5)
    assert_allclose(fit.params.beta, [*rest.params.beta, np.nan], rtol=1e-6)
    assert_allclose(fit.covariance[:3, :3], rest.covariance, rtol=1e-6)
    assert_allclose(fit.log_likelihood, rest.log_likelihood)
    assert_allclose(logistic.predict(fit, X), [0] * 5 + [*logistic.predict(rest, X[5:, :-1])], rtol=1e-6)


@pytest.mark.parametrize("origin", [0, 1.8e12])
def test_predictions_in_the_gap_of_a_complete_separation_have_no_limit(origin):
    fit = logistic.fit(np.vander(origin + np.array([1, 2, 3, 6, 7]), 2), [0, 0, 0, 1, 1])
    assert fit.separation.complete
    assert fit.separation.infinite.all()
    assert fit.log_likelihood == 0
    assert_array_equal(logistic.predict(fit, np.vander(origin + np.array([-5, 3, 4, 6, 50]), 2)), [0, 0, np.nan, 1, 1])


def test_ties_on_the_boundary_keep_their_own_proportion():
    fit = logistic.fit(np.vander([0.1, 0.3, 0.3, 0.3, 0.7], 2), [0, 0, 1, 1, 1])
    assert fit.separation.infinite.all()
    assert_allclose(logistic.predict(fit, np.vander([0.29, 0.3, 0.31], 2)), [0, 2 / 3, 1])


@pytest.mark.parametrize("overlap", [1e-3, 1e-6, 1e-9])
def test_a_slight_overlap_is_not_separation(overlap):
    X, y = np.vander([-2, -1, overlap, 0, 1, 2], 2), [0, 0, 0, 1, 1, 1]
    fit = logistic.fit(X, y)
    assert fit.separation is None
    assert fit.converged


@pytest.mark.parametrize("far", [1e4, 1e9, 1e12])
def test_a_far_outlier_on_the_right_side_is_not_separation(far):
    X, y = table()
    reference = logistic.fit(X, y)
    fit = logistic.fit(np.vstack([X, [1, far, 0, 0]]), [*y, reference.params.beta[1] > 0])
    assert fit.separation is None
    assert_allclose(fit.params.beta, reference.params.beta, rtol=1e-5)


@pytest.mark.parametrize("seed", range(25))
def test_separated_rows_match_one_large_linear_program(seed):
    X, y = table(14, 4, seed, strength=1.5)
    X, y[:2] = np.round(X), [0, 1]
    A, n = X * (2 * y - 1)[:, None], len(y)
    bounds = [(None, None)] * 4 + [(0, 1)] * n
    expected = optimize.linprog([0] * 4 + [-1] * n, np.hstack([-A, np.eye(n)]), np.zeros(n), bounds=bounds).x[4:] > 0.5
    found = logistic.fit(X, y).separation
    assert_array_equal(found.rows if found else False, expected)


def test_log_likelihood_is_right_in_the_tails_and_off_the_support():
    terms = logistic.log_likelihood(logistic.Params(np.ones(1)), [[1e4], [50], [0]], [0, 1, 2])
    assert_allclose(terms, [-1e4, -np.exp(-50), -np.inf])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": [0, 1, 2]}, "only 0 and 1"),
        ({"weights": [0, 1, 0]}, "both outcomes"),
        ({"X": [[1], [np.nan], [3]]}, "finite"),
        ({"solver": "adam"}, "solver"),
        ({"solver": "gd", "learning_rate": -1}, "learning_rate"),
        ({"epochs": 0}, "epochs"),
    ],
)
def test_bad_input(change, message):
    with pytest.raises(ValueError, match=message):
        logistic.fit(**{"X": [[1], [2], [3]], "y": [0, 1, 0]} | change)


def test_collinear_columns_are_refused():
    X, y = table()
    with pytest.raises(Collinear, match=r"column 4 .* \[1, 2\]"):
        logistic.fit(np.column_stack([X, X[:, 1] - X[:, 2]]), y)


@pytest.mark.parametrize("far", [30, 1e3])
def test_firth_finds_the_higher_maximum_beside_a_far_row(far):
    X, _ = table(p=2)
    y = logistic.simulate(logistic.Params(np.array([0, 2.0])), X, np.random.default_rng(0))
    X[0, 1], y[0] = far, 1
    best = min(optimize.minimize(lambda b: -objective(b, X, y, True), [0, slope]).fun for slope in (0, 2))
    assert objective(logistic.firth(X, y).beta, X, y, True) > -best - 1e-8
