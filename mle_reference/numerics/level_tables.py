"""Tables of probabilities for several categorical columns. Their levels share one axis, the first column's first."""

from collections.abc import Sequence

import numpy as np

from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.numerics.blocks import row_blocks
from mle_reference.numerics.observations import is_code
from mle_reference.numerics.probabilities import categorical_scores, log


def first_levels(levels: Sequence[int]) -> Codes:
    """Where each column's levels begin."""
    sizes = np.array(levels, dtype=np.int64)
    return sizes.cumsum() - sizes


def column_of_level(levels: Sequence[int]) -> Codes:
    """The column that each level belongs to."""
    return np.arange(len(levels)).repeat(levels)


def proportions(counts: Array, levels: Sequence[int]) -> Array:
    """The counts, scaled to sum to 1 in each column: the categorical fit of every column. NaN if it has no count."""
    with np.errstate(invalid="ignore"):
        return counts / totals(counts, levels)


def totals(counts: Array, levels: Sequence[int]) -> Array:
    """For each level, the sum of the counts in its column."""
    return np.add.reduceat(counts, first_levels(levels), axis=-1).repeat(levels, axis=-1)


def indicators(X: Matrix | Codes, levels: Sequence[int]) -> Matrix:
    """1 where a row has a level and 0 elsewhere, shape (total levels, n). A missing answer has none."""
    code_of_level = np.arange(sum(levels)) - first_levels(levels).repeat(levels)
    return (X.T.repeat(levels, axis=0) == code_of_level[:, None]).astype(float)


def class_counts(codes: Codes, y: Codes, w: Vector, levels: Sequence[int]) -> Matrix:
    """How often each level occurs in each class, shape (K, total levels). The code −1 counts for none."""
    shape = (int(y.max()) + 1, sum(levels))
    cells = np.maximum(codes, 0) + first_levels(levels)
    cells += y[:, None] * shape[1]
    return np.bincount(cells.ravel(), np.where(codes >= 0, w[:, None], 0).ravel(), shape[0] * shape[1]).reshape(shape)


def log_density(X: Matrix, p: Array, levels: Sequence[int]) -> Array:
    """Σⱼ log p[k, xⱼ] for each class and row: tables (K, total levels) give (K, n), and draws of them (draws, K, n).

    A NaN in X is left out of the sum. Any other value that is not a level has probability 0.
    """
    p = np.asarray(p)
    result = np.empty((*p.shape[:-1], len(X)))
    if p.ndim == 3:
        _multiply(X, p.reshape(-1, p.shape[-1]), levels, out=result.reshape(len(p) * p.shape[1], len(X)))
    else:
        _look_up(X, p, levels, out=result)
    return result


def _look_up(X: Matrix, p: Matrix, levels: Sequence[int], out: Matrix) -> None:
    """Fill `out` by looking each value up, which is the faster way for a few tables."""
    missing, impossible = p.shape[1], p.shape[1] + 1  # two more cells in each table
    tables = np.hstack([log(p), np.tile([0, -np.inf], (len(p), 1))])
    ones = np.ones(len(levels))
    for rows in row_blocks(len(X), len(levels)):
        block = X[rows]
        other_cells = np.where(np.isnan(block), missing, impossible)
        cells = np.where(is_code(block, levels), block + first_levels(levels), other_cells).astype(np.int64)
        for k, table in enumerate(tables):
            out[k, rows] = table.take(cells) @ ones


def _multiply(X: Matrix, p: Matrix, levels: Sequence[int], out: Matrix) -> None:
    """Fill `out` with the product of log p and the levels' indicators, which is the faster way for many tables."""
    zero = p == 0  # set apart, because −∞ times an indicator of 0 is NaN
    log_p = np.log(np.where(zero, 1, p))
    for rows in row_blocks(len(X), sum(levels) // 16):
        block, result = X[rows], out[:, rows]
        has_level = indicators(block, levels)
        np.matmul(log_p, has_level, out=result)
        if zero.any():
            result[zero @ has_level > 0] = -np.inf
        levels_found = has_level.sum(axis=0)
        result[:, levels_found + np.isnan(block).sum(axis=1) < len(levels)] = -np.inf


def scores(X: Matrix, p: Vector, levels: Sequence[int]) -> Matrix:
    """Each row's score in one class's table, shape (n, total levels). A column that is NaN adds nothing."""
    known = ~np.isnan(X).repeat(levels, axis=1)
    return np.where(known, categorical_scores(indicators(X, levels).T, p), 0)


def simulate(p: Matrix, levels: Sequence[int], y: Codes, rng: np.random.Generator) -> Codes:
    """Independent codes for rows of the classes y. A code counts the cumulative probabilities below a uniform draw."""
    first = first_levels(levels)
    cumulative = np.cumsum(p, axis=1) - column_of_level(levels)
    cumulative[:, first + np.array(levels, dtype=np.int64) - 1] = np.inf
    passed = rng.random((len(y), len(levels))).repeat(levels, axis=1) >= cumulative[y]
    return np.add.reduceat(passed, first, axis=1, dtype=np.int64)
