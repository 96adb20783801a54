"""Log-densities of many normal distributions at once, such as one for each class and posterior draw."""

import numpy as np
from numpy.typing import ArrayLike

from mle_reference.numerics.arrays import Array, Matrix
from mle_reference.numerics.blocks import row_blocks
from mle_reference.numerics.covariances import whitening

LOG_ROOT_2PI = 0.5 * np.log(2 * np.pi)


def univariate(x: Array, mu: Array | float, sigma: Array | float) -> Array:
    """log N(x | μ, σ), for arrays that broadcast. NaN where σ is 0."""
    sigma = np.where(sigma > 0, sigma, np.nan)
    return -0.5 * ((x - mu) / sigma) ** 2 - (np.log(sigma) + LOG_ROOT_2PI)


def multivariate(X: Matrix, mu: ArrayLike, cov: ArrayLike) -> Array:
    """log N(x | μ, Σ) for each row: means (…, d) and covariances (…, d, d) give (…, n). NaN where Σ is singular."""
    W, log_det = whitening(np.asarray(cov, dtype=float))
    centres = np.asarray(mu)[..., None]
    squared_distance = np.empty((*W.shape[:-2], len(X)))
    for rows in row_blocks(len(X), centres.size):
        z = W @ np.subtract(X[rows].T, centres, order="C")
        squared_distance[..., rows] = np.einsum("...in,...in->...n", z, z)
    return (log_det - X.shape[1] * LOG_ROOT_2PI)[..., None] - 0.5 * squared_distance


def independent(X: Matrix, mu: Array, sigma: Array) -> Array:
    """Σⱼ log N(xⱼ | μⱼ, σⱼ) for each row: parameters (K, d) give (K, n), and (draws, K, d) give (draws, K, n).

    A NaN in X is left out of the sum.
    """
    result = np.empty((*mu.shape[:-1], len(X)))
    if mu.ndim == 3:
        for k in range(mu.shape[1]):
            _independent_draws(X, mu[:, k], sigma[:, k], out=result[:, k])
        return result
    for rows in row_blocks(len(X), mu.size):
        terms = univariate(X[rows].T, mu[..., None], sigma[..., None])
        terms[:, np.isnan(X[rows].T)] = 0
        result[:, rows] = terms.sum(axis=1)
    return result


def _independent_draws(X: Matrix, mu: Matrix, sigma: Matrix, out: Matrix) -> None:
    """Fill `out`, of shape (draws, n), for one class. Its log-density is linear in (1, x, x²): a matrix product.

    x is measured from the first draw's mean, so that nothing cancels. A missing value has zeros for all three.
    """
    centre = mu[0]
    precision = np.where(sigma > 0, sigma, np.nan) ** -2
    coefficients = np.hstack([univariate(centre, mu, sigma), (mu - centre) * precision, -precision / 2])
    for rows in row_blocks(len(X), X.shape[1]):
        known = ~np.isnan(X[rows].T)
        x = np.where(known, X[rows].T - centre[:, None], 0)
        np.matmul(coefficients, np.vstack([known, x, x * x]), out=out[:, rows])
