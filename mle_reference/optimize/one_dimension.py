"""Roots and maxima of functions of one number."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mle_reference.numerics.arrays import Array, Matrix, Vector

MOST_STEPS = 100
TOLERANCE = 1e-12  # of the root's own size
ZOOM_POINTS = 9  # so each round narrows the range to a quarter
ZOOM_ROUNDS = 9


def root(function: Callable[[float], float], a: float, b: float) -> float:
    """Where the function is zero, between two points at which it has opposite signs.

    Each step goes to the root of the line through both ends. The value at an end that is kept is halved, which stops
    that end from staying for ever (the Illinois rule).
    """
    at_a = function(a)
    at_b = function(b)
    for _ in range(MOST_STEPS):
        if at_b == 0 or abs(b - a) <= TOLERANCE * abs(b):
            break
        new = (a * at_b - b * at_a) / (at_b - at_a)
        at_new = function(new)
        if np.sign(at_new) == np.sign(at_b):
            at_a /= 2
        else:
            a, at_a = b, at_b
        b, at_b = new, at_new
    return b


def bisect(is_past: Callable[[Any], Any], before: Array | float, past: Array | float, steps: int) -> Any:
    """The point between `before` and `past` at which `is_past` turns true, after halving that range `steps` times.

    The ends may be arrays, which makes one search for each entry.
    """
    for _ in range(steps):
        middle = (before + past) / 2
        has_passed = is_past(middle)
        before = np.where(has_passed, before, middle)
        past = np.where(has_passed, middle, past)
    return (before + past) / 2


def maxima(functions: Callable[[Matrix], Array], count: int) -> Vector:
    """The highest value on [0, 1] of each of `count` functions, which take and give arrays (function, point).

    Each round tries evenly spaced points, and the next looks between the neighbours of the best.
    """
    each = np.arange(count)
    low = np.zeros(count)
    high = np.ones(count)
    for _ in range(ZOOM_ROUNDS):
        points = np.linspace(low, high, ZOOM_POINTS, axis=1)
        values = functions(points)
        best = values.argmax(axis=1)
        low = points[each, np.maximum(best - 1, 0)]
        high = points[each, np.minimum(best + 1, ZOOM_POINTS - 1)]
    return values.max(axis=1)
