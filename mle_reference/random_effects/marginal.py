"""Each group's log-likelihood with its effect integrated out, and the gradient of that.

A group has n rows, with residuals r = y − Xβ whose mean r̄ has precision P/σ². With S = Σ (r − r̄)²/s², and V = σ² + Pτ²,

    ℓ = −n/2 log 2π − Σ log s − (n − 1) log σ − ½ log V − S/2σ² − P r̄²/2V
"""

import numpy as np

from mle_reference.numerics.arrays import Array, Matrix, Vector
from mle_reference.numerics.normal_densities import LOG_ROOT_2PI
from mle_reference.random_effects.grouped_rows import Rows


def group_log_likelihoods(beta: Matrix, tau: Vector, sigma: Vector, rows: Rows) -> Matrix:
    """ℓ as (draw, group), for parameters that have a first axis of draws. It is NaN where σ is not above 0."""
    n, P, mean, S = _statistics(rows.y[:, None] - rows.X @ beta.T, rows)
    sigma = np.where(sigma > 0, sigma, np.nan)
    V = sigma**2 + P * tau**2
    constant = n * LOG_ROOT_2PI + rows.group_sums(np.log(rows.se))[:, None]
    return -(constant + (n - 1) * np.log(sigma) + (np.log(V) + S / sigma**2 + P * mean**2 / V) / 2).T


def group_scores(beta: Vector, tau: float, sigma: float, rows: Rows) -> Matrix:
    """The gradient of ℓ in (β, τ, σ), as (group, p + 2)."""
    residuals = (rows.y - rows.X @ beta)[:, None]
    n, P, mean, S = _statistics(residuals, rows)
    V = sigma**2 + P * tau**2
    unexplained = residuals - (P * tau**2 / V * mean)[rows.group]
    in_beta = rows.group_sums(rows.X * unexplained / (sigma * rows.se[:, None]) ** 2)
    in_V = (P * mean**2 / V - 1) / (2 * V)
    in_sigma = 2 * sigma * in_V + (S / sigma**2 - (n - 1)) / sigma
    return np.hstack([in_beta, 2 * P * tau * in_V, in_sigma])


def _statistics(residuals: Matrix, rows: Rows) -> tuple[Array, Array, Array, Array]:
    """n, P, r̄ and S with the groups along their first axis, from residuals (row, draw)."""
    precision = 1 / rows.se[:, None] ** 2
    P = rows.group_sums(precision)
    mean = rows.group_sums(precision * residuals) / np.where(P > 0, P, 1)
    S = rows.group_sums(precision * (residuals - mean[rows.group]) ** 2)
    return rows.group_sums(np.ones_like(precision)), P, mean, S
