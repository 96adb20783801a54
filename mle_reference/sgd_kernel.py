"""One epoch of stochastic gradient descent. Each update needs the one before, so the loop is compiled."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from mle_reference import design
from mle_reference.arrays import Codes, Matrix, Vector
from mle_reference.logit_loss import Rows

type Packed = NDArray[np.float32]

GATHERED = 256  # rows fetched together, so that the waits for memory overlap


def _compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    try:
        return numba.njit(cache=True)(function)
    except RuntimeError:  # no folder for the cache is writable
        return numba.njit(function)


def pack(rows: Rows, whitening: Matrix, factor: Vector) -> Packed:
    """Each whitened row times its sign, then its factor. Single precision halves the memory that an epoch reads."""
    packed = np.empty((len(factor), len(whitening) + 1), dtype=np.float32)
    for block in design.row_blocks(*rows.Z.shape):
        packed[block, :-1] = rows.Z[block] @ whitening * rows.sign[block, None]
    packed[:, -1] = factor
    return packed


@_compiled
def _add_scores(rows: Packed, position: Vector, gradient: Vector) -> None:
    for i in range(len(rows)):
        margin = 0.0
        for j in range(len(position)):
            margin += rows[i, j] * position[j]
        pull = rows[i, -1] / (1 + np.exp(margin))
        for j in range(len(position)):
            gradient[j] += pull * rows[i, j]


@_compiled
def run_epoch(
    packed: Packed, order: Codes, position: Vector, squares: float, rate: float, batch_size: int
) -> tuple[Vector, float]:
    """Move `position` in place. Returns its average over the epoch, and the new sum of squared gradients."""
    p = len(position)
    gradient, total, count = np.zeros(p), np.zeros(p), 0
    ignored = len(order) // 20 if squares == 0 else 0  # the first epoch starts far away
    stride = batch_size * max(1, GATHERED // batch_size)
    for start in range(0, len(order), stride):
        rows = packed[order[start : start + stride]]
        for first in range(0, len(rows), batch_size):
            _add_scores(rows[first : first + batch_size], position, gradient)
            for j in range(p):
                squares += gradient[j] ** 2
            step = rate / np.sqrt(squares) if squares > 0 else 0.0
            counted = start + first + batch_size > ignored
            count += counted
            for j in range(p):
                position[j] += step * gradient[j]
                total[j] += counted * position[j]
                gradient[j] = 0.0
    return total / count, squares
