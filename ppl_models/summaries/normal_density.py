"""The posterior predictive density of a response that is normal given each draw, without trying every draw.

The draws differ in their mean m and their variance V. Quadrature averages over log V. Given V, the mean is taken as
normal, about its regression on log V and with a variance in proportion to V. That is exact for a linear regression
under conjugate priors, and close for any other posterior if m varies much less than the response does.
"""

from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array
from ppl_models.summaries import cumulants
from ppl_models.summaries.row_blocks import by_blocks

NODES, WEIGHTS = cumulants.quadrature(7)
LOW_LEVERAGE = 0.2  # the variance of m over V
FARTHEST = 4.0  # standard deviations; beyond it, the density rests on the few draws with the largest V


class Spread(NamedTuple):
    """How m and V vary over the draws, for each row."""

    variance_of_mean: Array
    covariance: Array  # of m and log V
    log_variance: Array  # the cumulants of log V, as (row, 4)


def log_density(residual: Array, spread: Spread) -> Array:
    """The log predictive density at each distance from the posterior mean of m. NaN where it needs every draw."""
    return by_blocks(_of_block, residual, *spread, width=8 * len(NODES))


def _of_block(residual: Array, variance_of_mean: Array, covariance: Array, log_variance: Array) -> Array:
    centre, variance_of_log = log_variance.T[:2]
    logs = cumulants.quantiles(log_variance.T, NODES)
    variances = np.exp(logs)
    mean_variance = variances @ WEIGHTS
    slope = covariance / variance_of_log
    leverage = np.maximum(variance_of_mean - slope * covariance, 0) / mean_variance
    variances *= 1 + leverage[:, None]
    distances = residual[:, None] - slope[:, None] * (logs - centre[:, None])
    density = (np.exp(-0.5 * distances**2 / variances) / np.sqrt(2 * np.pi * variances)) @ WEIGHTS
    is_close = (variance_of_mean <= LOW_LEVERAGE * mean_variance) & (residual**2 <= FARTHEST**2 * mean_variance)
    return np.log(np.where(is_close & cumulants.is_nearly_normal(log_variance.T), density, np.nan))


def of_linear(X: Array, y: Array, beta: Array, sigma: Array) -> Array:
    """`log_density` for a linear regression, from draws (draw, coefficient) and (draw,)."""
    deviations = beta - beta.mean(axis=0)
    log_variance = 2 * np.log(sigma)
    whitened = X @ np.linalg.qr(deviations, mode="r").T
    spread = Spread(
        np.vecdot(whitened, whitened) / len(beta),
        X @ (log_variance @ deviations) / len(beta),
        np.broadcast_to(cumulants.of_draws(log_variance), (len(X), 4)),
    )
    return log_density(y - X @ beta.mean(axis=0), spread)
