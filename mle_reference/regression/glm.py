"""The log-likelihood of a generalised linear model, a block of rows at a time, in coordinates where it is accurate."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Array, Codes, Mask, Matrix, Vector
from mle_reference.numerics.blocks import design_blocks, row_blocks
from mle_reference.optimize.likelihood import Quadratic
from mle_reference.regression.family import Family
from mle_reference.regression.maximum import Regression


class Glm:
    """The `Likelihood` of responses y with linear predictors Zθ + offset, and frequency weights w."""

    def __init__(self, family: type[Family], Z: Matrix, y: Vector, w: Vector, offset: Vector | None = None) -> None:
        self.family, self.Z, self.y, self.w, self.offset = family, Z, y, w, offset
        self.parameters = Z.shape[1]
        self.first_guess = np.zeros(self.parameters)
        self.most_information = family.most_information
        self.n = float(w.sum())
        self._is_weighted = bool((w != 1).any())

    def terms(self, eta: Array, rows: slice | Codes = slice(None)) -> Family:
        """These rows' terms, given their Zθ. The offset is added to that array itself."""
        if self.offset is not None:
            eta += self.offset[rows]
        return self.family(eta, self.y[rows])

    def values_and_scores(self, thetas: Matrix) -> tuple[Vector, Matrix]:
        """The log-likelihood and the score at each row of `thetas`, all in one pass over the data."""
        values, scores = np.zeros(len(thetas)), np.zeros_like(thetas)
        for rows in row_blocks(len(self.w), max(thetas.shape), numbers=40_000):
            Z = self.Z[rows]
            terms = self.terms(thetas @ Z.T, rows)
            values += terms.log_likelihood @ self.w[rows]
            scores += self._weighted(terms.score, rows) @ Z
        return values, scores

    def quadratic(self, theta: Vector) -> Quadratic:
        """The log-likelihood, the score and the information at θ, in one pass over the data."""
        value = 0.0
        score = np.zeros(self.parameters)
        information = np.zeros((self.parameters, self.parameters))
        for rows in design_blocks(*self.Z.shape):
            Z = self.Z[rows]
            terms = self.terms(Z @ theta, rows)
            value += float(terms.log_likelihood @ self.w[rows])
            score += self._weighted(terms.score, rows) @ Z
            information += Z.T @ (Z * self._weighted(terms.information, rows)[:, None])
        if factors := design.gram_root(information):
            _, covariance_root = factors
        else:  # QR gives the same root, with twice the digits
            root = design.qr_root(self.Z * np.sqrt(self.working_weights(theta, slice(None)))[:, None])
            covariance_root = design.invert_triangular(root)
        return Quadratic(theta, value, score, covariance_root)

    def _weighted(self, terms: Array, rows: slice) -> Array:
        return terms * self.w[rows] if self._is_weighted else terms

    @cached_property
    def value_at_zero(self) -> float:
        """The log-likelihood at θ = 0."""
        value = 0.0
        for rows in row_blocks(len(self.w), 8):
            w = self.w[rows]
            value += float(self.terms(np.zeros(len(w)), rows).log_likelihood @ w)
        return value

    def working_weights(self, theta: Vector, rows: slice) -> Vector:
        """These rows' weights v in the information Zᵀ diag(v) Z."""
        return self._weighted(self.terms(self.Z[rows] @ theta, rows).information, rows)

    def leverages(self, point: Quadratic) -> Vector:
        """Each row's leverage v zᵀH⁻¹z: the diagonal of the hat matrix."""
        leverage = np.empty(len(self.w))
        for rows in design_blocks(*self.Z.shape):
            scaled = self.Z[rows] @ point.covariance_root
            leverage[rows] = self.working_weights(point.theta, rows) * np.einsum("ij,ij->i", scaled, scaled)
        return leverage

    def largest_change(self, step: Vector) -> float:
        """The most that a step in θ changes any row's linear predictor."""
        change = self.Z @ step
        return float(max(change.max(), -change.min()))

    def of_rows(self, rows: Codes | Mask) -> Self:
        """The likelihood of some of the rows."""
        offset = None if self.offset is None else self.offset[rows]
        some = type(self)(self.family, self.Z[rows], self.y[rows], self.w[rows], offset)
        some.first_guess = self.first_guess
        return some


class Problem[L: Regression](NamedTuple):
    """A regression on the columns Z = XT, whose coefficients θ give those of X as β = Tθ."""

    likelihood: L
    to_beta: Matrix  # T
    to_theta: Matrix  # T⁻¹
    root: Matrix  # triangular, with rootᵀ root = ZᵀWZ

    @property
    def whitening(self) -> Matrix:
        """The matrix V such that the columns of ZV are uncorrelated with mean square 1."""
        return design.invert_triangular(self.root) * np.sqrt(self.likelihood.n)

    def covariance(self, point: Quadratic) -> Matrix:
        """The inverse of the information in β, at this point."""
        root = self.to_beta @ point.covariance_root
        return root @ root.T


def prepare(family: type[Family], X: Matrix, y: Vector, w: Vector, offset: Vector | None = None) -> Problem[Glm]:
    """The regression of y on X, ready to be solved. Raises `Collinear` if a column is a combination of others."""
    Z, to_beta, to_theta, root = design.well_conditioned(X, w)
    return Problem(Glm(family, Z, y, w, offset), to_beta, to_theta, root)
