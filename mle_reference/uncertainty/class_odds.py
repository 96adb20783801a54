"""Confidence intervals for the probabilities of classes, by the delta method on each one's log odds.

If P(k | x) is in proportion to exp ℓₖ, the log odds of class k are ℓₖ − log Σ exp ℓⱼ over the other classes. Their
derivative is 1 in ℓₖ, and in any other ℓⱼ minus that class's share of the others' probability.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from mle_reference.numerics.arrays import Array, Matrix, Vector
from mle_reference.numerics.probabilities import normalise_logs


def probability_intervals(logs: Matrix, variance_of: Callable[[Matrix], Vector], quantile: Array | float) -> Array:
    """Each probability and its two limits, as (3, class, row). One that is exactly 0 or 1 has no limits.

    logs          ℓ, as (class, row)
    variance_of   the variance of Σ cₖℓₖ in each row, given the factors c as (class, row), which sum to 0
    quantile      how many standard errors the limits lie from the estimate
    """
    ends = np.empty((3, *logs.shape))
    for k in range(len(logs)):
        is_k = np.arange(len(logs))[:, None] == k
        shares, log_others = normalise_logs(np.where(is_k, -np.inf, logs))
        log_odds = logs[k] - log_others
        se = np.where(np.isfinite(log_odds), np.sqrt(variance_of(is_k - shares).clip(min=0)), np.nan)
        ends[:, k] = expit([log_odds, log_odds - quantile * se, log_odds + quantile * se])
    return ends
