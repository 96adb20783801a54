"""A profile's search may try coefficients whose rates overflow. It must still find the interval's ends."""

import numpy as np
import pytest
from scipy import optimize, stats

from mle_reference import poisson


@pytest.mark.parametrize("seed", [12, 36, 56])
def test_firths_intervals_on_a_skewed_predictor_with_few_events(seed):
    rng = np.random.default_rng(seed)
    x, group = rng.lognormal(size=60), np.arange(60) % 3
    y = rng.poisson(np.exp(2 - 4 * x - 2 * (group > 0)))
    X = np.column_stack([np.eye(3)[group], np.eye(3)[group] * x[:, None]])
    found = poisson.intervals(poisson.fit(X, y), X, y)["beta"]

    for level in range(3):  # each level's intercept and slope have a penalised likelihood of their own
        design, counts = X[group == level][:, [level, level + 3]], y[group == level]

        def profile(slope, design=design, counts=counts):
            shape = np.exp(slope * design[:, 1])
            eta = np.log((counts.sum() + 1) / shape.sum()) + slope * design[:, 1]  # at the best intercept
            return counts @ eta - np.exp(eta).sum() + np.linalg.slogdet((design.T * np.exp(eta)) @ design)[1] / 2

        low, high = found.low[level + 3], found.high[level + 3]
        best = -optimize.minimize_scalar(lambda slope, f=profile: -f(slope), bounds=(low, high)).fun
        assert [2 * (best - profile(low)), 2 * (best - profile(high))] == pytest.approx(
            [stats.chi2(1).ppf(0.95)] * 2, abs=0.01
        )
