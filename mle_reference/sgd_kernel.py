"""The updates of stochastic gradient descent. Each needs the one before, so the loop is compiled."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from mle_reference.arrays import Matrix, Vector


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(cache=True, error_model="numpy")(function)
    except RuntimeError:  # no folder for the cache is writable
        return numba.njit(error_model="numpy")(function)


@numba.njit(inline="always")
def _dot(a: Vector, b: Vector) -> float:
    """In four running sums, which the processor can add at the same time."""
    s0 = s1 = s2 = s3 = 0.0
    for k in range(len(a) // 4):
        s0 += a[4 * k] * b[4 * k]
        s1 += a[4 * k + 1] * b[4 * k + 1]
        s2 += a[4 * k + 2] * b[4 * k + 2]
        s3 += a[4 * k + 3] * b[4 * k + 3]
    for j in range(len(a) // 4 * 4, len(a)):
        s0 += a[j] * b[j]
    return (s0 + s1) + (s2 + s3)


@_compiled
def update(
    Z: Matrix, signed_weight: Vector, position: Vector, total: Vector, squares: float, rate: float, batch_size: int
) -> float:
    """Move `position` once for each batch of rows, and add each new position to `total`.

    `squares` is the sum of the squared lengths of all gradients so far. Its new value is returned.
    """
    gradient, waiting = np.zeros(len(position)), 0
    for i in range(len(Z)):
        margin = np.sign(signed_weight[i]) * _dot(Z[i], position)
        pull = signed_weight[i] / (1 + np.exp(margin))
        waiting += 1
        if waiting < batch_size and i + 1 < len(Z):
            for j in range(len(position)):
                gradient[j] += pull * Z[i, j]
            continue
        # The step is along gradient + pull z. Its length is expanded so that the products need not wait for `pull`.
        earlier, cross = (_dot(gradient, gradient), _dot(gradient, Z[i])) if waiting > 1 else (0.0, 0.0)
        squares += earlier + pull * (2 * cross + pull * _dot(Z[i], Z[i]))
        step = rate / np.sqrt(squares) if squares > 0 else 0.0
        for j in range(len(position)):
            position[j] += step * (gradient[j] + pull * Z[i, j])
            total[j] += position[j]
            gradient[j] = 0.0
        waiting = 0
    return squares
