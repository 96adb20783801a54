"""The multilevel solver, against R's packages and against the normal distribution of all the rows together."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats

from mle_reference import multilevel
from mle_reference.multilevel import Params
from mle_reference.numerics.errors import Collinear
from mle_reference.random_effects.variance_ratio import NoNoise, NoReplication, TooFewGroups
from reports.inputs.bundled import BUNDLED

SCHOOLS = pd.read_csv(BUNDLED / "schools.csv")


def schools(times=1):
    return np.ones((8, 1)), times * SCHOOLS["effect"].to_numpy(), np.arange(8), SCHOOLS["se"].to_numpy()


def penguins():
    """Five groups of uneven size."""
    table = pd.read_csv(BUNDLED / "penguins.csv")[::5]
    group = np.unique(table["species"] + table["island"], return_inverse=True)[1]
    return np.column_stack([np.ones(len(table)), table["bill_depth_mm"]]), table["bill_length_mm"].to_numpy(), group


def simulated(seed, known_noise=False, tau=1.0):
    rng = np.random.default_rng(seed)
    group = np.repeat(np.arange(7), [1, 2, 2, 3, 5, 5, 9])
    X = np.column_stack([np.ones(27), rng.normal(size=27), rng.normal(size=7)[group]])
    se = rng.uniform(0.5, 2, 27) if known_noise else None
    return X, multilevel.simulate(Params(np.ones(3), tau), X, group, rng, 1.0 if se is None else se), group, se


def covariance_of_rows(tau, sigma, group, se):
    noise = sigma * (np.ones(len(group)) if se is None else se)
    return np.diag(noise**2) + tau**2 * (group[:, None] == group)


def dense_profile(tau, sigma, X, y, group, se=None):
    """The log-likelihood at the best β."""
    V = covariance_of_rows(tau, sigma, group, se)
    beta = np.linalg.solve(X.T @ np.linalg.solve(V, X), X.T @ np.linalg.solve(V, y))
    return stats.multivariate_normal(X @ beta, V).logpdf(y)


def test_it_matches_lme4_and_pbkrtest():
    """lme4 1.1.31: lmer, confint and ranef. pbkrtest 0.5.2: vcovAdj and get_Lb_ddf."""
    fit = multilevel.fit(*penguins())
    found = multilevel.intervals(fit)
    assert np.hstack(fit.params) == pytest.approx([17.76974794, 1.410457958, 5.525386156, 2.556853099], rel=1e-5)
    assert fit.log_likelihood == pytest.approx(-168.2001787)
    assert np.hstack(fit.reml) == pytest.approx([17.51209749, 1.424746253, 6.215541928, 2.57694117], rel=1e-5)
    ends = [found["tau"].low, found["tau"].high, found["sigma"].low, found["sigma"].high]
    assert ends == pytest.approx([3.213979098, 12.17948029, 2.164918259, 3.083184866], rel=1e-4)
    half_widths = stats.t.ppf(0.975, [38.43920007, 62.88145957]) * [5.676643524, 0.2793573982]
    assert found["beta"].high == pytest.approx(fit.reml.beta + half_widths, rel=1e-5)
    effects = [-4.693750946, -4.817671004, -3.550690776, 4.684797767, 8.377314958]
    assert multilevel.group_effects(fit, [0, 1, 2, 3, 4, -1]) == pytest.approx([*effects, 0], rel=1e-5)


def test_a_meta_analysis_matches_metafor():
    """metafor 3.8.1: rma.mv with its confint, and rma for REML."""
    fit = multilevel.fit(*schools(times=2))
    of_tau = multilevel.intervals(fit)["tau"]
    found = [*fit.params.beta, fit.params.tau, fit.log_likelihood, fit.reml.tau, of_tau.low, of_tau.high]
    assert found == pytest.approx([16.56582586, 13.5795826, -34.88470319, 15.42231029, 0, 31.17433407], rel=1e-4)


@pytest.mark.parametrize("level", [0.5, 0.95, 0.999])
def test_at_the_boundary_the_interval_runs_from_zero_to_where_the_profile_has_fallen(level):
    X, y, group, _ = simulated(0, tau=0)
    fit = multilevel.fit(X, y, group)
    of_tau = multilevel.intervals(fit, level)["tau"]
    assert fit.params.tau == of_tau.low == 0
    assert np.isnan(of_tau.se)
    best = optimize.minimize_scalar(lambda sigma: -dense_profile(of_tau.high, sigma, X, y, group), bounds=(0.1, 5))
    assert 2 * (fit.log_likelihood + best.fun) == pytest.approx(stats.chi2(1).ppf(level), rel=1e-5)


def test_a_balanced_design_gets_the_exact_t_interval_of_its_group_means():
    rng = np.random.default_rng(0)
    y = rng.normal(0, 3, (4, 1)) + rng.normal(size=(4, 25))
    fit = multilevel.fit(np.ones((100, 1)), y.ravel(), np.arange(100) // 25)
    exact = stats.ttest_1samp(y.mean(axis=1), 0)
    found = multilevel.intervals(fit)["beta"]
    assert [*found.low, *found.high, *multilevel.p_values(fit)] == pytest.approx(
        [*exact.confidence_interval(), exact[1]]
    )


@pytest.mark.parametrize("contrast", [2.0, 30.0])
def test_the_higher_of_two_maxima_is_found(contrast):
    """The slope within the groups opposes that between them, so either can be put down to noise."""
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(12), 2)
    level = 10 * rng.normal(size=12)[group]
    within = rng.normal(size=24)
    X = np.column_stack([np.ones(24), level + within])
    y = level - within + rng.normal(size=24) / contrast
    fit = multilevel.fit(X, y, group)
    assert len(fit.profile.peaks.ratio) == 2
    assert (fit.params.beta[1] < 0) == (contrast > 10)
    assert fit.log_likelihood >= fit.profile.at(np.geomspace(1e-4, 1e8, 500)).log_likelihood.max()


@pytest.mark.parametrize("known_noise", [False, True])
def test_the_likelihood_and_its_scores_are_the_multivariate_normals(known_noise):
    X, y, group, se = data = simulated(1, known_noise, tau=3)

    def dense(theta, rows=slice(None)):
        V = covariance_of_rows(*theta[3:], group, se)[rows][:, rows]
        return stats.multivariate_normal(X[rows] @ theta[:3], V).logpdf(y[rows])

    theta = np.array([0.5, 1.2, -1, 0.7, 1.3])
    params = Params(theta[:3], *theta[3:])
    assert multilevel.log_likelihood(params, *data) == pytest.approx([dense(theta, group == j) for j in range(7)])
    scores = [optimize.approx_fprime(theta, dense, 1e-7, group == j) for j in range(7)]
    assert multilevel.row_scores(params, *data) == pytest.approx(np.array(scores), abs=1e-4)

    fit = multilevel.fit(*data)
    left_out = multilevel.conditional_log_likelihood(params, fit.groups, *data[: 3 + known_noise], left_out=True)
    assert left_out == pytest.approx([dense(theta) - dense(theta, np.arange(27) != i) for i in range(27)])
    errors = np.hstack([interval.se for interval in multilevel.intervals(fit).values()])
    assert np.sqrt(multilevel.covariance(fit.params, *data).diagonal())[: len(errors)] == pytest.approx(errors)


@pytest.mark.parametrize("data", [penguins(), schools(), schools(2), simulated(1, known_noise=True)])
def test_em_climbs_to_the_same_maximum(data):
    direct, by_em = multilevel.fit(*data), multilevel.fit_by_em(*data)
    assert by_em.converged
    assert (np.diff(by_em.history) > -1e-10).all()
    assert by_em.log_likelihood == pytest.approx(direct.log_likelihood, abs=1e-6)
    assert np.hstack(by_em.params) == pytest.approx(
        np.hstack(direct.params), rel=1e-5, abs=0.01 * (not direct.params.tau)
    )


@pytest.mark.parametrize("known_noise", [False, True])
def test_weights_are_repeated_rows(known_noise):
    data = simulated(2, known_noise)
    weights = np.random.default_rng(0).integers(0, 4, 27)
    weighted = multilevel.fit(*data, weights=weights)
    repeated = multilevel.fit(*(None if part is None else np.repeat(part, weights, axis=0) for part in data))
    assert weighted.log_likelihood == pytest.approx(repeated.log_likelihood)
    assert multilevel.log_likelihood(weighted.params, *data, weights).sum() == pytest.approx(repeated.log_likelihood)
    for name, interval in multilevel.intervals(weighted).items():
        assert np.hstack(interval[:3]) == pytest.approx(
            np.hstack(multilevel.intervals(repeated)[name][:3]), nan_ok=True
        )


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e9, 1e14), (1, 1e7)])
def test_units_and_origins_change_the_spreads_by_the_factor_alone(factor, offset):
    X, y, group = penguins()
    usual = multilevel.intervals(multilevel.fit(X, y, group))
    moved = multilevel.intervals(multilevel.fit(X + np.array([0, 1e6]), factor * y + offset, group))
    for name in ("tau", "sigma"):
        assert np.hstack(moved[name][:3]) / factor == pytest.approx(np.hstack(usual[name][:3]), rel=1e-6)


def test_groups_a_million_times_further_apart_than_the_noise():
    rng = np.random.default_rng(0)
    y = rng.normal(0, 1e6, (5, 1)) + rng.normal(size=(5, 4))
    _, tau, sigma = multilevel.fit(np.ones((20, 1)), y.ravel(), np.arange(20) // 4).reml
    assert (tau, sigma**2) == pytest.approx((y.mean(axis=1).std(ddof=1), y.var(axis=1, ddof=1).mean()))


def test_rows_with_no_estimate():
    X, y, group, _ = simulated(0)
    cases = {
        TooFewGroups: (np.eye(7)[group], y, group),
        NoReplication: (X, y, np.arange(27)),
        NoNoise: (X, 0.1 * X[:, 1] + np.sqrt(group), group),
        Collinear: (np.column_stack([X, X[:, 1] + X[:, 2]]), y, group),
    }
    for error, data in cases.items():
        with pytest.raises(error):
            multilevel.fit(*data)
    with pytest.raises(ValueError, match="above 0"):
        multilevel.fit(X, y, group, se=np.zeros(27))
