"""The sandwich against statsmodels, and against its own definition: leaving out each row or cluster in turn."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import softmax

from mle_reference import linear, logistic
from mle_reference.numerics.errors import NoEstimate
from mle_reference.uncertainty.sandwich import sandwich, widening_p_values

RNG = np.random.default_rng(0)
N = 90
X = np.column_stack([np.ones(N), RNG.lognormal(size=N), RNG.normal(size=N)])
Y = X @ [1, 2, 0] + X[:, 1] * RNG.normal(size=N)
WON = (X[:, 2] + RNG.logistic(size=N) > 0).astype(int)
CLUSTERS = RNG.geometric(0.1, N)  # of one row up to more rows than coefficients
COUNTS = RNG.integers(0, 4, N)


def robust(model, X, y, weights=None, clusters=None):
    return model.robust(model.fit(X, y, weights).params, X, y, weights, clusters)


def test_least_squares_is_hc3_with_t_intervals():
    found, peer = robust(linear, X, Y), sm.OLS(Y, X).fit(cov_type="HC3", use_t=True)
    assert_allclose(found.covariance, peer.cov_params(), rtol=1e-9)
    interval = found.interval(0.9)
    assert_allclose(np.transpose([interval.low, interval.high]), peer.conf_int(0.1), rtol=1e-9)
    assert_allclose(found.widening, peer.bse / sm.OLS(Y, X).fit().bse, rtol=1e-9)


def test_logistic_is_hc3_of_its_last_weighted_least_squares():
    beta = logistic.fit(X, WON).params.beta
    p = logistic.probability(logistic.Params(beta), X)
    peer = sm.WLS(X @ beta + (WON - p) / (p * (1 - p)), X, p * (1 - p)).fit(cov_type="HC3")
    assert_allclose(robust(logistic, X, WON).covariance, peer.cov_params(), rtol=1e-6)


def jackknife(X, y, clusters):
    whole = np.linalg.lstsq(X, y)[0]
    shifts = np.array([np.linalg.lstsq(X[clusters != g], y[clusters != g])[0] - whole for g in np.unique(clusters)])
    return (1 - 1 / len(shifts)) * shifts.T @ shifts


def test_clusters_are_left_out_whole():
    found = robust(linear, X, Y, clusters=CLUSTERS)
    assert_allclose(found.covariance, jackknife(X, Y, CLUSTERS), rtol=1e-8)
    assert found.df == len(set(CLUSTERS)) - 1


@pytest.mark.parametrize("clustered", [False, True])
@pytest.mark.parametrize(("model", "y"), [(linear, Y), (logistic, WON)])
def test_a_count_is_that_many_rows(model, y, clustered):
    rows = np.repeat(np.arange(N), COUNTS)
    counted = robust(model, X, y, COUNTS, CLUSTERS if clustered else None)
    repeated = robust(model, X[rows], y[rows], None, CLUSTERS[rows] if clustered else None)
    assert_allclose(counted.covariance, repeated.covariance, rtol=1e-6)
    assert counted.df == repeated.df


def test_a_coefficient_that_rests_on_one_unit_has_no_interval():
    lone_level = np.column_stack([X, np.arange(N) == 5])
    found = robust(linear, lone_level, Y)
    assert np.isnan(found.se).tolist() == [False, False, False, True]
    assert_allclose(found.se[:3], robust(linear, np.delete(X, 5, 0), np.delete(Y, 5)).se, rtol=1e-8)

    groups = np.arange(N) % 6
    own_intercepts = np.column_stack([X[:, 1:], np.eye(6)[groups]])
    found = robust(linear, own_intercepts, Y, clusters=groups)
    assert np.isnan(found.se[2:]).all()
    assert_allclose(found.covariance[:2, :2], jackknife(own_intercepts, Y, groups)[:2, :2], rtol=1e-8)


def test_units_and_origins_do_not_matter():
    moved = X * [1, 1e-6, 1] + [0, 0, 1e7]
    assert_allclose(robust(linear, moved, Y).se[1:], robust(linear, X, Y).se[1:] * [1e6, 1], rtol=1e-6)


@pytest.mark.parametrize("clusters", [None, CLUSTERS])
def test_several_predictors_a_row(clusters):
    beta = np.array([[0.2, -0.3, 1.0], [0.0, 0.2, -0.5]])
    p = softmax(np.column_stack([X @ beta.T, np.zeros(N)]), axis=1)[:, :2]
    u = np.eye(3)[np.arange(N) % 3, :2] - p
    v = p[:, :, None] * (np.eye(2) - p[:, None])
    g = np.array([np.kron(u[i], X[i]) for i in range(N)])
    H = np.array([np.kron(v[i], np.outer(X[i], X[i])) for i in range(N)])
    units = np.arange(N) if clusters is None else clusters
    shifts = np.array([np.linalg.solve(H[units != k].sum(0), g[units == k].sum(0)) for k in np.unique(units)])
    factor = 1 if clusters is None else 1 - 1 / len(shifts)
    found = sandwich(beta, X, u, v, clusters=clusters)
    assert_allclose(found.covariance, factor * shifts.T @ shifts, rtol=1e-7)
    assert found.interval().low.shape == (2, 3)


def test_no_sandwich_without_an_estimate_or_a_second_cluster():
    for arguments in [(logistic, X, X[:, 2] > 0), (linear, X, X[:, 1]), (linear, X, Y, None, np.zeros(N))]:
        with pytest.raises(NoEstimate):
            robust(*arguments)


def test_widening_is_told_from_chance():
    rng = np.random.default_rng(1)
    sound = np.array([widening_p_values(robust(linear, X, rng.normal(size=N)), True)[2] for _ in range(400)])
    assert 0.02 < np.mean(sound < 0.05) < 0.09
    assert widening_p_values(robust(linear, X, Y), True)[1] < 0.001


def with_a_level_of(size, is_reference=False):
    in_level = np.arange(200) < size
    return np.column_stack([np.ones(200), in_level != is_reference]), in_level


@pytest.mark.parametrize("is_reference", [False, True])
def test_a_rare_level_has_welchs_degrees_of_freedom(is_reference):
    design, in_level = with_a_level_of(4, is_reference)
    y = np.random.default_rng(0).normal(size=200) + np.where(in_level, np.tile([3, -3], 100), 0)
    found = robust(linear, design, y)
    assert_allclose(found.covariance, sm.OLS(y, design).fit(cov_type="HC3").cov_params(), rtol=1e-9)
    of_level, of_rest, of_difference = found.degrees(np.array([design[0], design[-1], [0, 1]]))
    assert (of_level, of_rest) == pytest.approx((3, 198))
    assert of_difference == pytest.approx((1 / 4 + 1 / 196) ** 2 / (1 / 4**2 / 3 + 1 / 196**2 / 198))


@pytest.mark.parametrize(("cluster_size", "treated", "spread"), [(1, 3, 1), (1, 3, 3), (1, 6, 3), (5, 2, 1), (5, 3, 1)])
def test_a_rare_levels_interval_misses_no_more_than_it_should(cluster_size, treated, spread):
    """With the whole table's degrees of freedom, these miss 7% to 17% of the time."""
    rng = np.random.default_rng(0)
    design, in_level = with_a_level_of(cluster_size * treated)
    units = np.arange(200) // cluster_size
    misses = 0
    for _ in range(400):
        y = (rng.normal(size=200)[units] + rng.normal(size=200)) * np.where(in_level, spread, 1)
        interval = robust(linear, design, y, clusters=units if cluster_size > 1 else None).interval()
        misses += not interval.low[1] < 0 < interval.high[1]
    assert misses <= stats.binom.ppf(0.999, 400, 0.05)


def test_a_level_whose_responses_all_tie_has_the_models_variance():
    design, in_level = with_a_level_of(20)
    y = np.where(in_level, 0, np.arange(200) % 10 == 0)
    found, usual = robust(linear, design, y), sm.OLS(y, design).fit()
    assert design[0] @ found.covariance @ design[0] == pytest.approx(usual.scale / 20)


def test_a_rare_level_is_found_among_levels_that_are_only_small():
    clusters = np.arange(44) // 4
    design = np.column_stack([np.ones(44), clusters >= 2])
    found = robust(linear, design, np.random.default_rng(0).normal(size=44), clusters=clusters)
    assert found.degrees(design[[0, -1]]) == pytest.approx([1, 10])


def test_two_clusters_with_equal_means_still_leave_a_variance():
    clusters = np.arange(16) // 2
    design = np.eye(4)[clusters // 2]
    y = np.r_[1, 3, 3, 1, np.random.default_rng(0).normal(size=12)]
    assert robust(linear, design, y, clusters=clusters).se[0] == pytest.approx(sm.OLS(y, design).fit().bse[0])
