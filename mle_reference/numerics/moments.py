"""Weighted means and covariances, accurate at any offset, in blocks that stay in the processor's cache.

For any centre c, with δ = Σw(x − c)/n,

    mean = c + δ        covariance = Σw(x − c)(x − c)ᵀ/n − δδᵀ

The subtraction is harmless while δ is smaller than the standard deviation, so c is the median of a few rows, and the
sums are taken again if that guess was poor. A constant column has c equal to its value, and so a variance of exactly 0.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector, row_weights
from mle_reference.numerics.blocks import row_blocks
from mle_reference.numerics.covariances import without_rounding_noise
from mle_reference.numerics.errors import NoEstimate
from mle_reference.numerics.observations import require_finite


class Moments(NamedTuple):
    """For classes, each field gains a leading axis."""

    n: Array
    mean: Array
    covariance: Array  # the matrix, or only its diagonal; divided by n


def moments(X: Matrix, weights: ArrayLike | None, *, diagonal: bool = False) -> Moments:
    """The moments of all rows."""
    as_one_class = class_moments(X, np.zeros(len(X), dtype=np.int64), weights, diagonal=diagonal)
    return Moments(*(field[0] for field in as_one_class))


def class_moments(X: Matrix, y: Codes, weights: ArrayLike | None, *, diagonal: bool = False) -> Moments:
    """The moments of each class's rows. Every class must have some weight."""
    X = np.ascontiguousarray(X)
    w = None if weights is None else row_weights(weights, len(X))
    sizes = np.bincount(y)
    by_class = np.argsort(y.astype(np.min_scalar_type(len(sizes))), kind="stable")  # small integers sort faster
    members = np.split(by_class, np.cumsum(sizes)[:-1])
    if w is not None:
        members = [rows[w[rows] > 0] for rows in members]
    with np.errstate(invalid="ignore", over="ignore"):
        each_class = [_of_rows(X, rows, w, diagonal) for rows in members]
    result = Moments(*(np.array(field) for field in zip(*each_class, strict=True)))
    if not np.isfinite(result.covariance).all():
        require_finite(X)
        raise NoEstimate("the data are too large to square; give them in a larger unit")
    return result


def moments_of_known_values(X: Matrix, y: Codes, weights: ArrayLike | None) -> Moments:
    """Each class's count, mean and variance in each column, as arrays (K, d). A NaN in X is left out.

    A class with no value in a column has a mean and a variance of NaN there.
    """
    is_known = ~np.isnan(X)
    if is_known.all():
        n, mean, variance = class_moments(X, y, weights, diagonal=True)
        return Moments(np.broadcast_to(n[:, None], mean.shape), mean, variance)
    w = row_weights(weights, len(X))
    shape = (int(y.max()) + 1, X.shape[1])
    n, mean, variance = np.zeros(shape), np.full(shape, np.nan), np.full(shape, np.nan)
    for j in range(X.shape[1]):
        rows = np.flatnonzero(is_known[:, j] & (w > 0))
        if rows.size:
            classes, labels = np.unique(y[rows], return_inverse=True)
            own = class_moments(X[rows, j, None], labels, w[rows], diagonal=True)
            n[classes, j] = own.n
            mean[classes, j] = own.mean[:, 0]
            variance[classes, j] = own.covariance[:, 0]
    return Moments(n, mean, variance)


def _of_rows(X: Matrix, rows: Codes, w: Vector | None, diagonal: bool) -> Moments:
    """The moments of some rows, about a centre that is close enough to their mean."""
    sample = np.sort(X[rows[:: len(rows) // 32 + 1]], axis=0)
    centre = sample[len(sample) // 2]
    result = _about(centre, X, rows, w, diagonal)
    variance = result.covariance if diagonal else result.covariance.diagonal()
    if ((result.mean - centre) ** 2 > 4 * variance).any():
        result = _about(result.mean, X, rows, w, diagonal)
    return result if diagonal else result._replace(covariance=without_rounding_noise(result.covariance, result.mean))


def _about(centre: Vector, X: Matrix, rows: Codes, w: Vector | None, diagonal: bool) -> Moments:
    """The moments of some rows, from their sums about this centre."""
    d = len(centre)
    blocks = row_blocks(len(rows), d, least=32 if diagonal else 512)
    ones = np.ones(len(rows[blocks[0]]))
    centres = np.tile(centre, (len(ones), 1))  # tiled, the subtraction is one long loop
    n = np.float64(0)
    first, second = np.zeros(d), np.zeros(d if diagonal else (d, d))
    for block in blocks:
        index = rows[block]
        deviations = X.take(index, axis=0)
        deviations -= centres[: len(index)]
        v = ones[: len(index)] if w is None else w[index]
        n += v.sum()
        first += v @ deviations
        if diagonal:
            second += v @ np.square(deviations, out=deviations)
        else:
            if w is not None:
                deviations *= np.sqrt(v)[:, None]
            second += deviations.T @ deviations
    shift = first / n
    return Moments(np.asarray(n), centre + shift, second / n - (shift**2 if diagonal else np.outer(shift, shift)))
