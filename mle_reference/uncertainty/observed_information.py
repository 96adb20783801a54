"""Standard errors at a mixture's maximum, by the missing-information principle.

    observed information = information if the labels were known − information lost by not knowing them

Let gₖ(x) be the score of log p(x, k) in component k's own parameters, and rₖ its responsibility. The second term is
the variance of the complete-data score given x, summed over the rows: diag(rₖ gₖ gₖᵀ) − s sᵀ, where s stacks the rₖ gₖ.
At a fixed point of EM the first term is block diagonal, with nₖ times the Fisher information of one row.

Each component's first parameter is the logarithm of its weight, whose score is 1. Letting the weights' sum vary, at a
cost of n Σπ, removes their constraint and changes no standard error.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.linalg import block_diag
from scipy.special import ndtri

from mle_reference.numerics.arrays import Array, Matrix, Vector
from mle_reference.numerics.blocks import row_blocks
from mle_reference.uncertainty.interval import Interval, tail_probability
from mle_reference.uncertainty.proportions import wilson

METHOD = "observed-information"
LEAST_SHARE = 1e-7  # with less of the complete information than this left in some direction, the maximum is flat


def covariance(
    scores: Callable[[int, slice], Matrix], fisher: Sequence[Matrix], r: Matrix, w: Vector
) -> tuple[Vector, list[Matrix]]:
    """The weights' standard errors, and the covariance of each component's parameters; NaN without a strict maximum.

    `scores(k, rows)` has shape (parameters of k, rows), `fisher[k]` is its variance, and `r` has shape (K, n).
    """
    sizes = r @ w
    complete = block_diag(*(n * block_diag(1.0, f) for n, f in zip(sizes, fisher, strict=True)))
    edges = np.cumsum([0, *(len(f) + 1 for f in fisher)])
    information = complete.copy()
    for rows in row_blocks(len(w), len(complete) // 4 + 1):
        root_w, stacked = np.sqrt(w[rows]), []
        for k, own in enumerate(map(slice, edges[:-1], edges[1:])):
            g = np.vstack([root_w, scores(k, rows) * root_w])
            stacked.append(g * r[k, rows])
            information[own, own] -= stacked[-1] @ g.T
        s = np.vstack(stacked)
        information += s @ s.T
    inverse, first = _invert(information, np.sqrt(complete.diagonal())), edges[:-1]
    weight = sizes / sizes.sum()
    jacobian = np.diag(weight) - np.outer(weight, weight)
    within = [inverse[a + 1 : b, a + 1 : b] for a, b in zip(first, edges[1:], strict=True)]
    return delta_method(jacobian, inverse[np.ix_(first, first)]), within


def _invert(information: Matrix, scale: Vector) -> Matrix:
    if np.isfinite(information).all() and scale.all():
        values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
        if values[0] > LEAST_SHARE:
            root = vectors / scale[:, None] / np.sqrt(values)
            return root @ root.T
    return np.full(information.shape, np.nan)


def delta_method(jacobian: Matrix, cov: Matrix) -> Vector:
    """The standard errors of functions with these gradients, one in each row."""
    return np.sqrt((jacobian @ cov * jacobian).sum(axis=1))


def margin(se: Array, level: float) -> Array:
    return -ndtri(tail_probability(level)) * se


def probability_interval(p: Array, se: Array, level: float) -> Interval:
    """Wilson's interval for as many rows as would give this standard error. NaN on the boundary.

    An interval symmetric in the log-odds would agree in large samples, but spreads over all of (0, 1) near its ends.
    """
    p = np.where((p > 0) & (p < 1), p, np.nan)
    with np.errstate(divide="ignore"):
        return wilson(p, p * (1 - p) / se**2, level)._replace(method=METHOD)
