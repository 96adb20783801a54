"""Names for the array shapes that the solvers take, and the meaning of row weights."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[np.float64]
type Vector = NDArray[np.float64]
type Matrix = NDArray[np.float64]
type Codes = NDArray[np.int64]  # classes or levels, counted from 0
type Mask = NDArray[np.bool_]

EPSILON = float(np.finfo(float).eps)  # the gap between 1 and the next floating-point number


def row_weights(weights: ArrayLike | None, rows: int) -> Vector:
    """Checked frequency weights, by default one each. A row of weight w counts as w rows, so n is their sum."""
    if weights is None:
        return np.ones(rows)
    w = np.asarray(weights, dtype=float)
    if w.shape != (rows,) or not np.isfinite(w).all() or (w < 0).any() or not w.any():
        raise ValueError(f"weights must be {rows} finite numbers, none negative and not all zero")
    return w
