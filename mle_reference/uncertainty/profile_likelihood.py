"""Profile-likelihood intervals and likelihood-ratio tests, for linear functions of the parameters.

The profile at b is the most that the log-likelihood can be with the function held at b. Twice its drop from the maximum
is about χ²(1) at the true b, so an interval holds every b whose drop is under z²/2.

Coordinates u are centred on the maximum, and scaled so that the log-likelihood drops by about |u|²/2. A function is
then its estimate plus t = aᵀu standard errors, for a unit vector a, its axis. `profile_search` works on all the axes
together. A search that does not settle there is done again here, alone, with line searches and a bracket.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Codes, Matrix, Vector
from mle_reference.optimize import bfgs
from mle_reference.optimize.likelihood import Likelihood, Objective, Quadratic, value_and_score
from mle_reference.uncertainty.interval import Interval, normal_quantile
from mle_reference.uncertainty.profile_search import TOLERANCE, UNDERFLOW, Surface, search


def surface_at(likelihood: Likelihood, maximum: Quadratic) -> Surface:
    """A concave log-likelihood about its maximum, ready to be profiled."""
    return Surface(likelihood, maximum.theta, maximum.value, maximum.covariance_root)


def intervals(surface: Surface, functions: Matrix, level: float) -> Interval:
    """The profile interval of each entry of `functions` @ θ, with Wald's standard error."""
    z = normal_quantile(level)
    estimate, se, axes = _axes(surface, functions)
    below, above = _interval_ends(surface, np.vstack([-axes, axes]), z).reshape(2, -1)
    return Interval(se, estimate - below * se, estimate + above * se, "profile")


def p_values(surface: Surface, functions: Matrix) -> Vector:
    """The p-value of the likelihood-ratio test that each entry of `functions` @ θ is zero."""
    estimate, se, axes = _axes(surface, functions)
    return chdtrc(1, 2 * _drops(surface, axes, -estimate / se))


def signed_roots(surface: Surface, function: Vector, values: Vector) -> Vector:
    """The root of twice the profile's drop at each value of `function` @ θ. It is negative below the estimate."""
    estimate, se, axis = _axes(surface, function[None])
    targets = (values - estimate) / se
    return np.sign(targets) * np.sqrt(2 * _drops(surface, np.tile(axis, (len(values), 1)), targets))


def drops(surface: Surface, functions: Matrix, values: Vector) -> Vector:
    """How far the profile of each entry of `functions` @ θ is below the maximum, at its own entry of `values`."""
    centre, se, axes = _axes(surface, functions)
    return _drops(surface, axes, (values - centre) / se)


def _axes(surface: Surface, functions: Matrix) -> tuple[Vector, Vector, Matrix]:
    """Each function's estimate, its standard error, and its axis."""
    gradients = functions @ surface.covariance_root
    se = design.row_lengths(gradients)
    return functions @ surface.mode, se, gradients / se[:, None]


def _interval_ends(surface: Surface, axes: Matrix, z: float) -> Vector:
    """For each row of `axes`, the t > 0 where the profile has dropped by z²/2."""

    def multiplier(searches: Codes, free_t: Vector, free_value: Vector, variance: Vector) -> Vector:
        return np.sqrt(np.maximum(2 * free_value + z**2, 0) / variance)

    t, values = search(surface, axes, z * axes, multiplier)
    ends = np.where((np.abs(values + z**2 / 2) < TOLERANCE) & (t > 0), t, np.nan)
    for k in np.flatnonzero(np.isnan(ends[0])):
        ends[0, k] = _bracketed_end(surface, axes[k], z)
    return np.nanmax(ends, axis=0)


def _drops(surface: Surface, axes: Matrix, targets: Vector) -> Vector:
    """How far each profile has dropped at its target t."""

    def multiplier(searches: Codes, free_t: Vector, free_value: Vector, variance: Vector) -> Vector:
        return (targets[searches % len(axes)] - free_t) / variance

    _, values = search(surface, axes, targets[:, None] * axes, multiplier)
    for k in np.flatnonzero(np.isnan(values[0])):
        origin = -design.invert_triangular(surface.covariance_root) @ surface.mode  # where θ = 0
        near_origin = origin + (targets[k] - axes[k] @ origin) * axes[k]
        values[0, k] = _profile(surface, axes[k], [targets[k] * axes[k], near_origin])[1]
    return np.maximum(-np.nanmax(values, axis=0), 0)


class _Constrained(NamedTuple):
    """An objective whose gradient has lost its part along an axis, so that following it does not change t."""

    objective: Objective
    axis: Vector

    def values_and_scores(self, U: Matrix) -> tuple[Vector, Matrix]:
        values, gradients = self.objective.values_and_scores(U)
        return values, gradients - np.outer(gradients @ self.axis, self.axis)


@np.errstate(over="ignore", invalid="ignore")  # a step that overshoots may overflow, and is then shortened
def _profile(surface: Surface, axis: Vector, starts: list[Vector]) -> tuple[Vector, float]:
    """The best u with the same t as the starts, and its log-likelihood less the maximum."""
    constrained = _Constrained(surface.standardised(surface.objective), axis)
    start = max(starts, key=lambda u: value_and_score(constrained, u)[0])
    u, value = bfgs.maximise(constrained, start, TOLERANCE / 100)
    return u, value - surface.maximum


def _bracketed_end(surface: Surface, axis: Vector, z: float) -> float:
    """One of `_interval_ends`, by a slower method that cannot miss it. It is ∞ if the profile never drops that far."""
    from scipy.optimize import brentq  # slow to import, and seldom needed

    direction = axis  # of the last point found within the interval

    def excess(t: float) -> float:
        nonlocal direction
        u, value = _profile(surface, axis, [t * axis, t * direction])
        if t > 0 and value > -(z**2) / 2:
            direction = u / t
        return np.fmax(value + z**2 / 2, -UNDERFLOW)  # an overflow gives NaN, and is as far out

    near, far = 0.0, z / 4
    while excess(far) > 0:
        near, far = far, 2 * far
        if far > 1e30:
            return np.inf
    return brentq(excess, near, far, xtol=1e-30, rtol=1e-10, maxiter=300)
