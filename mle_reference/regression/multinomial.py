"""The softmax regression's log-likelihood, a block of rows at a time. It is to that model what `Glm` is to the others.

A row's information in its linear predictors is diag(p) − ppᵀ. That equals Σ pₖpⱼ (eₖ − eⱼ)(eₖ − eⱼ)ᵀ over the pairs of
classes, where eₖ is 1 in place k. This form has no 1 − p in it, and so stays accurate when p is near 1.
"""

from functools import cached_property
from typing import Self

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Array, Codes, Mask, Matrix, Vector
from mle_reference.numerics.blocks import row_blocks
from mle_reference.optimize.likelihood import Quadratic

IMPOSSIBLE = -1e300  # a linear predictor whose probability is 0, and whose product with a count of 0 is still 0
MODERATE = 15.0  # linear predictors below this lose no digits that matter if a row's largest is not subtracted


class Multinomial:
    """A `maximum.Regression`. θ holds the coefficients of the columns Z for each class but the first, in turn.

    `counts` has shape (K, rows): how many times each row has each class. `possible`, of the same shape, can rule a
    class out for a row.
    """

    most_information = 0.5

    def __init__(self, Z: Matrix, counts: Matrix, possible: Mask | None = None) -> None:
        self.Z, self.counts, self.possible = Z, counts, possible
        self.classes = len(counts)
        self.w = counts.sum(axis=0)
        self.n = float(self.w.sum())
        self.parameters = (self.classes - 1) * Z.shape[1]
        self.first_guess = np.zeros(self.parameters)

    def terms(self, thetas: Matrix, rows: slice) -> tuple[Vector, Array]:
        """At each row of `thetas`: these rows' log-likelihood, and their probabilities as (theta, class, row)."""
        Z = self.Z[rows]
        eta = np.zeros((len(thetas), self.classes, len(Z)))
        eta[:, 1:] = (thetas.reshape(-1, Z.shape[1]) @ Z.T).reshape(len(thetas), -1, len(Z))
        if self.possible is not None:
            eta[:, ~self.possible[:, rows]] = IMPOSSIBLE
        needs_shift = self.possible is not None or not eta.max() < MODERATE
        if needs_shift:
            eta -= eta.max(axis=1, keepdims=True)
        values = eta.reshape(len(thetas), -1) @ self.counts[:, rows].ravel()
        p = eta  # its exponentials take its place, and most of the time
        p[:, 0] = np.exp(eta[:, 0]) if needs_shift else 1
        np.exp(eta[:, 1:], out=p[:, 1:])
        total = p.sum(axis=1)
        p /= total[:, None]
        return values - np.log(total) @ self.w[rows], p

    def _scores(self, p: Array, rows: slice) -> Matrix:
        """These rows' score at each θ, from their probabilities there."""
        residuals = self.counts[1:, rows] - p[:, 1:] * self.w[rows]
        return (residuals.reshape(-1, p.shape[-1]) @ self.Z[rows]).reshape(len(p), -1)

    def values_and_scores(self, thetas: Matrix) -> tuple[Vector, Matrix]:
        """The log-likelihood and the score at each row of `thetas`, all in one pass over the data."""
        values, scores = np.zeros(len(thetas)), np.zeros_like(thetas)
        for rows in row_blocks(len(self.w), max(len(thetas) * self.classes, self.Z.shape[1])):
            value, p = self.terms(thetas, rows)
            values += value
            scores += self._scores(p, rows)
        return values, scores

    def derivatives(self, theta: Vector) -> tuple[float, Vector, Matrix]:
        """The log-likelihood, the score and the information at θ, in one pass over the data."""
        first, second = np.triu_indices(self.classes, 1)
        columns = self.Z.shape[1]
        value = 0.0
        score = np.zeros(len(theta))
        by_pair = np.zeros((len(first), columns, columns))
        for rows in row_blocks(len(self.w), max(len(first), columns), numbers=40_000):
            values, p = self.terms(theta[None], rows)
            value += float(values[0])
            score += self._scores(p, rows)[0]
            by_pair += design.grams(self.Z[rows], (p[0] * self.w[rows])[first] * p[0, second])
        blocks = np.zeros((self.classes, self.classes, columns, columns))
        blocks[first, second] = blocks[second, first] = -by_pair
        blocks[np.diag_indices(self.classes)] = -blocks.sum(axis=1)
        return value, score, blocks[1:, 1:].swapaxes(1, 2).reshape(len(theta), len(theta))

    def quadratic(self, theta: Vector) -> Quadratic:
        return Quadratic.from_information(theta, *self.derivatives(theta))

    @cached_property
    def value_at_zero(self) -> float:
        """At θ = 0, a row's possible classes are equally likely."""
        if self.possible is None:
            return -self.n * float(np.log(self.classes))
        return -float(self.w @ np.log(self.possible.sum(axis=0)))

    def largest_change(self, step: Vector) -> float:
        """The most that a step in θ changes any row's linear predictors."""
        by_class = step.reshape(-1, self.Z.shape[1])
        return max(float(np.abs(by_class @ self.Z[rows].T).max()) for rows in row_blocks(*self.Z.shape))

    def of_rows(self, rows: Codes) -> Self:
        """The likelihood of some of the rows."""
        return type(self)(self.Z[rows], self.counts[:, rows], None if self.possible is None else self.possible[:, rows])


class Restricted:
    """A `Multinomial` as a function of u, where θ = Bu and the orthonormal columns of B span only some directions."""

    most_information = Multinomial.most_information

    def __init__(self, whole: Multinomial, basis: Matrix) -> None:
        self.whole, self.basis = whole, basis
        self.w, self.n, self.value_at_zero = whole.w, whole.n, whole.value_at_zero
        self.parameters = basis.shape[1]
        self.first_guess = np.zeros(self.parameters)

    def values_and_scores(self, U: Matrix) -> tuple[Vector, Matrix]:
        values, scores = self.whole.values_and_scores(U @ self.basis.T)
        return values, scores @ self.basis

    def quadratic(self, u: Vector) -> Quadratic:
        value, score, information = self.whole.derivatives(self.basis @ u)
        return Quadratic.from_information(u, value, score @ self.basis, self.basis.T @ information @ self.basis)

    def largest_change(self, step: Vector) -> float:
        return self.whole.largest_change(self.basis @ step)

    def of_rows(self, rows: Codes) -> Self:
        return type(self)(self.whole.of_rows(rows), self.basis)
