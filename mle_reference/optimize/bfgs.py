"""BFGS: Newton's method with an inverse curvature B that is learnt from the gradients.

After a step s over which the gradient fell by y, B ← B + s zᵀ + z sᵀ, with z chosen so that the new B maps y to s.
B starts as the identity, so give it a `likelihood.Standardised` objective, whose lengths are about standard errors.
"""

import numpy as np

from mle_reference.numerics.arrays import Array, Vector
from mle_reference.optimize.likelihood import Objective, value_and_score


def correction(s: Array, y: Array, By: Array) -> Array:
    """The vector z, along the last axis. It is zero where the function was not concave along the step."""
    curvature = np.vecdot(s, y)[..., None]
    rho = np.divide(1, curvature, out=np.zeros_like(curvature), where=curvature > 0)
    return rho * ((1 + rho * np.vecdot(y, By)[..., None]) / 2 * s - By)


def maximise(objective: Objective, start: Vector, tolerance: float) -> tuple[Vector, float]:
    """A local maximum and its value. Stops when the next step is under `tolerance`, or only rounding is left."""
    x = start
    value, gradient = value_and_score(objective, x)
    B = np.eye(len(x))
    for count in range(500 + 10 * len(x)):
        step = B @ gradient
        slope = float(gradient @ step)
        if slope <= tolerance**2:
            return x + step, value
        found = _line_search(objective, x, value, slope, step)
        if found is None:
            break
        s, value, new_gradient = found
        y = gradient - new_gradient
        if count == 0 and s @ y > 0:  # far from the maximum, the whole scale may be wrong
            B *= (s @ y) / (y @ y)
        z = correction(s, y, B @ y)
        B = B + np.outer(s, z) + np.outer(z, s)
        x, gradient = x + s, new_gradient
    return x, value


def _line_search(
    objective: Objective, x: Vector, value: float, slope: float, step: Vector
) -> tuple[Vector, float, Vector] | None:
    """A multiple of `step`, with the value and gradient after it; None if none is found.

    The multiple is doubled or bisected until the value has risen and the slope has eased (Wolfe's conditions).
    """
    too_short, too_long = 0.0, np.inf
    t = 1.0
    for _ in range(60):
        new_value, gradient = value_and_score(objective, x + t * step)
        if not new_value >= value + 1e-4 * t * slope - 1e-13 * abs(value):
            too_long = t
        elif gradient @ step > 0.9 * slope:
            too_short = t
        else:
            return t * step, new_value, gradient
        t = min(2 * t, (too_short + too_long) / 2)
    return None
