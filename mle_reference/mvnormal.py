"""The multivariate normal distribution in d dimensions. With S(μ) = Σᵢ(xᵢ − μ)(xᵢ − μ)ᵀ/n,

    log-likelihood   ℓ       = −(n/2) [log det Σ + tr(Σ⁻¹ S(μ)) + d log 2π]      (1)
    scores           ∂ℓ/∂μ   = Σ⁻¹ Σᵢ(xᵢ − μ)                                    (2)
                     ∂ℓ/∂Σ⁻¹ = (n/2) (Σ − S(μ))                                  (3)

(2) vanishes at the mean for every Σ. (1) is concave in Σ⁻¹, so the root of (3) is the only maximum. If the rows lie in
a plane, as d or fewer always do, S is singular and (1) grows without bound as Σ approaches it.
Bayesian twin: ppl_models.mvnormal.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import chdtri, ndtri

from mle_reference import normal
from mle_reference.numerics import normal_densities
from mle_reference.numerics.arrays import Array, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.moments import moments
from mle_reference.numerics.observations import as_matrix
from mle_reference.numerics.whitening import whitening
from mle_reference.uncertainty.interval import Interval, tail_probability


class Params(NamedTuple):
    mu: Vector
    cov: Matrix


def fit(x: ArrayLike, weights: ArrayLike | None = None) -> Params:
    """Solve (2) = (3) = 0. A singular covariance is returned as it is: see `is_singular`."""
    _, mean, cov = moments(as_matrix(x), weights)
    return Params(mean, cov)


@in_blocks_of_draws(ndim=1)
def log_likelihood(params: Params, x: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters. NaN if Σ is singular."""
    return normal_densities.multivariate(as_matrix(x, np.shape(params.mu)[-1]), params.mu, params.cov)


def simulate(params: Params, n: int, rng: np.random.Generator) -> Matrix:
    """Works for a singular covariance too, and for columns in very different units."""
    values, vectors = np.linalg.eigh(np.nan_to_num(correlation(params.cov)))
    root = standard_deviations(params.cov)[:, None] * vectors * np.sqrt(np.maximum(values, 0))
    return params.mu + rng.standard_normal((n, len(root))) @ root.T


def standard_deviations(cov: ArrayLike) -> Array:
    return np.sqrt(np.diagonal(cov, axis1=-2, axis2=-1))


def sd_products(cov: ArrayLike) -> Array:
    """σₐσᵦ for each pair of columns: the scale of their covariance. NaN for a constant column."""
    sd = standard_deviations(cov)
    sd = np.where(sd > 0, sd, np.nan)
    return sd[..., :, None] * sd[..., None, :]


def correlation(cov: ArrayLike) -> Array:
    """The correlations of one covariance matrix or of a stack. NaN for a constant column."""
    r = np.clip(np.asarray(cov) / sd_products(cov), -1, 1)
    return np.where(np.eye(r.shape[-1], dtype=bool), np.sign(r), r)


def is_singular(cov: ArrayLike) -> bool:
    """Is some column constant, or a combination of the others, to within rounding error? Units play no part."""
    return bool(np.isnan(whitening(np.asarray(cov, dtype=float))[1]).any())


def intervals(
    params: Params, x: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    return intervals_from_size(params, row_weights(weights, len(as_matrix(x))).sum(), level)


def intervals_from_size(params: Params, n: float, level: float) -> dict[str, Interval]:
    """The intervals depend on the data only through the estimates and n."""
    return {
        "mu": normal.exact_intervals(params.mu, standard_deviations(params.cov), n, level)["mu"],
        "cov": _covariance_interval(params.cov, n, tail_probability(level)),
        "corr": _correlation_interval(correlation(params.cov), n, tail_probability(level)),
    }


def _covariance_interval(cov: Matrix, n: float, tail: float) -> Interval:
    """A covariance is a difference of two variances, each with a chi-square interval.

    For standardised columns, cov(a, b) = var((a + b)/2) − var((a − b)/2), and these two are independent. Their margins
    of error add in squares (the method of variance estimates recovery, MOVER). On the diagonal the second variance is
    0, which leaves the exact chi-square interval.
    """
    scale, r = sd_products(cov), correlation(cov)
    df = n - 1 if n > 1 else np.nan
    down, up = 1 - df / chdtri(df, tail), df / chdtri(df, 1 - tail) - 1
    of_sum, of_difference = (1 + r) / 2, (1 - r) / 2
    unbiased = scale * n / df
    low = unbiased * (r - np.hypot(down * of_sum, up * of_difference))
    high = unbiased * (r + np.hypot(up * of_sum, down * of_difference))
    method = np.where(np.eye(len(cov), dtype=bool), "chi-square", "mover")
    return Interval(scale * np.sqrt((1 + r**2) / n), low, high, method)


def _correlation_interval(r: Matrix, n: float, tail: float) -> Interval:
    """Fisher's z = atanh r is nearly normal, with variance 1/(n − 3)."""
    r = np.where(abs(r) < 1, r, np.nan)
    se = 1 / np.sqrt(n - 3) if n > 3 else np.nan
    z, margin = np.arctanh(r), -ndtri(tail) * se
    return Interval((1 - r**2) * se, np.tanh(z - margin), np.tanh(z + margin), "fisher-z")
