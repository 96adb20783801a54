"""Many points on profile likelihoods at once, so that the searches share each pass over the data.

Write f(u) for the log-likelihood less its maximum, in the coordinates of `profile_likelihood`. Where f is greatest for
a given t = aᵀu, its gradient g is parallel to a. With BFGS's inverse curvature B, the step towards such a point is

    d = B(g + λa)

The Lagrange multiplier λ is chosen so that either t reaches a given target (a test), or the quadratic model
f + gᵀBg/2 − λ² aᵀBa/2 reaches a given value (an interval's end; Venzon and Moolgavkar 1988).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.optimize import bfgs
from mle_reference.optimize.likelihood import Objective, Standardised

# λ, from: which searches; t and the model's f after a step with λ = 0; and aᵀBa, the variance of t.
type Multiplier = Callable[[Codes, Vector, Vector, Vector], Vector]

TOLERANCE = 1e-4  # on the last step, in standard errors; what remains after it is about the square of this
MOST_STEPS = 100
UNDERFLOW = 800.0  # a drop in log-likelihood beyond which the p-value is zero in floating point


class Surface(NamedTuple):
    """A log-likelihood about its maximum."""

    objective: Objective
    mode: Vector  # the θ where it is greatest
    maximum: float  # its value there
    covariance_root: Matrix  # triangular S, where S Sᵀ is about the inverse of the information there
    approximation: Objective | None = None  # a cheap stand-in with the same mode and maximum, to get close first
    restarts: int = 0  # further starts for each search, if the surface is not concave

    def standardised(self, objective: Objective) -> Standardised:
        """The objective, or its approximation, as a function of u."""
        return Standardised(objective, self.mode, self.covariance_root)


def search(surface: Surface, axes: Matrix, start: Matrix, multiplier: Multiplier) -> tuple[Matrix, Matrix]:
    """t and f where the searches end, each of shape (1 + restarts, axes). f is NaN for one that did not settle."""
    with np.errstate(all="ignore"):  # a search that runs away ends as NaN
        if surface.approximation is not None:
            closer, values = _iterate(surface, surface.approximation, axes, start, multiplier)
            start = np.where(np.isnan(values)[:, None], start, closer)
        starts = np.vstack([start, *_scattered(start, axes, surface.restarts)])
        axis_of_start = np.tile(axes, (1 + surface.restarts, 1))
        U, values = _iterate(surface, surface.objective, axis_of_start, starts, multiplier)
        return np.vecdot(U, axis_of_start).reshape(-1, len(axes)), values.reshape(-1, len(axes))


def _scattered(start: Matrix, axes: Matrix, count: int) -> Array:
    """`count` copies of the starts, moved by one to three standard errors in each direction without changing t."""
    moves = np.random.default_rng(0).standard_normal((count, *start.shape))
    moves *= np.linspace(1, 3, count)[:, None, None]
    return start + moves - axes * np.vecdot(moves, axes)[..., None]


class _InverseCurvatures(NamedTuple):
    """B = I + SᵀZ + ZᵀS for each search. S and Z have shape (searches, steps so far, parameters)."""

    S: Array
    Z: Array

    def times(self, V: Matrix) -> Matrix:
        """Bv for each search."""
        column = V[:, :, None]
        return V + (self.S.mT @ (self.Z @ column) + self.Z.mT @ (self.S @ column))[:, :, 0]

    def updated(self, s: Matrix, y: Matrix) -> "_InverseCurvatures":
        """B after steps s, over which the gradients fell by y."""
        z = bfgs.correction(s, y, self.times(y))
        return _InverseCurvatures(np.hstack([self.S, s[:, None]]), np.hstack([self.Z, z[:, None]]))


def _iterate(
    surface: Surface, objective: Objective, axes: Matrix, start: Matrix, multiplier: Multiplier
) -> tuple[Matrix, Vector]:
    """The u where each search ends, and f there, which is NaN if it did not settle."""
    standardised = surface.standardised(objective)
    U = start.copy()
    final_f = np.full(len(U), np.nan)
    active = np.arange(len(U))
    no_steps = np.empty((len(U), 0, U.shape[1]))
    B = _InverseCurvatures(no_steps, no_steps)
    values, g = standardised.values_and_scores(U)
    runaway = 1e3 * (1 + np.abs(values - surface.maximum))
    for _ in range(MOST_STEPS):
        f = values - surface.maximum
        a = axes[active]
        Bg, Ba = B.times(g), B.times(a)
        lam = multiplier(active, np.vecdot(a, U[active] + Bg), f + np.vecdot(g, Bg) / 2, np.vecdot(a, Ba))[:, None]
        step = Bg + lam * Ba
        squared_length = np.vecdot(step, g + lam * a)
        size = np.abs(squared_length)
        step *= np.minimum(1, np.sqrt((1 + np.abs(f)) / size / 4))[:, None]  # trust the quadratic model only so far
        U[active] += step

        done = (size < TOLERANCE**2) | ((f < -UNDERFLOW) & (100 * size < -f - UNDERFLOW))
        final_f[active[done]] = (f + np.vecdot(g, step) - squared_length / 2)[done]
        going = ~done & (size < runaway[active])
        if not going.any():
            break
        active = active[going]
        previous_g = g[going]
        values, g = standardised.values_and_scores(U[active])
        B = _InverseCurvatures(B.S[going], B.Z[going]).updated(step[going], previous_g - g)
    return U, final_f
