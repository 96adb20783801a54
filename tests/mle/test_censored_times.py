import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from mle_reference import censored_exponential as censored
from mle_reference import exponential
from mle_reference.numerics.errors import NoEstimate

X = np.array([6.0, 6, 7, 9, 10, 10, 11, 13, 16, 17])
SEEN = np.array([1, 0, 1, 0, 1, 0, 0, 1, 1, 0])
PEER = stats.CensoredData.right_censored(X, SEEN == 0)


@pytest.mark.parametrize("weight", [1, 1e3, 1e6, 1e10])
def test_the_rate_is_events_over_time_and_its_interval_is_the_likelihood_ratios(weight):
    w = np.full(10, weight)
    params = censored.fit(X, SEEN, weights=w)
    assert params.rate == pytest.approx(5 / 105)
    se, low, high, _ = censored.intervals(params, X, SEEN, weights=w)["rate"]
    assert se**2 == pytest.approx(censored.covariance(params, X, SEEN, weights=w).item())
    assert low < params.rate < high
    for end in (low, high):
        drop = censored.log_likelihood(params, X, SEEN) - censored.log_likelihood(censored.Params(end), X, SEEN)
        assert 2 * w @ drop == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-4)
    assert w @ censored.row_scores(params, X, SEEN) / weight == pytest.approx(0, abs=1e-10)


def test_with_no_censoring_it_is_the_exponential_and_with_no_event_there_is_no_estimate():
    params = censored.fit(X, np.ones(10))
    assert censored.intervals(params, X, np.ones(10)) == exponential.intervals(exponential.fit(X), X)
    with pytest.raises(NoEstimate, match="every time is censored"):
        censored.fit(X, np.zeros(10))


def test_kaplan_meier_matches_scipy():
    times, lasting = censored.kaplan_meier(X, SEEN)
    assert_allclose(lasting, stats.ecdf(PEER).sf.evaluate(times))


def test_censoring_times_are_recovered():
    rng = np.random.default_rng(0)
    limits = rng.uniform(0, 2, 20_000)
    x, seen = censored.simulate(censored.Params(1.0), limits, rng)
    drawn = censored.censoring_times(x, seen, rng)
    assert (drawn >= x).all()
    assert_allclose(np.quantile(drawn, [0.1, 0.5, 0.9]), [0.2, 1, 1.8], atol=0.03)
