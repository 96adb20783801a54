"""The logistic loss and its derivatives, a block of rows at a time, in coordinates where they are accurate.

With s = ±1 for the outcome, a row's margin is m = s zᵀθ. Its loss is log(1 + e⁻ᵐ), and the model gives the outcome
that did not happen the probability q = 1/(1 + eᵐ). The score is Σ w q s z and the information is Σ w q(1-q) z zᵀ.
"""

from typing import NamedTuple

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Array, Matrix, Vector
from mle_reference.numerics.blocks import design_blocks


class Rows(NamedTuple):
    Z: Matrix
    sign: Vector
    w: Vector


class Problem(NamedTuple):
    """A regression on Z = XT, whose coefficients θ give β = Tθ."""

    rows: Rows
    to_beta: Matrix  # T
    to_theta: Matrix  # T⁻¹
    root: Matrix  # triangular, with rootᵀ root = ZᵀWZ


class Point(NamedTuple):
    """The quadratic approximation of the log-likelihood about θ."""

    theta: Vector
    value: float
    score: Vector
    spread: Matrix  # triangular S, where S Sᵀ is the inverse of the information

    @property
    def step(self) -> Vector:
        """Newton's step, to the top of the approximation."""
        return self.spread @ (self.score @ self.spread)

    @property
    def decrement(self) -> float:
        """The length of Newton's step in standard errors."""
        return float(np.linalg.norm(self.score @ self.spread))


def prepare(X: Matrix, sign: Vector, w: Vector) -> Problem:
    """Keep a well-conditioned X as it is, and replace any other by orthonormal columns."""
    identity = np.eye(X.shape[1])
    if (root := design.gram_root(design.gram(X, w))) is not None:
        return Problem(Rows(X, sign, w), identity, identity, root)
    factor = design.factorise(X, w)
    if dependence := design.first_dependence(factor):
        raise dependence
    to_beta = design.invert(factor.root)
    return Problem(Rows(design.transform(X, to_beta), sign, w), to_beta, factor.root, identity)


def row_terms(against: Array) -> tuple[Array, Array, Array]:
    """The loss, q and 1/(1-q), from minus the margins. Past 700, e⁻ᵐ would overflow, and the loss is just -m."""
    odds = np.minimum(against, 700.0)
    np.exp(odds, out=odds)
    total = odds + 1
    loss = np.log(total)
    return np.maximum(loss, against, out=loss), np.divide(odds, total, out=odds), total


def value_and_score(rows: Rows, thetas: Matrix) -> tuple[Vector, Matrix]:
    """The log-likelihood and the score at each row of `thetas`, all in one pass over the data."""
    values, scores = np.zeros(len(thetas)), np.zeros_like(thetas)
    size = max(256, 40_000 // max(*thetas.shape))
    for start in range(0, len(rows.w), size):
        Z, sign, w = (part[start : start + size] for part in rows)
        against = thetas @ Z.T
        against *= -sign
        loss, q, _ = row_terms(against)
        q *= w * sign
        values -= loss @ w
        scores += q @ Z
    return values, scores


def variances(rows: Rows, theta: Vector) -> Vector:
    """Each row's weight in the information, w q(1-q)."""
    _, q, total = row_terms(rows.Z @ theta)
    return rows.w * q / total


def expand(rows: Rows, theta: Vector) -> Point:
    """The log-likelihood, the score and the information at θ, in one pass over the data."""
    value, score, information = 0.0, np.zeros(len(theta)), np.zeros((len(theta), len(theta)))
    for block in design_blocks(*rows.Z.shape):
        Z, sign, w = rows.Z[block], rows.sign[block], rows.w[block]
        loss, q, total = row_terms(-sign * (Z @ theta))
        q *= w
        value -= float(loss @ w)
        score += (q * sign) @ Z
        information += Z.T @ (Z * (q / total)[:, None])
    root = design.gram_root(information)
    if root is None:
        root = design.triangle(rows.Z * np.sqrt(variances(rows, theta))[:, None])
    return Point(theta, value, score, design.invert(root))
