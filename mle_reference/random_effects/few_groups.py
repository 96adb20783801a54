"""Standard errors and degrees of freedom that allow for τ and σ being estimates (Kenward and Roger 1997).

A rotated row has variance v = σ² + P τ², which is linear in θ = (τ², σ²). Let X/√v = QR, and let Aₖ be the diagonal
matrix of ∂ log v/∂θₖ, so P/v or 1/v. With Mₖ = QᵀAₖQ and Nₖₗ = QᵀAₖAₗQ,

    REML's information     Iₖₗ = ½ (tr AₖAₗ − 2 tr Nₖₗ + tr MₖMₗ),    W = I⁻¹ the covariance of θ̂            (1)
    covariance of β̂        R⁻¹ (I + 2 Σ Wₖₗ (Nₖₗ − MₖMₗ)) R⁻ᵀ                                             (2)

The sum in (2) is the extra variance from estimating the weights. It is 0 for groups of equal size. An estimate aᵀβ̂
has the plain variance V = |z|², for z = R⁻ᵀa, whose gradient in θ is gₖ = zᵀMₖz. Matching V̂ to a chi-square
(Satterthwaite) gives

    degrees of freedom     2 V² / gᵀWg                                                                    (3)

For a balanced design these are the exact t intervals of the analysis of variance: J − 1 degrees of freedom for the mean
of J groups, however many rows they hold. Where one group outweighs the rest, (3) can fall towards 0, so it is kept
from going below the degrees of freedom that the analysis of variance would have.
"""

from typing import NamedTuple

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Array, Matrix, Vector
from mle_reference.random_effects.grouped_rows import Rotated
from mle_reference.random_effects.variance_ratio import Degrees
from mle_reference.uncertainty.interval import t_quantile


class Error(NamedTuple):
    """The standard error of each of several estimates, and the degrees of freedom of its t distribution."""

    se: Vector
    df: Vector

    def half_width(self, level: float) -> Vector:
        return t_quantile(self.df, level) * self.se


class Uncertainty(NamedTuple):
    """The matrices of (1) and (2). With known standard errors σ is not estimated, so its part of W is 0."""

    inverse_root: Matrix  # R⁻¹
    inflation: Matrix  # the middle of (2)
    M: Array  # (2, p, p)
    W: Matrix
    least_df: float

    @property
    def covariance(self) -> Matrix:
        """The covariance of β̂: (2)."""
        return self.inverse_root @ self.inflation @ self.inverse_root.T

    def error(self, functions: Matrix, added: Vector | float = 0.0, gradient: Matrix | float = 0.0) -> Error:
        """The error of aᵀβ̂ for each row a of `functions`.

        A prediction has an independent error besides. Its variance is `added`, with a `gradient` (row, 2) in θ.
        """
        z = functions @ self.inverse_root
        variance = np.vecdot(z, z) + added
        with np.errstate(invalid="ignore", divide="ignore"):
            g = (np.vecdot(z @ self.M, z).T + gradient) / variance[:, None]
            df = np.fmax(2 / np.vecdot(g @ self.W, g), self.least_df)
        return Error(np.sqrt(np.vecdot(z @ self.inflation, z) + added), df)


def uncertainty(rows: Rotated, degrees: Degrees, tau: float, sigma: float) -> Uncertainty:
    """(1) and (2), at REML's estimates of τ and σ."""
    scaled = rows.X / np.sqrt(sigma**2 + rows.precision * tau**2)[:, None]
    Q, R = np.linalg.qr(scaled)
    A = _log_variance_gradients(rows, tau, sigma)
    AQ = A[:, :, None] * Q
    M = Q.T @ AQ
    N = AQ.mT[:, None] @ AQ
    MM = M[:, None] @ M
    W = _inverse(((A * rows.counts) @ A.T - 2 * np.linalg.trace(N) + np.linalg.trace(MM)) / 2, rows.known_noise)
    inflation = np.eye(len(R)) + 2 * np.tensordot(W, N - MM)
    least_df = degrees.between if rows.known_noise else min(degrees.between, degrees.within)
    return Uncertainty(design.invert_triangular(R), inflation, M, W, least_df)


def sd_covariance(rows: Rotated, tau: float, sigma: float) -> Matrix:
    """The covariance of the ML estimates (τ̂, σ̂), from the information ½ tr AₖAₗ. τ's part is NaN if τ̂ = 0."""
    A = _log_variance_gradients(rows, tau, sigma)
    of_variances = _inverse((A * rows.counts) @ A.T / 2, rows.known_noise)
    derivatives = 1 / (2 * np.array([tau or np.nan, sigma]))
    return derivatives[:, None] * of_variances * derivatives


def _log_variance_gradients(rows: Rotated, tau: float, sigma: float) -> Matrix:
    """The diagonals of both Aₖ, as (2, row)."""
    return np.array([rows.precision, np.ones(len(rows.y))]) / (sigma**2 + rows.precision * tau**2)


def _inverse(information: Matrix, known_noise: bool) -> Matrix:
    if known_noise:
        return np.diag([1 / information[0, 0], 0.0])
    return np.linalg.inv(information)
