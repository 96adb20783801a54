import pickle
from fractions import Fraction

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats

from mle_reference import linear
from mle_reference.numerics.errors import Collinear


def table(n=60, p=4, seed=0):
    rng = np.random.default_rng(seed)
    X = np.column_stack([np.ones(n), rng.normal(size=(n, p - 1))])
    return X, X @ rng.normal(size=p) + rng.normal(size=n)


def exact_solve(X, right):
    """(XᵀX)⁻¹ right, and X itself, in rational arithmetic."""
    rational = np.frompyfunc(Fraction, 1, 1)
    X = rational(X)
    system = np.column_stack([X.T @ X, right(X, rational)])
    for j in range(len(system)):
        pivot = system[j] / system[j, j]
        system = system - np.outer(system[:, j], pivot)
        system[j] = pivot
    return system[:, len(system) :], X


def exact_beta(X, y):
    return exact_solve(X, lambda X, rational: X.T @ rational(y))[0][:, 0].astype(float)


@pytest.mark.parametrize(("n", "p"), [(6, 1), (60, 4), (30_000, 9), (300, 70)])
def test_matches_statsmodels(n, p):
    X, y = table(n, p)
    fit, peer = linear.fit(X, y), sm.OLS(y, X).fit()
    interval = linear.intervals(fit, 0.9)["beta"]
    assert_allclose(fit.params.beta, peer.params, rtol=1e-9)
    assert_allclose(fit.covariance, peer.cov_params(), rtol=1e-7)
    assert_allclose(np.column_stack([interval.low, interval.high]), peer.conf_int(0.1), rtol=1e-8)
    assert_allclose(linear.p_values(fit), peer.pvalues, rtol=1e-7)
    assert_allclose(linear.log_likelihood(fit.params, X, y).sum(), peer.llf)
    _, low, high = linear.prediction_interval(fit, X[:5], 0.9)
    assert_allclose(np.column_stack([low, high]), peer.get_prediction(X[:5]).conf_int(obs=True, alpha=0.1))


def test_sigma_interval_is_chi_square():
    X, y = table()
    fit = linear.fit(X, y)
    sigma, rss = linear.intervals(fit)["sigma"], len(y) * fit.params.sigma**2
    assert_allclose(stats.chi2.cdf([rss / sigma.high**2, rss / sigma.low**2], 56), [0.025, 0.975])


def test_nist_noint1():
    """Certified values from NIST's Statistical Reference Datasets."""
    x = np.arange(60.0, 71)
    fit = linear.fit(x[:, None], x + 70)
    assert_allclose([*fit.params.beta, *fit.se], [2.07438016528926, 0.0165289256198347], rtol=1e-13)


@pytest.mark.parametrize("beta", [np.ones(6), 10.0 ** -np.arange(6)], ids=["Wampler1", "Wampler2"])
def test_an_exact_quintic_is_a_perfect_fit(beta):
    X = np.vander(np.arange(21.0), 6, increasing=True)
    y = np.round(X @ beta, 5)
    fit = linear.fit(X, y)
    assert fit.perfect
    assert fit.params.sigma == 0
    assert_allclose(fit.params.beta, beta, rtol=1e-11)
    assert (linear.log_likelihood(fit.params, X, y) == np.inf).all()


def test_tiny_noise_is_not_a_perfect_fit():
    X, noise = table()
    assert_allclose(
        linear.fit(X, X.sum(axis=1) + 1e-11 * noise).params.sigma, 1e-11 * linear.fit(X, noise).params.sigma, rtol=1e-3
    )


ILL_CONDITIONED = {
    "degree ten": lambda u: np.vander(-9 + 6 * u, 11, increasing=True),
    "cubic in year": lambda u: np.vander(np.round(1990 + 30 * u), 4, increasing=True),
    "milliseconds, intercept last": lambda u: np.vander(np.round(1.8e12 + 1e5 * u), 2),
    "milliseconds beside dummies": lambda u: np.column_stack(
        [np.round(1.8e12 + 1e5 * u), np.eye(2)[np.arange(len(u)) % 2]]
    ),
}


@pytest.mark.parametrize("kind", ILL_CONDITIONED)
def test_ill_conditioned_designs_match_rational_arithmetic(kind):
    rng = np.random.default_rng(1)
    u = rng.random(40)
    X, y = ILL_CONDITIONED[kind](u), np.sin(5 * u) + 0.1 * rng.normal(size=40)
    fit = linear.fit(X, y)
    assert_allclose(fit.params.beta, exact_beta(X, y), rtol=1e-6)
    solved, rows = exact_solve(X, lambda X, _: X[:3].T)
    leverage = (rows[:3] @ solved).diagonal().astype(float)
    mean, _, high = linear.prediction_interval(fit, X[:3])
    assert_allclose(high - mean, stats.t.ppf(0.975, fit.df) * fit.residual_sd * np.sqrt(1 + leverage), rtol=1e-5)


@pytest.mark.parametrize("unit", [1e-200, 1e-9, 1e12, 1e200])
def test_units_change_nothing_else(unit):
    X, y = table()
    scale = np.array([1, unit, 1, 1])
    fit, scaled = linear.fit(X, y), linear.fit(X * scale, y)
    assert_allclose(scaled.params.beta * scale, fit.params.beta)
    assert_allclose(scaled.se * scale, fit.se)


def test_weights_are_repeated_rows():
    X, y = table()
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    weighted, expanded = linear.fit(X, y, weights=counts), linear.fit(X.repeat(counts, axis=0), y.repeat(counts))
    for name, interval in linear.intervals(weighted).items():
        assert_allclose(interval[:3], linear.intervals(expanded)[name][:3])


@pytest.mark.parametrize("n", [20, 50_000])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_a_total_of_decimal_parts_is_refused(n, offset):
    X, y = table(n)
    parts = np.round(X[:, 1:] * 50 + [offset, 0, 0], 2)
    with pytest.raises(Collinear) as refusal:
        linear.fit(np.column_stack([X[:, 0], parts, np.round(parts[:, 0] + parts[:, 2], 2), y**2]), y)
    error = pickle.loads(pickle.dumps(refusal.value))  # as it comes back from a worker process
    assert (error.column, error.others) == (4, (1, 3))


@pytest.mark.parametrize(
    ("extra", "column", "others"),
    [(np.zeros(60), 4, ()), (np.full(60, 0.1), 4, (0,)), (np.eye(3)[np.arange(60) % 3], 6, (0, 4, 5))],
)
def test_zero_constant_and_redundant_dummy_columns_are_refused(extra, column, others):
    X, y = table()
    with pytest.raises(Collinear) as refusal:
        linear.fit(np.column_stack([X, extra]), y)
    assert (refusal.value.column, refusal.value.others) == (column, others)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([[1, 2], [1, 3]], [1, 2], "more than 2 rows"),
        ([[1], [np.inf], [2]], [1, 2, 3], "X must be finite"),
        ([[1], [np.nan], [2]], [1, 2, 3], "X must be finite"),
        ([[1], [3], [2]], [1, np.nan, 3], "y must be finite"),
        ([1, 2, 3], [1, 2, 3], "matrix"),
    ],
)
def test_bad_input(X, y, message):
    with pytest.raises(ValueError, match=message):
        linear.fit(X, y)


def test_simulated_data_give_back_their_parameters():
    X, _ = table(20_000, 3)
    truth = linear.Params(np.array([1.0, -2, 0.5]), 3.0)
    found = linear.intervals(linear.fit(X, linear.simulate(truth, X, np.random.default_rng(1))), 0.9999)
    for name, value in truth._asdict().items():
        assert np.all((found[name].low < value) & (value < found[name].high))
