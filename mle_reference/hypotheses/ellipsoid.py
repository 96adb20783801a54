"""An interval for a curved function f of the coefficients, from their confidence ellipsoid.

Write β = β̂ + Cu, where C Cᵀ is the covariance. The interval is

    from the least to the greatest f(β̂ + Cu), over |u| ≤ the t quantile                (1)

For a linear f that is the delta method's interval. But the delta method sees only the gradient at β̂, so it is far too
short where f levels off, as a logistic regression's average slope does.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.optimize.one_dimension import bisect

STEPS = 8
FARTHEST = 8.0  # standard errors


class Ellipsoid(NamedTuple):
    function: Callable[[Vector], tuple[float, Vector]]  # β → f and its gradient
    estimate: Vector
    root: Matrix  # C

    def _at(self, u: Vector) -> tuple[float, Vector]:
        value, gradient = self.function(self.estimate + self.root @ u)
        return value, gradient @ self.root

    def extreme(self, sign: float, radius: float, guesses: Matrix) -> tuple[float, Vector]:
        """The greatest f, or for a sign of −1 the least, and its u.

        The search starts at the best of the points that are extreme for each linear function in `guesses`. It then
        turns u towards the gradient, and turns less after a step that gains nothing.
        """
        starts = [side * _of_length(radius, guess @ self.root) for guess in guesses for side in (-1, 1)]
        u, (value, gradient) = max(((u, self._at(u)) for u in starts), key=lambda tried: sign * tried[1][0])
        share = 1.0
        for _ in range(STEPS):
            turned = _of_length(radius, (1 - share) * u + share * _of_length(radius, sign * gradient))
            new_value, new_gradient = self._at(turned)
            if sign * new_value > sign * value:
                u, value, gradient = turned, new_value, new_gradient
            else:
                share /= 3
        return value, u

    def distance_to_zero(self, u: Vector) -> float:
        """How many standard errors from β̂, in the direction of u, f changes sign; `FARTHEST` if it does not."""
        sign, direction = np.sign(self._at(0 * u)[0]), _of_length(1, u)
        return bisect(lambda radius: sign * self._at(radius * direction)[0] <= 0, 0.0, FARTHEST, steps=20)


def _of_length(length: float, vector: Vector) -> Vector:
    return length * vector / np.linalg.norm(vector)
