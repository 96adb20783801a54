"""Gradient descent on the mean loss −ℓ/n: θ ← θ + γ g/n, with g the score and γ the learning rate.

Unlike Newton's method it depends on the coordinates, so the caller chooses them: it steps in u, where θ = Vu.
If the curvature of the mean loss in u is at most L, a step with γ = 1/L never raises it. That is the safe rate.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.optimize.likelihood import Objective, Quadratic, no_worse, value_and_score

LARGEST_RATE = 1e12


class Epoch(NamedTuple):
    """Where an optimiser stands after one pass over the data."""

    theta: Vector
    value: float
    score: Vector
    updates: int  # made in this epoch
    quadratic: Quadratic | None = None  # if the information was computed on the way
    beta: Vector | None = None  # the position in the user's own columns, if the optimiser moves in those


def iterates(objective: Objective, V: Matrix, n: float, safe_rate: float) -> Iterator[Epoch]:
    """The point after each step from θ = 0, without end. `safe_rate` is 0 if the curvature has no bound.

    γ is one over the curvature met along the last step (Barzilai and Borwein), or less if that would raise the loss.
    """
    here = _epoch(objective, np.zeros(len(V)))
    first_rate = safe_rate or 1.0
    rate = first_rate
    while True:
        gradient = here.score @ V / n
        there = _epoch(objective, here.theta + rate * V @ gradient)
        if rate > safe_rate and not no_worse(there.value, here.value):
            rate = max(rate / 4, safe_rate)
            continue
        slope_lost = gradient @ (gradient - there.score @ V / n)
        if slope_lost > 0:
            rate = float(np.clip(rate * (gradient @ gradient) / slope_lost, safe_rate, LARGEST_RATE))
        else:
            rate = first_rate
        here = there
        yield here


def _epoch(objective: Objective, theta: Vector) -> Epoch:
    value, score = value_and_score(objective, theta)
    return Epoch(theta, value, score, updates=1)
