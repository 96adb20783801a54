"""Weighted means and covariances, accurate at any offset, in blocks that stay in the processor's cache.

For any centre c, with δ = Σw(x − c)/n,

    mean = c + δ        covariance = Σw(x − c)(x − c)ᵀ/n − δδᵀ

The subtraction is harmless while δ is smaller than the spread, so c is the median of a few rows, and the sums are taken
once more if that guess was poor. A constant column has c equal to its value, and so a variance of exactly 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import CACHED_NUMBERS
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import require_finite
from mle_reference.numerics.whitening import without_rounding_noise


class Moments(NamedTuple):
    """For classes, each field gains a leading axis."""

    n: Array
    mean: Array
    spread: Array  # the covariance matrix, or only the variances; divided by n


def moments(X: Matrix, weights: ArrayLike | None, *, diagonal: bool = False) -> Moments:
    """The moments of all rows."""
    as_one_class = class_moments(X, np.zeros(len(X), dtype=np.int64), weights, diagonal=diagonal)
    return Moments(*(field[0] for field in as_one_class))


def class_moments(X: Matrix, y: Codes, weights: ArrayLike | None, *, diagonal: bool = False) -> Moments:
    """The moments of each class's rows. Every class must have some weight."""
    X = np.ascontiguousarray(X)
    w = None if weights is None else row_weights(weights, len(X))
    sizes = np.bincount(y)
    members = np.split(np.argsort(y.astype(np.min_scalar_type(len(sizes))), kind="stable"), np.cumsum(sizes)[:-1])
    if w is not None:
        members = [rows[w[rows] > 0] for rows in members]
    with np.errstate(invalid="ignore", over="ignore"):
        result = Moments(*map(np.array, zip(*(_of_rows(X, rows, w, diagonal) for rows in members), strict=True)))
    if not np.isfinite(result.spread).all():
        require_finite(X)
        raise NoEstimate("the data are too large to square; give them in a larger unit")
    return result


def _of_rows(X: Matrix, rows: Codes, w: Vector | None, diagonal: bool) -> Moments:
    sample = np.sort(X[rows[:: len(rows) // 32 + 1]], axis=0)
    centre = sample[len(sample) // 2]
    result = _about(centre, X, rows, w, diagonal)
    variance = result.spread if diagonal else result.spread.diagonal()
    if ((result.mean - centre) ** 2 > 4 * variance).any():
        result = _about(result.mean, X, rows, w, diagonal)
    return result if diagonal else result._replace(spread=without_rounding_noise(result.spread, result.mean))


def _about(centre: Vector, X: Matrix, rows: Codes, w: Vector | None, diagonal: bool) -> Moments:
    d = len(centre)
    size = min(len(rows), max(CACHED_NUMBERS // max(d, 1), 32 if diagonal else 512))
    centres, ones = np.tile(centre, (size, 1)), np.ones(size)  # tiled, the subtraction is one long loop
    n, first, second = np.float64(0), np.zeros(d), np.zeros(d if diagonal else (d, d))
    for start in range(0, len(rows), size):
        index = rows[start : start + size]
        block = X.take(index, axis=0)
        block -= centres[: len(index)]
        v = ones[: len(index)] if w is None else w[index]
        n += v.sum()
        first += v @ block
        if diagonal:
            second += v @ np.square(block, out=block)
        else:
            if w is not None:
                block *= np.sqrt(v)[:, None]
            second += block.T @ block
    shift = first / n
    return Moments(np.asarray(n), centre + shift, second / n - (shift**2 if diagonal else np.outer(shift, shift)))
