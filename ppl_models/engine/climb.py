"""Maximise a function by L-BFGS with a bisecting line search on the weak Wolfe conditions.

SciPy's L-BFGS-B insists on the strong conditions, which cannot be met at the kink of a Laplace prior, and gives up at
the first infinite value. This search copes with both, and lengthens its steps towards a mode on a boundary.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

from ppl_models.arrays import Array

type Objective = Callable[[Array], tuple[float, Array]]

MOST_STEPS = 500


def climb(objective: Objective, point: Array, tolerance: float) -> tuple[Array, float, Array]:
    """The point, value and gradient where the gradient falls below `tolerance`, or no step goes any higher."""
    value, gradient = objective(point)
    memory: deque[tuple[Array, Array]] = deque(maxlen=40)
    for _ in range(MOST_STEPS):
        if not np.abs(gradient).max() > tolerance:
            break
        step = _line_search(objective, point, value, gradient, _direction(gradient, memory))
        if step is None and not memory:
            break
        if step is None:
            memory.clear()  # what was learnt of the curvature has gone stale: try straight uphill
            continue
        memory.append((step[0] - point, gradient - step[2]))
        point, value, gradient = step
    return point, value, gradient


def _direction(gradient: Array, memory: deque[tuple[Array, Array]]) -> Array:
    """The two-loop recursion. Whitening has made the identity a good first guess at the inverse Hessian."""
    direction, shares = gradient.copy(), []
    for move, change in reversed(memory):
        shares.append(move @ direction / (move @ change))
        direction -= shares[-1] * change
    for (move, change), share in zip(memory, reversed(shares), strict=True):
        direction += (share - change @ direction / (move @ change)) * move
    return direction


def _line_search(
    objective: Objective, point: Array, value: float, gradient: Array, direction: Array
) -> tuple[Array, float, Array] | None:
    slope, rounding = gradient @ direction, 1e-14 * abs(value)
    short, long, length = 0.0, np.inf, 1.0
    for _ in range(40 if slope > 0 else 0):
        trial = point + length * direction
        new_value, new_gradient = objective(trial)
        if not (value + 1e-4 * length * slope - rounding <= new_value < np.inf and np.isfinite(new_gradient).all()):
            long = length
        elif new_gradient @ direction > 0.9 * slope:
            short = length
        else:
            return (trial, new_value, new_gradient) if (trial - point) @ (gradient - new_gradient) > 0 else None
        length = 4 * length if long == np.inf else (short + long) / 2 if short else long / 4
    return None
