"""Array-likes in; checked arrays, or a message that names the fault, out."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector


def as_vector(x: ArrayLike) -> Vector:
    """One column of numbers."""
    table = as_matrix(x)
    if table.shape[1] != 1:
        raise ValueError(f"expected one column, not {table.shape[1]}")
    return table[:, 0]


def as_matrix(X: ArrayLike, columns: int | None = None) -> Matrix:
    """One row for each observation. A vector is a single column."""
    table = np.asarray(X, dtype=float)
    if table.ndim == 1:
        table = table[:, None]
    if table.ndim != 2 or table.size == 0:
        raise ValueError(f"the data must have at least one row and one column, but their shape is {table.shape}")
    if columns is not None and table.shape[1] != columns:
        raise ValueError(f"expected {columns} columns, not {table.shape[1]}")
    return table


def require_finite(X: Array) -> None:
    if not np.isfinite(X).all():
        raise ValueError(f"the data must be finite, but row {np.argwhere(~np.isfinite(X))[0, 0]} has NaN or infinity")


def is_code(x: Array, levels: ArrayLike) -> NDArray[np.bool_]:
    """Which entries are among 0, 1, …, levels − 1?"""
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
