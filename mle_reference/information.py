"""Information theory: an outcome of probability p carries -log p of surprise, the length of its ideal code word.

    entropy              H(p)      = -Σ p log p                     the mean surprise
    cross-entropy        H(p, q)   = -Σ p log q                     the mean length of a code made for q
    KL divergence        D(p ‖ q)  = Σ p log(p/q) = H(p, q) - H(p)  what that code wastes
    mutual information   I(A; B)   = D(p(a, b) ‖ p(a) p(b))         what knowing B saves on A

An outcome with p = 0 adds nothing, and one with p > 0 = q adds ∞. Tables may hold probabilities or counts: each is
divided by its sum. Results are in "bits" or "nats". Axes that are not summed over are a batch, such as posterior draws.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.special import entr, rel_entr, xlogy

from mle_reference.numerics.arrays import Array, Matrix

type Axes = int | tuple[int, ...] | None

NATS_PER = {"bits": np.log(2), "nats": 1.0}


def entropy(p: ArrayLike, unit: str = "bits", *, axis: Axes = None) -> Array:
    """The entropy of the table along `axis`; by default, of the whole table."""
    return _convert(entr(_distribution(p, axis)).sum(axis=axis), unit)


def cross_entropy(p: ArrayLike, q: ArrayLike, unit: str = "bits", *, axis: Axes = None) -> Array:
    """H(p, q) along `axis`; by default, over the whole tables."""
    return _convert(-xlogy(*_pair(p, q, axis)).sum(axis=axis), unit)


def kl_divergence(p: ArrayLike, q: ArrayLike, unit: str = "bits", *, axis: Axes = None) -> Array:
    """D(p ‖ q) along `axis`; by default, over the whole tables."""
    return _convert(rel_entr(*_pair(p, q, axis)).sum(axis=axis), unit)


def mutual_information(joint: ArrayLike, unit: str = "bits", *, axes: tuple[int, int] = (-2, -1)) -> Array:
    """I(A; B), for the variables along the two `axes`."""
    return _convert(_dependence(_distribution(joint, axes), *axes).sum(axis=axes), unit)


def conditional_mutual_information(
    joint: ArrayLike, unit: str = "bits", *, axes: tuple[int, int, int] = (-3, -2, -1)
) -> Array:
    """I(A; B | C) = Σ p(a, b, c) log(p(a, b | c) / p(a | c) p(b | c)), for the variables along the three `axes`."""
    return _convert(_dependence(_distribution(joint, axes), *axes[:2]).sum(axis=axes), unit)


def kl_normal(mean_p: ArrayLike, cov_p: ArrayLike, mean_q: ArrayLike, cov_q: ArrayLike, unit: str = "bits") -> Array:
    """D(p ‖ q) for normals in d dimensions. For one dimension, give the means and the *variances* as numbers.

    With covariances PPᵀ and QQᵀ, D = (|Q⁻¹P|² + |Q⁻¹(mean_p - mean_q)|² - d) / 2 - log det(Q⁻¹P).
    """
    a, b = (np.atleast_1d(np.asarray(mean, dtype=float)) for mean in (mean_p, mean_q))
    if a.ndim != 1 or a.shape != b.shape or not np.isfinite([a, b]).all():
        raise ValueError("the means must be finite vectors of the same length")
    P, Q = _cholesky(cov_p, len(a)), _cholesky(cov_q, len(a))
    ratio, shift = solve_triangular(Q, P, lower=True), solve_triangular(Q, a - b, lower=True)
    return _convert((np.sum(ratio**2) + shift @ shift - len(a)) / 2 - np.log(ratio.diagonal()).sum(), unit)


def _cholesky(cov: ArrayLike, d: int) -> Matrix:
    """The lower Cholesky factor of a checked covariance matrix."""
    matrix = np.atleast_2d(np.asarray(cov, dtype=float))
    problem = ValueError(f"a covariance must be a symmetric, positive definite {d} × {d} matrix")
    if matrix.shape != (d, d) or not np.isfinite(matrix).all():
        raise problem
    sd = np.sqrt(np.abs(matrix.diagonal()))
    if (np.abs(matrix - matrix.T) > 1e-8 * np.outer(sd, sd)).any():
        raise problem
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise problem from None


def _dependence(p: Array, a: int, b: int) -> Array:
    """Each cell's p log(p(a | b, …) / p(a | …)). Conditionals, unlike products of margins, do not underflow."""
    without_a, without_b = p.sum(axis=a, keepdims=True), p.sum(axis=b, keepdims=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        terms = p * (np.log(p / without_a) - np.log(without_b / without_b.sum(axis=a, keepdims=True)))
    return np.where(p > 0, terms, 0.0)


def _distribution(table: ArrayLike, axis: Axes) -> Array:
    """The checked table, divided by its sum along `axis`."""
    p = np.asarray(table, dtype=float)
    total = p.sum(axis=axis, keepdims=True)
    if not np.isfinite(p).all() or (p < 0).any() or not total.all():
        raise ValueError("probabilities or counts must be finite, none negative and not all zero")
    return p / total


def _pair(p: ArrayLike, q: ArrayLike, axis: Axes) -> tuple[Array, Array]:
    """Two checked distributions over the same outcomes."""
    first, second = _distribution(p, axis), _distribution(q, axis)
    summed = slice(None) if axis is None else np.ravel(axis)
    if not np.array_equal(np.array(first.shape)[summed], np.array(second.shape)[summed]):
        raise ValueError(f"p and q must be over the same outcomes, but have shapes {first.shape} and {second.shape}")
    return first, second


def _convert(nats: Array, unit: str) -> Array:
    """An amount of information in the unit asked for."""
    if unit not in NATS_PER:
        raise ValueError(f"unit must be 'bits' or 'nats', not {unit!r}")
    return np.maximum(nats, 0.0) / NATS_PER[unit] + 0.0  # rounding must not give a negative number, nor -0
