"""The normal distribution: p(x | μ, σ) = exp(−(x − μ)²/2σ²) / √(2πσ²).

    log-likelihood   ℓ     = −n log σ − Σ(x − μ)²/2σ² − (n/2) log 2π      (1)
    scores           ∂ℓ/∂μ = Σ(x − μ)/σ²                                  (2)
                     ∂ℓ/∂σ = −n/σ + Σ(x − μ)²/σ³                          (3)

(2) vanishes at the mean for every σ, and (3) then at the mean squared deviation, which divides by n. The intervals are
exact: (μ̂ − μ) √(n − 1)/σ̂ is Student's t and n σ̂²/σ² is chi-square, both with n − 1 degrees of freedom.
Bayesian twin: ppl_models.normal.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri

from mle_reference.numerics import normal_densities
from mle_reference.numerics.arrays import Array, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.moments import moments
from mle_reference.numerics.observations import as_vector
from mle_reference.uncertainty.interval import Interval, t_quantile, tail_probability


class Params(NamedTuple):
    mu: float
    sigma: float


def fit(x: ArrayLike, weights: ArrayLike | None = None) -> Params:
    """The root of (2) and (3), for values `x` and frequency `weights`, both of shape (n,).

    Raises `NoEstimate` if the values are all the same.
    """
    _, (mean,), (variance,) = moments(as_vector(x)[:, None], weights, diagonal=True)
    if variance == 0:
        raise NoEstimate("the column is constant: sigma needs at least two rows with different values")
    return Params(float(mean), float(np.sqrt(variance)))


@in_blocks_of_draws(ndim=0)
def log_likelihood(params: Params, x: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters."""
    return normal_densities.univariate(as_vector(x), np.expand_dims(params.mu, -1), np.expand_dims(params.sigma, -1))


def row_scores(params: Params, x: ArrayLike) -> Matrix:
    """Each row's terms of (2) and (3), shape (n, 2)."""
    return np.column_stack(scores(as_vector(x), params.mu, params.sigma))


def scores(x: Array, mu: Array | float, sigma: Array | float) -> tuple[Array, Array]:
    """The terms of (2) and those of (3), for arrays that broadcast. NaN where sigma is 0."""
    sigma = np.where(sigma > 0, sigma, np.nan)
    z = (x - mu) / sigma
    return z / sigma, (z**2 - 1) / sigma


def simulate(params: Params, n: int, rng: np.random.Generator) -> Vector:
    """n values."""
    return rng.normal(params.mu, params.sigma, n)


def covariance(params: Params, x: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """The covariance matrix of (μ̂, σ̂), which are independent."""
    se = [interval.se for interval in intervals(params, x, weights=weights).values()]
    return np.diag(np.square(se))


def intervals(
    params: Params, x: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """The exact t interval for μ, and chi-square interval for σ."""
    n = row_weights(weights, len(as_vector(x))).sum()
    return exact_intervals(np.asarray(params.mu), np.asarray(params.sigma), n, level)


def exact_intervals(mu: Array, sigma: Array, n: Array | float, level: float) -> dict[str, Interval]:
    """The t and chi-square intervals around estimates from n rows, for arrays that broadcast."""
    tail = tail_probability(level)
    df = np.where(n > 1, n - 1, np.nan)
    sigma = np.where(sigma > 0, sigma, np.nan)
    se = sigma / np.sqrt(df)
    half_width = t_quantile(df, level) * se
    low, high = sigma * np.sqrt(n / chdtri(df, tail)), sigma * np.sqrt(n / chdtri(df, 1 - tail))
    return {
        "mu": Interval(se, mu - half_width, mu + half_width, "t"),
        "sigma": Interval(sigma / np.sqrt(2 * n), low, high, "chi-square"),
    }
