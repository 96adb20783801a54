"""Several categorical columns side by side: their levels share one axis, the first column's levels first."""

from collections.abc import Sequence

import numpy as np

from mle_reference import categorical
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.numerics.observations import is_code


def first_levels(levels: Sequence[int]) -> Codes:
    """Where each column's levels begin."""
    sizes = np.array(levels, dtype=np.int64)
    return sizes.cumsum() - sizes


def column_of_level(levels: Sequence[int]) -> Codes:
    return np.arange(len(levels)).repeat(levels)


def proportions(counts: Array, levels: Sequence[int]) -> Array:
    """The categorical fit of every column: scale each column's counts to sum to 1."""
    return counts / np.add.reduceat(counts, first_levels(levels), axis=-1).repeat(levels, axis=-1)


def indicators(codes: Codes, levels: Sequence[int]) -> Matrix:
    """1 where a row has a level, shape (total levels, n)."""
    result = np.zeros((sum(levels), len(codes)))
    result[(codes + first_levels(levels)).T, np.arange(len(codes))] = 1
    return result


def class_counts(codes: Codes, y: Codes, w: Vector, levels: Sequence[int]) -> Matrix:
    """How often each level occurs in each class, shape (K, total levels)."""
    shape = (int(y.max()) + 1, sum(levels))
    cells = codes + first_levels(levels)
    cells += y[:, None] * shape[1]
    return np.bincount(cells.ravel(), w.repeat(len(levels)), shape[0] * shape[1]).reshape(shape)


def log_density(X: Matrix, p: Matrix, levels: Sequence[int]) -> Matrix:
    """The sum over columns of log p[k, level], shape (K, n). NaN is left out; any other non-code has probability 0."""
    classes, total = np.shape(p)
    table = np.hstack([categorical.log(p), np.zeros((classes, 1)), np.full((classes, 1), -np.inf)])
    cells = np.where(is_code(X, levels), X + first_levels(levels), total + ~np.isnan(X)).astype(np.int64)
    ones = np.ones(len(levels))
    return np.array([row.take(cells) @ ones for row in table])


def simulate(p: Matrix, levels: Sequence[int], y: Codes, rng: np.random.Generator) -> Codes:
    """Independent codes for rows of the classes y: count the cumulative probabilities that a uniform draw passes."""
    first = first_levels(levels)
    cumulative = np.cumsum(p, axis=1) - column_of_level(levels)
    cumulative[:, first + np.array(levels, dtype=np.int64) - 1] = np.inf
    passed = rng.random((len(y), len(levels))).repeat(levels, axis=1) >= cumulative[y]
    return np.add.reduceat(passed, first, axis=1, dtype=np.int64)
