"""Pareto smoothing and power-scaling give ArviZ's numbers."""

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.special import logsumexp, softmax

from ppl_models.summaries.importance import pareto_smoothed
from reports.analysis.loo import _psis
from reports.analysis.sensitivity import sensitivity_columns


@pytest.mark.parametrize("count", [25, 30, 110, 226, 1000, 4000])
@pytest.mark.parametrize("efficiency", [0.1, 1.0])
def test_leaving_out_rows_with_light_and_heavy_tails(count, efficiency):
    rng = np.random.default_rng(count)
    terms = -((np.geomspace(0.01, 30, 40) * (rng.normal(size=(count, 40)) + 1)) ** 2) / 2
    terms[:, ::3] = terms[rng.integers(count, size=count), ::3]  # repeated draws, as a Metropolis chain has
    with np.errstate(all="ignore"):
        theirs = np.array([array_stats.loo(row[None], r_eff=efficiency) for row in terms.T], dtype=float).T
    theirs[np.isinf(theirs)] = np.nan  # its two ways to say that k could not be estimated
    assert _psis(terms, efficiency) == pytest.approx(theirs, rel=1e-7, abs=1e-9, nan_ok=True)


@pytest.mark.parametrize("ratios", [np.arange(1.0, 20), np.repeat([1.0, 3.0], 500)])
def test_a_tail_that_is_short_or_flat_is_left_alone(ratios):
    log_weights, k = pareto_smoothed(np.log(ratios)[None])
    assert np.exp(log_weights[0]) == pytest.approx(ratios / ratios.max())
    assert np.isnan(k[0])
    elpd, _, _ = _psis(-np.log(ratios)[:, None], 1.0)
    assert elpd[0] == pytest.approx(np.log(len(ratios)) - logsumexp(np.log(ratios)))


def test_a_row_that_every_draw_scores_alike():
    assert _psis(np.full((400, 1), -2.0), 1.0)[:, 0] == pytest.approx([-2, 0, 0])


def test_power_scaling():
    rng = np.random.default_rng(0)
    draws = np.column_stack([rng.normal(size=2000), rng.gamma(1, size=2000), -rng.gamma(1, size=2000).round(1)])
    log_prior = -((draws - 3) ** 2)
    log_likelihood = -np.abs(draws).sum(axis=1)
    ours = sensitivity_columns(draws, log_prior, log_likelihood)
    for j, series in enumerate(draws.T):
        for name, term in [("prior_sensitivity", log_prior[:, j]), ("likelihood_sensitivity", log_likelihood)]:
            lower, upper = (softmax((power - 1) * term)[None] for power in (0.99, 1.01))
            theirs = array_stats.power_scale_sense(series[None], lower, upper, 0.99, 1.01)
            assert ours[name][j] == pytest.approx(theirs, rel=1e-6)
