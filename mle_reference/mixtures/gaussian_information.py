"""The covariance of a Gaussian mixture's estimates.

Each component has coordinates m and a symmetric B, which move it to mean μ + Lm and covariance L(I + B)Lᵀ, where
Σ = LLᵀ. With z = L⁻¹(x − μ), the scores are z for m, zₐzᵦ for Bₐᵦ and (zₐ² − 1)/2 for Bₐₐ. They are uncorrelated, and
free of units. Diagonal covariances have only the Bₐₐ, and tied ones have one B for all the components.
"""

import numpy as np

from mle_reference.mixtures.covariance_structures import Structure
from mle_reference.numerics.arrays import Array, Matrix, Vector
from mle_reference.numerics.covariances import whitening
from mle_reference.uncertainty import observed_information
from mle_reference.uncertainty.delta_method import Part, Reparameterised


def inverse(mu: Matrix, cov: Array, X: Matrix, r: Matrix, w: Vector, structure: Structure) -> Reparameterised:
    """The inverse of the observed information at a maximum, whose responsibilities `r` have shape (n, K)."""
    W, _ = whitening(cov)
    d = X.shape[1]
    a, b = np.nonzero(np.triu(structure.is_free(d)))
    expected_product = np.eye(d)[a, b]  # of zₐzᵦ
    factor = np.where(a == b, 0.5, 1)

    def scores(k: int, rows: slice) -> Matrix:
        z = W[k] @ (X[rows] - mu[k]).T
        return np.vstack([z, (z[a] * z[b] - expected_product[:, None]) * factor[:, None]])

    fisher = np.diag(np.r_[np.ones(d), factor])
    found = observed_information.inverse(scores, [fisher] * len(W), r.T, w, shared=len(a) if structure.is_shared else 0)

    of_mu, of_cov = [], []
    for L, own in zip(cov @ W.mT, found.components, strict=True):
        slope_in_B = (L[:, None, a] * L[None, :, b] + L[:, None, b] * L[None, :, a]) * factor  # of L(I + B)Lᵀ
        of_mu.append(Part(own[:d], L))
        of_cov.append(Part(own[d:], slope_in_B.reshape(d * d, -1)))
    return Reparameterised(found.matrix, [found.weights, *of_mu, *of_cov])
