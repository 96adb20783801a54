"""A few weighted rows with the same log-likelihood as all the rows, at every value of the parameters.

Sampling then costs the same for a million rows as for ten, while the model stays the textbook one.
"""

import numpy as np

from ppl_models.arrays import Array
from ppl_models.preparation.triangular import triangular_root

BLOCK = 2**15  # rows that are hashed at once
LONG = 10_000  # rows, from which a table with no repeats is not copied


def mean_and_root(X: Array, weights: Array) -> tuple[Array, Array]:
    """The mean of the rows, and R with RᵀR = their covariance."""
    mean = X[0] + weights @ (X - X[0]) / weights.sum()
    return mean, triangular_root([X], weights, origin=mean) / np.sqrt(weights.sum())


def mean_and_sd(X: Array, weights: Array) -> tuple[Array, Array]:
    """The weighted mean and standard deviation of each column."""
    mean = X[0] + weights @ (X - X[0]) / weights.sum()
    return mean, np.sqrt(weights @ (X - mean) ** 2 / weights.sum())


def matching_moments(X: Array, weights: Array) -> tuple[Array, Array]:
    """2d points with the rows' total weight, mean and covariance: all that a normal likelihood depends on."""
    mean, R = mean_and_root(X, weights)
    d = len(R)
    return mean + np.sqrt(d) * np.vstack([R, -R]), np.full(2 * d, weights.sum() / (2 * d))


def distinct_rows(X: Array, weights: Array, labels: Array | None = None) -> tuple[Array, Array]:
    """The position of one copy of each distinct (row, label), and the total weight of its copies.

    Equal rows are brought together by sorting on a hash, and then compared in full. So the order of the result does
    not depend on the order of the rows.
    """
    multipliers = np.random.default_rng(0).integers(2**63, size=X.shape[1], dtype=np.uint64) * np.uint64(2) + 1
    key = np.zeros(len(X), dtype=np.uint64) if labels is None else labels.astype(np.uint64)
    for start in range(0, len(X), BLOCK):
        bits = np.ascontiguousarray(X[start : start + BLOCK], dtype=float).view(np.uint64)
        key[start : start + BLOCK] += (bits ^ (bits >> 32)) @ multipliers
    order = np.argsort(key)
    new = np.append(True, np.diff(key[order]) != 0)
    ties = np.flatnonzero(~new)
    new[ties] = (X[order[ties]] != X[order[ties - 1]]).any(axis=1)
    starts = np.flatnonzero(new)
    totals = np.add.reduceat(weights[order], starts)
    return order[starts][totals > 0], totals[totals > 0]


def rows_to_keep(X: Array, labels: Array, weights: Array) -> tuple[Array | slice, Array]:
    """As `distinct_rows`, but a long table with no repeats is kept as it is. A copy would double the memory."""
    first, totals = distinct_rows(X, weights, labels)
    if len(first) == len(X) > LONG:
        return slice(None), weights
    return first, totals


def distinct_totals(X: Array, y: Array, sizes: Array, weights: Array) -> tuple[Array | slice, Array]:
    """As `rows_to_keep`, for counts y out of an exposure or some trials."""
    _, labels = np.unique(y + 1j * sizes, return_inverse=True)  # a complex number holds the pair, and sorts quickly
    return rows_to_keep(X, labels, weights)
