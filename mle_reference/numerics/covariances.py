"""Stacks of covariance matrices: their correlations and factors, with NaN, not an exception, for the singular ones."""

import numpy as np
from numpy.typing import ArrayLike

from mle_reference.numerics.arrays import EPSILON, Array, Matrix, Vector


def standard_deviations(cov: ArrayLike) -> Array:
    """The roots of the diagonal of one covariance matrix, or of each in a stack."""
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


def whitening(cov: Array) -> tuple[Array, Array]:
    """The lower-triangular W with W Σ Wᵀ = I, and log det W, for each Σ in a stack.

    Σ is singular when some column is a combination of the others to within rounding error: the share of its variance
    that they leave unexplained, 1 − R² = 1/(Σⱼⱼ (Σ⁻¹)ⱼⱼ), is below 64 d ε. That share has no unit.
    """
    d = cov.shape[-1]
    with np.errstate(all="ignore"):
        W = _inverse_cholesky(cov)
        inflation = np.einsum("...ij,...ij,...jj->...", W, W, cov)
        W[~(inflation < 1 / (64 * d * EPSILON))] = np.nan
        return W, np.log(W.diagonal(axis1=-2, axis2=-1)).sum(axis=-1)


def _inverse_cholesky(cov: Array) -> Array:
    """W. Its row j takes column j's residual from its regression on the earlier ones, and scales it to variance 1."""
    W = np.zeros(cov.shape)
    W[..., 0, 0] = 1 / np.sqrt(cov[..., 0, 0])
    for j in range(1, cov.shape[-1]):
        earlier = W[..., :j, :j]
        loadings = np.einsum("...ik,...k->...i", earlier, cov[..., j, :j])
        scale = 1 / np.sqrt(cov[..., j, j] - np.einsum("...i,...i->...", loadings, loadings))
        W[..., j, :j] = np.einsum("...i,...ik,...->...k", loadings, earlier, -scale)
        W[..., j, j] = scale
    return W


def without_rounding_noise(cov: Matrix, mean: Vector) -> Matrix:
    """The covariance, with a variance of 0 in its thinnest direction if rounding alone explains what is there.

    A stored value is off by up to ε|x|/2. Far from the origin, that lifts the rows off a plane that holds them all.
    """
    sd = standard_deviations(cov)
    resolution = EPSILON * abs(mean) / 2
    if len(cov) < 2 or not (np.isfinite(cov).all() and sd.all()) or (resolution**2 < EPSILON * sd**2).all():
        return cov
    values, vectors = np.linalg.eigh(cov / np.outer(sd, sd))
    if values[0] > ((vectors[:, 0] * resolution / sd) ** 2).sum():
        return cov
    return cov - values[0] * np.outer(sd * vectors[:, 0], sd * vectors[:, 0])
