"""The covariance of the estimates at a mixture's maximum, by the missing-information principle.

    observed information = information if the labels were known − information lost by not knowing them

Let gₖ(x) be the score of log p(x, k) in component k's own coordinates, and rₖ its responsibility. The second term is
the variance of the complete-data score given x, summed over the rows: diag(rₖ gₖ gₖᵀ) − s sᵀ, where s stacks the rₖ gₖ.
At a fixed point of EM the first term is block diagonal, with nₖ times the Fisher information of one row.

Each component's first coordinate is the logarithm of its weight, whose score is 1. Letting the weights' sum vary, at a
cost of n Σπ, removes their constraint and changes no standard error.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.numerics.blocks import row_blocks
from mle_reference.numerics.covariances import correlation, sd_products
from mle_reference.uncertainty.delta_method import Part
from mle_reference.uncertainty.interval import Interval, normal_quantile
from mle_reference.uncertainty.proportions import wilson

METHOD = "observed-information"
LEAST_SHARE = 1e-7  # with less of the complete information than this left in some direction, the maximum is flat


class Inverse(NamedTuple):
    """The inverse of the observed information, and the meaning of its coordinates."""

    matrix: Matrix  # NaN without a strict maximum
    weights: Part
    components: list[Codes]  # each component's other coordinates


def inverse(
    scores: Callable[[int, slice], Matrix], fisher: Sequence[Matrix], r: Matrix, w: Vector, shared: int = 0
) -> Inverse:
    """The covariance of all the components' coordinates.

    `scores(k, rows)` has shape (coordinates of k, rows), `fisher[k]` is its variance, and `r` has shape (K, n).
    The last `shared` coordinates of each component are the same for all of them.
    """
    sizes = r @ w
    complete = block_diag(*(n * block_diag(1.0, f) for n, f in zip(sizes, fisher, strict=True)))
    edges = np.cumsum([0, *(len(f) + 1 for f in fisher)])
    information = complete.copy()
    for rows in row_blocks(len(w), len(complete) // 4 + 1):
        root_w = np.sqrt(w[rows])
        weighted_scores = []
        for k, (start, stop) in enumerate(pairwise(edges)):
            g = np.vstack([root_w, scores(k, rows) * root_w])
            weighted_scores.append(g * r[k, rows])
            information[start:stop, start:stop] -= weighted_scores[-1] @ g.T
        s = np.vstack(weighted_scores)
        information += s @ s.T
    weight = sizes / sizes.sum()
    return Inverse(
        matrix=_invert_with_ties(information, complete.diagonal(), edges[1:], shared),
        weights=Part(edges[:-1], np.diag(weight) - np.outer(weight, weight)),
        components=[np.arange(start + 1, stop) for start, stop in pairwise(edges)],
    )


def _invert_with_ties(information: Matrix, complete: Vector, ends: Codes, shared: int) -> Matrix:
    """The inverse, when the `shared` coordinates before each of `ends` are copies of one set."""
    if not shared:
        return _invert(information, np.sqrt(complete))
    original = np.arange(len(complete))
    for end in ends:
        original[end - shared : end] = np.arange(ends[0] - shared, ends[0])
    copies = (original[:, None] == np.unique(original)).astype(float)  # (coordinate, distinct coordinate)
    return copies @ _invert(copies.T @ information @ copies, np.sqrt(complete @ copies)) @ copies.T


def _invert(information: Matrix, scale: Vector) -> Matrix:
    """The inverse, or NaN if the matrix is nearly singular once its rows and columns are divided by `scale`."""
    if np.isfinite(information).all() and scale.all():
        values, vectors = np.linalg.eigh(information / np.outer(scale, scale))
        if values[0] > LEAST_SHARE:
            root = vectors / scale[:, None] / np.sqrt(values)
            return root @ root.T
    return np.full(information.shape, np.nan)


def mean_interval(mu: Array, se: Array, level: float) -> Interval:
    """Wald's interval: the estimate ± z standard errors."""
    half_width = normal_quantile(level) * se
    return Interval(se, mu - half_width, mu + half_width, METHOD)


def probability_interval(p: Array, se: Array, level: float) -> Interval:
    """Wilson's interval for as many rows as would give this standard error. NaN on the boundary.

    An interval symmetric in the log-odds would agree in large samples, but covers all of (0, 1) near its ends.
    """
    p = np.where((p > 0) & (p < 1), p, np.nan)
    with np.errstate(divide="ignore"):
        return wilson(p, p * (1 - p) / se**2, level)._replace(method=METHOD)


def covariance_interval(cov: Array, se: Array, level: float) -> Interval:
    """An interval that is symmetric in asinh(cov/√(σₐ²σᵦ² − cov²)), which on the diagonal becomes the logarithm."""
    scale, r = sd_products(cov), correlation(cov)
    half_width = normal_quantile(level) * se / scale
    with np.errstate(over="ignore", invalid="ignore"):
        up, down = np.exp(half_width), np.exp(-half_width)
        low = scale * ((1 + r) * down - (1 - r) * up) / 2
        high = scale * ((1 + r) * up - (1 - r) * down) / 2
    return Interval(se, low, high, METHOD)
