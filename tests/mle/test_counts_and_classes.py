"""Poisson, binomial and softmax regression against statsmodels, closed forms and brute force."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, special, stats

from mle_reference import binomial, logistic, poisson, softmax
from mle_reference.numerics.errors import NoEstimate

pytestmark = pytest.mark.filterwarnings("error")
TIGHT = {"tol": 1e-12, "tol_criterion": "params"}


def design(n, rng, p=3):
    return np.column_stack([np.ones(n), rng.normal(size=(n, p - 1))])


def levels(codes):
    """An intercept, and an indicator for each level but the first."""
    X = np.eye(max(codes) + 1)[codes]
    X[:, 0] = 1
    return X


def profile_drop(objective, best, j, value):
    """How far the objective's maximum falls with entry j held at a value, by SciPy."""
    held = optimize.minimize(lambda rest: -objective(np.insert(rest, j, value)), np.delete(best, j), tol=1e-9)
    return objective(best) + held.fun


def penalised(model, shape, X, y, *exposure):
    def objective(beta):
        params = model.Params(beta.reshape(shape))
        information = model.information(params, X, *exposure)
        return model.log_likelihood(params, X, y, *exposure).sum() + np.linalg.slogdet(information)[1] / 2

    return objective


@pytest.mark.parametrize(("n", "rate", "unit"), [(60, 1, 1), (60, 1e7, 1), (60, 1, 1e9), (40_000, 0.05, 1e-6)])
def test_poisson_matches_statsmodels(n, rate, unit):
    rng = np.random.default_rng(n)
    X, t, w = design(n, rng), rng.lognormal(size=n), rng.integers(1, 4, n)
    y = rng.poisson(rate * t * np.exp(X @ [0, 0.5, -0.3]))
    fit = poisson.fit(X, y, unit * t, weights=w)
    peer = sm.GLM(y, X, sm.families.Poisson(), exposure=unit * t, freq_weights=w).fit(**TIGHT)
    assert fit.converged
    assert fit.iterations < 10
    assert_allclose((fit.params.beta - peer.params) / peer.bse, 0, atol=1e-6)
    assert_allclose(fit.covariance, peer.cov_params(), rtol=1e-6)
    assert_allclose(fit.log_likelihood, peer.llf, rtol=1e-7)
    interval = poisson.intervals(fit, X, y, unit * t, weights=w)["beta"]
    for end in (interval.low[1], interval.high[1]):
        offset = np.log(unit * t) + end * X[:, 1]
        held = sm.GLM(y, X[:, [0, 2]], sm.families.Poisson(), offset=offset, freq_weights=w).fit(**TIGHT)
        assert 2 * (peer.llf - held.llf) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-3)


@pytest.mark.parametrize("count", [3, 30], ids=["few levels", "many levels"])
def test_a_level_with_no_events_has_a_rate_of_zero_and_half_an_event_by_firth(count):
    rng = np.random.default_rng(0)
    level = np.arange(4 * count) % count
    X, t = levels(level), rng.uniform(1, 3, len(level))
    y = np.where(level == 2, 0, 1 + rng.poisson(t))
    events, time = np.bincount(level, y), np.bincount(level, t)
    fit = poisson.fit(X, y, t)
    assert_array_equal(fit.separation.rows, level == 2)
    assert_array_equal(np.isnan(fit.params.beta), np.arange(count) == 2)
    rate, low, high = poisson.rate_interval(fit, X[:count])
    assert_allclose(rate, events / time)
    assert_allclose(np.log(high / low)[:2], 2 * 1.959964 / np.sqrt(events[:2]), rtol=1e-6)
    assert fit.log_likelihood == pytest.approx(stats.poisson.logpmf(y, rate[level] * t).sum())
    firth = poisson.firth(X, y, t)
    assert_allclose(poisson.mean(firth, X[:count]), (events + 0.5) / time, rtol=1e-6)
    interval = poisson.intervals(fit, X, y, t)["beta"]
    for end in (interval.low[2], interval.high[2]):
        drop = profile_drop(penalised(poisson, count, X, y, t), firth.beta, 2, end)
        assert drop == pytest.approx(1.920729, abs=1e-3)


def test_zeros_that_no_direction_can_lower_together_leave_a_maximum():
    X = np.column_stack([np.ones(5), [-2, -1, 0, 1, 2]])
    assert poisson.fit(X, [0, 0, 3, 0, 0]).converged
    at_the_edge = poisson.fit(X, [0, 0, 0, 0, 3])
    assert_allclose(poisson.predict(at_the_edge, [[1, 1], [1, 2], [1, 3]]), [0, 3, np.inf])


def test_a_new_count_is_within_its_limits_often_enough():
    rng = np.random.default_rng(0)
    hits = []
    for past, future in rng.poisson([8, 80], (300, 2)):
        if past:
            _, low, high = poisson.prediction_interval(poisson.fit([[1.0]], [past]), [[1.0]], 10.0)
            hits.append(low[0] <= future <= high[0])
    assert np.mean(hits) > 0.95 - 2 * np.sqrt(0.05 * 0.95 / 300)


def test_totals_match_statsmodels():
    rng = np.random.default_rng(1)
    X, m = design(30, rng), rng.integers(1, 40, 30)
    y = rng.binomial(m, special.expit(X @ [-1, 2, 0.5]))
    fit = binomial.fit(X, y, m)
    peer = sm.GLM(np.column_stack([y, m - y]), X, sm.families.Binomial()).fit(**TIGHT)
    assert_allclose(fit.params.beta, peer.params, rtol=1e-7)
    assert_allclose(np.linalg.inv(binomial.information(fit.params, X, m)), peer.cov_params(), rtol=1e-6)
    assert_allclose([fit.log_likelihood, binomial.log_likelihood(fit.params, X, y, m).sum()], peer.llf)
    assert_allclose(binomial.score(fit.params, X, y, m), 0, atol=1e-6)


def test_separated_totals_are_marked_by_row():
    fit = binomial.fit(levels([0, 1, 2, 1]), [3, 0, 2, 0], [5, 5, 9, 4])
    assert_array_equal(fit.separation.rows, [False, True, False, True])


@pytest.mark.parametrize(("n", "classes", "origin"), [(200, 3, 0), (300, 6, 1e5), (30_000, 4, 0)])
def test_softmax_matches_statsmodels(n, classes, origin):
    rng = np.random.default_rng(classes)
    X = design(n, rng)
    y = softmax.simulate(softmax.Params(rng.normal(0, 0.7, (classes - 1, 3))), X, rng)
    peer = sm.MNLogit(y, X).fit(disp=False, tol=1e-12)
    fit = softmax.fit(X + np.array([0, 0, origin]), y)
    assert fit.converged
    assert_allclose(fit.params.beta[:, 1:], peer.params.T[:, 1:], rtol=1e-6)
    assert_allclose(np.sqrt(fit.covariance.diagonal()).reshape(-1, 3)[:, 1:], peer.bse.T[:, 1:], rtol=1e-6)
    assert_allclose(fit.log_likelihood, peer.llf)


def test_softmax_with_two_classes_is_logistic():
    rng = np.random.default_rng(2)
    X = design(40, rng)
    for y in (rng.integers(2, size=40), (X[:, 1] > 0) * 1):
        ours, theirs = softmax.fit(X, y), logistic.fit(X, y)
        assert_allclose(softmax.predict(ours, X)[:, 1], logistic.predict(theirs, X), rtol=1e-7)
        assert_allclose(softmax.firth(X, y).beta[0], logistic.firth(X, y).beta, rtol=1e-5)
        interval = np.array(softmax.intervals(ours, X, y)["beta"][:3])[:, 0]
        assert_allclose(interval, logistic.intervals(theirs, X, y)["beta"][:3], rtol=1e-4)


@pytest.mark.parametrize("copies", [1, 400], ids=["short", "long"])
def test_a_class_that_a_level_lacks_has_probability_zero_there(copies):
    table = np.array([[3, 4, 2], [5, 0, 1], [2, 2, 6]])
    level, y = (index.ravel().repeat(copies * table.ravel()) for index in np.indices(table.shape))
    fit = softmax.fit(levels(level), y)
    shares = table / table.sum(axis=1, keepdims=True)
    assert_array_equal(np.isnan(fit.params.beta), [[False, True, False], [False, False, False]])
    assert_array_equal(fit.separation.rows, level == 1)
    assert_allclose(softmax.predict(fit, levels([0, 1, 2])), shares)
    assert fit.log_likelihood == pytest.approx(copies * special.xlogy(table, shares).sum())
    padded = copies * table + 0.5
    found = softmax.probabilities(softmax.firth(levels(level), y), levels([0, 1, 2]))
    assert_allclose(found, padded / padded.sum(axis=1, keepdims=True), rtol=1e-6)


def test_one_separated_class_leaves_the_others_their_logistic_regression():
    rng = np.random.default_rng(3)
    X = design(60, rng, p=2)
    y = np.where(X[:, 1] > 0.8, 2, rng.integers(2, size=60))
    fit, rest = softmax.fit(X, y), logistic.fit(X[y < 2], y[y < 2])
    assert_allclose(fit.params.beta, [rest.params.beta, [np.nan, np.nan]], rtol=1e-7)
    assert_allclose(fit.covariance[:2, :2], rest.covariance, rtol=1e-6)
    assert_allclose(softmax.predict(fit, [[1, 5]]), [[0, 0, 1]])
    objective, best = penalised(softmax, (2, 2), X, y), softmax.firth(X, y).beta.ravel()
    assert_allclose(optimize.approx_fprime(best, objective, 1e-7), 0, atol=1e-4)
    interval = softmax.intervals(fit, X, y)["beta"]
    for end in (interval.low[1, 1], interval.high[1, 1]):
        assert profile_drop(objective, best, 3, end) == pytest.approx(1.920729, abs=1e-3)


def test_classes_that_no_plane_parts_from_the_rest_can_still_be_separated():
    X = np.column_stack([np.ones(9), np.arange(9)])
    fit = softmax.fit(X, np.arange(9) // 3)
    assert fit.separation.complete
    assert fit.log_likelihood == 0
    assert_allclose(softmax.predict(fit, [[1, 4], [1, 2.5]]), [[0, 1, 0], [np.nan, np.nan, 0]])


def test_the_textbook_steps_reach_the_fits():
    rng = np.random.default_rng(4)
    X, t = design(80, rng), rng.uniform(0.5, 2, 80)
    counts, classes = rng.poisson(t), rng.integers(3, size=80)
    for model, data, shape in [(poisson, (X, counts, t), 3), (softmax, (X, classes), (2, 3))]:
        params = model.Params(np.zeros(shape))
        for _ in range(8):
            params = model.newton_step(params, *data)
        assert_allclose(params.beta, model.fit(*data).params.beta, atol=1e-7)


def test_data_that_cannot_be_fitted_are_refused():
    X = np.ones((3, 1))
    with pytest.raises(NoEstimate, match="at least one event"):
        poisson.fit(X, [0, 0, 0])
    with pytest.raises(NoEstimate, match="class 2 has no rows"):
        softmax.fit(X, [0, 1, 1], classes=3)
    for model, data, message in [
        (poisson, ([1, -1, 2],), "must hold counts"),
        (poisson, ([1, 0.5, 2],), "must hold counts"),
        (poisson, ([1, 1, 2], [1, 0, 1]), "above 0"),
        (binomial, ([1, 3, 2], [2, 2, 2]), "from 0 to the row's trials"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X, *data)
