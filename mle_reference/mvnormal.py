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
from scipy.linalg import block_diag
from scipy.special import chdtri

from mle_reference import normal
from mle_reference.numerics import normal_densities
from mle_reference.numerics.arrays import Array, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import in_blocks_of_draws
from mle_reference.numerics.covariances import correlation, sd_products, standard_deviations, whitening
from mle_reference.numerics.moments import moments
from mle_reference.numerics.observations import as_matrix
from mle_reference.uncertainty.interval import Interval, normal_quantile, tail_probability


class Params(NamedTuple):
    mu: Vector  # (d,)
    cov: Matrix  # (d, d)


def fit(x: ArrayLike, weights: ArrayLike | None = None) -> Params:
    """The root of (2) and (3), for rows `x` of shape (n, d) and frequency `weights` of shape (n,).

    A singular covariance is returned as it is: see `is_singular`.
    """
    _, mean, cov = moments(as_matrix(x), weights)
    return Params(mean, cov)


@in_blocks_of_draws(ndim=1)
def log_likelihood(params: Params, x: ArrayLike) -> Array:
    """Each row's term of (1): shape (n,), or (draws, n) for draws of the parameters. NaN if Σ is singular."""
    return normal_densities.multivariate(as_matrix(x, np.shape(params.mu)[-1]), params.mu, params.cov)


def row_scores(params: Params, x: ArrayLike) -> Matrix:
    """Each row's score in μ and in the entries of Σ, shape (n, d + d²). NaN if Σ is singular.

    With u = Σ⁻¹(x − μ), these are u and (uuᵀ − Σ⁻¹)/2.
    """
    W, _ = whitening(np.asarray(params.cov, dtype=float))
    u = (as_matrix(x, len(W)) - params.mu) @ W.T @ W
    of_cov = (u[:, :, None] * u[:, None, :] - W.T @ W) / 2
    return np.hstack([u, of_cov.reshape(len(u), -1)])


def simulate(params: Params, n: int, rng: np.random.Generator) -> Matrix:
    """n rows. This works for a singular covariance too, and for columns in very different units."""
    values, vectors = np.linalg.eigh(np.nan_to_num(correlation(params.cov)))
    root = standard_deviations(params.cov)[:, None] * vectors * np.sqrt(np.maximum(values, 0))
    return params.mu + rng.standard_normal((n, len(root))) @ root.T


def is_singular(cov: ArrayLike) -> bool:
    """Whether some column is constant, or a combination of the others, to within rounding. Units play no part."""
    return bool(np.isnan(whitening(np.asarray(cov, dtype=float))[1]).any())


def covariance(params: Params, x: ArrayLike, weights: ArrayLike | None = None) -> Matrix:
    """The covariance matrix of μ̂ and the entries of Σ̂, of size d + d². The two are independent."""
    n = row_weights(weights, len(as_matrix(x))).sum()
    return block_diag(*covariance_blocks(params.cov, n))


def covariance_blocks(cov: Matrix, n: float) -> tuple[Matrix, Matrix]:
    """The covariance matrix of μ̂, and that of the entries of Σ̂, from n rows.

    The first is Σ̂/(n − 1), as the t interval has it. In the second, cov(Σ̂ᵢⱼ, Σ̂ₖₗ) = (ΣᵢₖΣⱼₗ + ΣᵢₗΣⱼₖ)/n.
    """
    cov = np.asarray(cov, dtype=float)
    df = n - 1 if n > 1 else np.nan
    products = np.einsum("ik,jl->ijkl", cov, cov) + np.einsum("il,jk->ijkl", cov, cov)
    return cov / df, products.reshape(cov.size, cov.size) / n


def intervals(
    params: Params, x: ArrayLike, *, weights: ArrayLike | None = None, level: float = 0.95
) -> dict[str, Interval]:
    """Intervals for the means, the covariances and the correlations ("corr")."""
    return intervals_from_size(params, row_weights(weights, len(as_matrix(x))).sum(), level)


def intervals_from_size(params: Params, n: float, level: float) -> dict[str, Interval]:
    """The same intervals for estimates from n rows, which is all that they need of the data."""
    return {
        "mu": normal.exact_intervals(params.mu, standard_deviations(params.cov), n, level)["mu"],
        "cov": _covariance_interval(params.cov, n, tail_probability(level)),
        "corr": _correlation_interval(correlation(params.cov), n, level),
    }


def _covariance_interval(cov: Matrix, n: float, tail: float) -> Interval:
    """An interval for each covariance, as a difference of two variances that each have a chi-square interval.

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


def _correlation_interval(r: Matrix, n: float, level: float) -> Interval:
    """An interval for each correlation, from Fisher's z = atanh r. That is nearly normal, with variance 1/(n − 3)."""
    r = np.where(abs(r) < 1, r, np.nan)
    se = 1 / np.sqrt(n - 3) if n > 3 else np.nan
    z = np.arctanh(r)
    half_width = normal_quantile(level) * se
    return Interval((1 - r**2) * se, np.tanh(z - half_width), np.tanh(z + half_width), "fisher-z")
