"""Batches of inverse Wishart matrices Σ, each held as its whitener: the lower triangular T with Σ⁻¹ = TᵀT.

log p(Σ | ν, Ψ) = log constant(ν, Ψ) + (ν + d + 1) log |T| − tr(Ψ TᵀT) / 2
"""

import numpy as np
from scipy.special import gammaln

from ppl_models.arrays import Array

LEAST_CHI2 = 1e-100  # with ν just above d − 1, a draw can underflow to 0


def whitener_of(cov: Array) -> Array:
    return np.linalg.inv(np.linalg.cholesky(cov))


def log_det(triangular: Array) -> Array:
    """The log determinant of each triangular matrix."""
    return np.log(np.diagonal(triangular, axis1=-2, axis2=-1)).sum(axis=-1)


def draw(nu: Array, scale: Array, rng: np.random.Generator) -> Array:
    """The whitener of Σ ~ InverseWishart(nu, scale), by Bartlett's decomposition."""
    d = scale.shape[-1]
    i = np.arange(d)
    bartlett = np.zeros(scale.shape)
    bartlett[..., i, i] = np.sqrt(np.maximum(rng.chisquare(nu[..., None] - d + 1 + i), LEAST_CHI2))
    bartlett[..., i[:, None] > i] = rng.standard_normal((*nu.shape, d * (d - 1) // 2))
    return bartlett @ whitener_of(scale)


def mode(nu: Array, scale: Array) -> Array:
    """The whitener of the mode, Ψ / (ν + d + 1)."""
    return whitener_of(scale / (nu + scale.shape[-1] + 1)[..., None, None])


def log_constant(nu: Array, scale: Array) -> Array:
    """The logarithm of the normalising constant, less a term that depends on d alone."""
    d = scale.shape[-1]
    log_gamma = gammaln((nu[..., None] - np.arange(d)) / 2).sum(axis=-1)
    return nu * (log_det(np.linalg.cholesky(scale)) - d / 2 * np.log(2)) - log_gamma
