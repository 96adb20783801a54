"""The posterior of the linear predictor η = xᵀβ at many rows x.

Trying every draw at every row is slow, and seldom needed. Write the draws as β = β̄ + Rᵀz, where the z are uncorrelated
with variance 1. Then η − xᵀβ̄ = uᵀz for u = Rx, and its square is a sum over the pairs uᵢuⱼzᵢzⱼ. So the third and fourth
moments of η follow from those of z, which are found once. A row whose η is nearly normal is then described by its
cumulants. Any other, as under separation or in a small sample, gets every draw.
"""

from collections.abc import Callable
from copy import copy
from typing import Self

import numpy as np

from ppl_models.arrays import Array
from ppl_models.summaries import cumulants
from ppl_models.summaries.row_blocks import by_blocks

MOST_COEFFICIENTS = 30  # beyond which there are so many pairs that the draws are quicker
NODES, WEIGHTS = cumulants.quadrature(11)


def cumulants_at(X: Array, beta: Array) -> Array:
    """The cumulants (4, row) of η, from draws (draw, coefficient). They are NaN if there are too many coefficients."""
    if beta.shape[1] > MOST_COEFFICIENTS:
        return np.full((4, len(X)), np.nan)
    mean = beta.mean(axis=0)
    Q, R = np.linalg.qr((beta - mean) / np.sqrt(len(beta)))
    z = Q.T * np.sqrt(len(beta))
    i, j = np.triu_indices(len(z))
    pairs = z[i] * z[j] * np.where(i == j, 1, 2)[:, None]
    third_moments = z @ pairs.T / len(beta)
    fourth_moments = pairs @ pairs.T / len(beta)

    def of_block(block: Array) -> Array:
        u = R @ block.T
        products = np.concatenate([u[first] * u[first:] for first in range(len(u))])  # in the order of the pairs
        variance = np.einsum("ir,ir->r", u, u)
        third = np.einsum("ir,ir->r", third_moments @ products, u)
        fourth = np.einsum("ir,ir->r", fourth_moments @ products, products)
        return np.array([block @ mean, variance, third, fourth - 3 * variance**2])

    return by_blocks(of_block, X, width=4 * len(i))


class LinearPredictor:
    """Summaries of η at the rows X, given the draws `beta` (draw, coefficient)."""

    def __init__(self, X: Array, beta: Array) -> None:
        self._X = X
        self._draws = beta.T.copy()
        self.cumulants = cumulants_at(X, beta)
        self._is_nearly_normal = cumulants.is_nearly_normal(self.cumulants)

    def at_rows(self, rows: Array) -> Self:
        """The same for some of the rows."""
        some = copy(self)
        some._X = self._X[rows]
        some.cumulants = self.cumulants[:, rows]
        some._is_nearly_normal = self._is_nearly_normal[rows]
        return some

    @property
    def sd(self) -> Array:
        return np.sqrt(self.cumulants[1])

    def limits(self, level: float) -> Array:
        """Both ends of each row's credible interval, as (2, row)."""

        def of_draws(block: Array) -> Array:
            centre = block @ self._draws[:, 0]  # what is left needs only single precision, which sorts faster
            deviations = (block @ self._draws - centre[:, None]).astype(np.float32)
            return centre + cumulants.limits_of_draws(deviations, level)

        ends = cumulants.limits(self.cumulants, level)
        others = ~self._is_nearly_normal
        ends[:, others] = by_blocks(of_draws, self._X[others], width=2 * self._draws.shape[1])
        return ends

    def summary(self, function: Callable[..., Array], *arrays: Array, is_smooth: Array) -> Array:
        """`function(eta, weights, *arrays)`, where `eta` (row, point) and `weights` (point,) stand for the posterior.

        The points are the nodes of a quadrature where η is nearly normal and the function `is_smooth` over its range,
        and otherwise the draws. `arrays` have an entry for each row, and so has the last axis of the result.
        """
        count = self._draws.shape[1]
        equal_weights = np.full(count, 1 / count)

        def at_nodes(block: Array, *rest: Array) -> Array:
            return function(cumulants.quantiles(block.T, NODES), WEIGHTS, *rest)

        def at_draws(block: Array, *rest: Array) -> Array:
            return function(block @ self._draws, equal_weights, *rest)

        is_quick = self._is_nearly_normal & is_smooth
        quick, slow = np.flatnonzero(is_quick), np.flatnonzero(~is_quick)
        found = by_blocks(at_nodes, self.cumulants.T[quick], *(a[quick] for a in arrays), width=4 * len(NODES))
        result = np.empty((*found.shape[:-1], len(is_quick)))
        result[..., quick] = found
        result[..., slow] = by_blocks(at_draws, self._X[slow], *(a[slow] for a in arrays), width=2 * count)
        return result
