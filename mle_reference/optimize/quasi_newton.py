"""BFGS: Newton's method with an inverse curvature B that is learnt from the gradients.

After a step s over which the gradient fell by y, B ← B + s zᵀ + z sᵀ, with z chosen so that the new B maps y to s.
Callers work in coordinates where B starts as the identity, so that lengths are about standard errors.
"""

from collections.abc import Callable

import numpy as np

from mle_reference.numerics.arrays import Array, Vector

type Objective = Callable[[Vector], tuple[float, Vector]]  # a value and its gradient


def correction(s: Array, y: Array, By: Array) -> Array:
    """The vector z, along the last axis. It is zero where the function did not bend downwards."""
    bend = np.vecdot(s, y)[..., None]
    rho = np.divide(1, bend, out=np.zeros_like(bend), where=bend > 0)
    return rho * ((1 + rho * np.vecdot(y, By)[..., None]) / 2 * s - By)


def maximise(objective: Objective, start: Vector, tolerance: float) -> tuple[Vector, float]:
    """A local maximum and its value. Stops when the next step is under `tolerance`, or only rounding is left."""
    x, (value, gradient), B = start, objective(start), np.eye(len(start))
    for count in range(500 + 10 * len(start)):
        step = B @ gradient
        if gradient @ step <= tolerance**2:
            return x + step, value
        if (found := _line_search(objective, x, value, float(gradient @ step), step)) is None:
            break
        s, value, new_gradient = found
        y = gradient - new_gradient
        if count == 0 and s @ y > 0:  # far from the peak, the whole scale may be wrong
            B *= (s @ y) / (y @ y)
        z = correction(s, y, B @ y)
        x, gradient, B = x + s, new_gradient, B + np.outer(s, z) + np.outer(z, s)
    return x, value


def _line_search(
    objective: Objective, x: Vector, value: float, slope: float, step: Vector
) -> tuple[Vector, float, Vector] | None:
    """Double or bisect the step until the value has risen and the slope has eased (Wolfe's conditions)."""
    short, long, t = 0.0, np.inf, 1.0
    for _ in range(60):
        new_value, gradient = objective(x + t * step)
        if not new_value >= value + 1e-4 * t * slope - 1e-13 * abs(value):
            long = t
        elif gradient @ step > 0.9 * slope:
            short = t
        else:
            return t * step, new_value, gradient
        t = min(2 * t, (short + long) / 2)
    return None
