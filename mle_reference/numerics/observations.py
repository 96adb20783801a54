"""Turns the caller's data into checked arrays, or raises a `ValueError` that names the fault."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from mle_reference.numerics.arrays import Array, Codes, Mask, Matrix, Vector, row_weights


def as_vector(x: ArrayLike) -> Vector:
    """One column of numbers."""
    table = as_matrix(x)
    if table.shape[1] != 1:
        raise ValueError(f"expected one column, not {table.shape[1]}")
    return table[:, 0]


def as_matrix(X: ArrayLike, columns: int | None = None) -> Matrix:
    """A matrix with one row for each observation. A vector is a single column."""
    table = np.asarray(X, dtype=float)
    if table.ndim == 1:
        table = table[:, None]
    if table.ndim != 2 or table.size == 0:
        raise ValueError(f"the data must have at least one row and one column, but their shape is {table.shape}")
    if columns is not None and table.shape[1] != columns:
        raise ValueError(f"expected {columns} columns, not {table.shape[1]}")
    return table


def require_finite(X: Array) -> None:
    """Raise `ValueError`, naming the row, for any NaN or infinity."""
    if not np.isfinite(X).all():
        raise ValueError(f"the data must be finite, but row {np.argwhere(~np.isfinite(X))[0, 0]} has NaN or infinity")


def is_code(x: Array, levels: ArrayLike) -> Mask:
    """Whether each entry is among 0, 1, …, levels − 1."""
    return (x >= 0) & (x < np.asarray(levels)) & (x == np.floor(x))


def as_codes(X: ArrayLike, levels: int | Sequence[int] | None = None) -> tuple[Codes, tuple[int, ...]]:
    """A matrix of codes, and each column's number of levels: by default, one more than its largest code."""
    table = as_matrix(X)
    require_finite(table)
    sizes = table.max(axis=0) + 1 if levels is None else np.atleast_1d(levels)
    if sizes.shape != table.shape[1:]:
        raise ValueError(f"levels must give one number for each of the {table.shape[1]} columns")
    valid = is_code(table, sizes)
    if not valid.all():
        row, column = np.argwhere(~valid)[0]
        raise ValueError(
            f"codes must be whole numbers from 0 and below the number of levels, but row {row} has {table[row, column]}"
        )
    return table.astype(np.int64), tuple(int(size) for size in sizes)


def as_answers(X: ArrayLike, levels: Sequence[int] | None = None) -> tuple[Codes, tuple[int, ...]]:
    """As `as_codes`, for a table in which NaN is a missing answer. That gets the code −1."""
    table = as_matrix(X)
    is_missing = np.isnan(table)
    if not is_missing.any():
        return as_codes(table, levels)
    codes, sizes = as_codes(np.where(is_missing, 0, table), levels)
    return np.where(is_missing, -1, codes), sizes


def regression_data(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None) -> tuple[Matrix, Vector, Vector]:
    """X, y and the weights, without the rows of weight zero. X is checked to be finite later, as it is factorised."""
    X, y = np.asarray(X, dtype=float), np.asarray(y, dtype=float)
    if X.ndim != 2 or not X.size or y.shape != X.shape[:1]:
        raise ValueError(f"X must be a matrix, not empty, with a row for each value of y; got {X.shape} and {y.shape}")
    w = row_weights(weights, len(y))
    if weights is not None and not w.all():
        X, y, w = X[w > 0], y[w > 0], w[w > 0]
    if not np.isfinite(y).all():
        raise ValueError("y must be finite, with no missing values")
    return X, y, w


def sizes_of_rows(name: str, sizes: ArrayLike | None, rows: int) -> Vector:
    """Each row's checked exposure or number of trials, by default 1."""
    if sizes is None:
        return np.ones(rows)
    sizes = np.asarray(sizes, dtype=float)
    if sizes.shape != (rows,) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise ValueError(f"{name} must be {rows} finite numbers above 0")
    return sizes


def new_rows(X: ArrayLike, columns: int) -> Matrix:
    """Checked rows of a design matrix, to predict for."""
    X = np.asarray(X, dtype=float)
    if X.ndim != 2 or X.shape[1] != columns or not np.isfinite(X).all():
        raise ValueError(f"the new rows must be a matrix of finite numbers with {columns} columns")
    return X
