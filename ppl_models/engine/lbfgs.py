"""Maximise a function by L-BFGS with a bisecting line search on the weak Wolfe conditions.

SciPy's L-BFGS-B insists on the strong conditions, which cannot be met at the kink of a Laplace prior, and gives up at
the first infinite value. This search copes with both, and lengthens its steps towards a mode on a boundary.
"""

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array

type Objective = Callable[[Array], tuple[float, Array]]  # a point → the value and the gradient there
type Memory = deque[tuple[Array, Array]]  # recent steps, each with the fall in the gradient over it

MOST_STEPS = 500
MOST_TRIALS = 40  # in one line search


class Iterate(NamedTuple):
    point: Array
    value: float
    gradient: Array


def maximize(objective: Objective, start: Array, tolerance: float, least_gain: float = -np.inf) -> Iterate:
    """The point where the gradient falls below `tolerance`, or from which no step goes any higher.

    At a kink the gradient never gets small, so the search also ends when ten steps gain less than `least_gain`.
    """
    current = Iterate(start, *objective(start))
    memory: Memory = deque(maxlen=40)
    values = []
    for _ in range(MOST_STEPS):
        values.append(current.value)
        has_stalled = len(values) > 10 and values[-1] - values[-11] < least_gain
        if has_stalled or not np.abs(current.gradient).max() > tolerance:
            break
        following = _line_search(objective, current, _direction(current.gradient, memory))
        if following is not None:
            memory.append((following.point - current.point, current.gradient - following.gradient))
            current = following
        elif memory:
            memory.clear()  # the estimate of the curvature has gone stale: try the plain gradient
        else:
            break
    return current


def _direction(gradient: Array, memory: Memory) -> Array:
    """The quasi-Newton direction, by the two-loop recursion.

    Whitening has made the identity a good first guess at the inverse Hessian.
    """
    direction = gradient.copy()
    alphas = []
    for step, change in reversed(memory):
        alphas.append(step @ direction / (step @ change))
        direction -= alphas[-1] * change
    for (step, change), alpha in zip(memory, reversed(alphas), strict=True):
        direction += (alpha - change @ direction / (step @ change)) * step
    return direction


def _line_search(objective: Objective, current: Iterate, direction: Array) -> Iterate | None:
    """A point along `direction` where the value has risen enough and the slope has fallen enough, or None."""
    slope = current.gradient @ direction
    if not slope > 0:
        return None
    rounding = 1e-14 * abs(current.value)
    too_short, too_long = 0.0, np.inf
    length = 1.0
    for _ in range(MOST_TRIALS):
        point = current.point + length * direction
        trial = Iterate(point, *objective(point))
        has_risen = current.value + 1e-4 * length * slope - rounding <= trial.value < np.inf
        if not (has_risen and np.isfinite(trial.gradient).all()):
            too_long = length
        elif trial.gradient @ direction > 0.9 * slope:
            too_short = length
        else:
            curvature = (point - current.point) @ (current.gradient - trial.gradient)
            return trial if curvature > 0 else None
        if too_long == np.inf:
            length *= 4
        elif too_short == 0:
            length = too_long / 4
        else:
            length = (too_short + too_long) / 2
    return None
