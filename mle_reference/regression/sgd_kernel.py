"""The updates of stochastic gradient descent. Each needs the one before, so the loop is compiled."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from mle_reference.numerics.arrays import Codes, Matrix, Vector


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function compiled by Numba, which keeps the result on disk if it can."""
    try:
        return numba.njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # no folder for the cache is writable
        return numba.njit(nogil=True, error_model="numpy")(function)


@numba.njit(inline="always")
def _dot(a: Vector, b: Vector) -> float:
    """aᵀb, in four running sums, which the processor can add at the same time."""
    s0 = s1 = s2 = s3 = 0.0
    for k in range(len(a) // 4):
        s0 += a[4 * k] * b[4 * k]
        s1 += a[4 * k + 1] * b[4 * k + 1]
        s2 += a[4 * k + 2] * b[4 * k + 2]
        s3 += a[4 * k + 3] * b[4 * k + 3]
    for j in range(len(a) // 4 * 4, len(a)):
        s0 += a[j] * b[j]
    return (s0 + s1) + (s2 + s3)


@numba.njit(inline="always")
def _add(target: Vector, multiple: float, vector: Vector) -> None:
    for j in range(len(target)):
        target[j] += multiple * vector[j]


@numba.njit(inline="always")
def _residual(z: Vector, signed_weight: float, position: Vector) -> float:
    """w(y − p), the multiple of the row z that is its score."""
    return signed_weight / (1 + np.exp(np.copysign(1.0, signed_weight) * _dot(z, position)))


@_compiled
def update(
    Z: Matrix,
    signed_weight: Vector,
    position: Vector,
    total: Vector,
    squared_gradients: float,
    rate: float,
    batch_size: int,
) -> float:
    """The new `squared_gradients`, the sum of the squared lengths of all gradients so far, after these rows.

    `position` is moved in place, once for each batch, and each new position is added to `total`.
    """
    gradient = np.empty(len(position))
    for first in range(0, len(Z), batch_size):
        if batch_size == 1:  # the gradient is a multiple of the row, and need not be stored
            size, direction = _residual(Z[first], signed_weight[first], position), Z[first]
        else:
            gradient[:] = 0
            for i in range(first, min(first + batch_size, len(Z))):
                _add(gradient, _residual(Z[i], signed_weight[i], position), Z[i])
            size, direction = 1.0, gradient
        squared_gradients += size**2 * _dot(direction, direction)
        _add(position, rate * size / np.sqrt(squared_gradients) if squared_gradients > 0 else 0.0, direction)
        _add(total, 1.0, position)
    return squared_gradients


@_compiled
def plain_update(X: Matrix, signed_weight: Vector, order: Codes, start: Vector, rate: float, batch_size: int) -> Vector:
    """The coefficients after a step for each batch of the rows `order`, against the batch's mean gradient."""
    beta = start.copy()
    score = np.empty(len(beta))
    for first in range(0, len(order), batch_size):
        last = min(first + batch_size, len(order))
        score[:] = 0
        for k in range(first, last):
            row = order[k]
            _add(score, _residual(X[row], signed_weight[row], beta), X[row])
        _add(beta, rate / (last - first), score)
    return beta
