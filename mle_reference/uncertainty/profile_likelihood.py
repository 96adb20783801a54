"""Profile-likelihood intervals and likelihood-ratio tests, for all coefficients at once.

Coordinates u are centred on the maximum and scaled so that the log-likelihood is about f(u) = -|u|²/2. A coefficient
is then its estimate plus aᵀu standard errors, for a unit vector a, and its profile at t is the most that f can be with
aᵀu = t. There the gradient g is parallel to a. With inverse curvature B, the step towards such a point is

    d = B(g + λa)

and λ is chosen so that either aᵀu reaches a given t (a test), or the quadratic model f + gᵀBg/2 - λ² aᵀBa/2 reaches a
given height (an interval's end; Venzon and Moolgavkar 1988). All of these searches share each pass over the data.
One that does not settle is done again alone, with line searches and a bracket.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from mle_reference.numerics.arrays import Codes, Matrix, Vector
from mle_reference.optimize import quasi_newton

type Batch = Callable[[Matrix], tuple[Vector, Matrix]]  # values and gradients, for a point in each row
type Multiplier = Callable[
    [Codes, Vector, Vector, Vector], Vector
]  # λ from: which searches, aᵀ(u+Bg), f + gᵀBg/2, aᵀBa

TOLERANCE = 1e-4  # on the last step, in standard errors; what remains after it is about the square of this
MOST_STEPS = 100
UNDERFLOW = 800.0  # a fall in log-likelihood beyond which the p-value is zero in floating point


class Surface(NamedTuple):
    """A log-likelihood in θ about its maximum, where θ = peak + spread u."""

    exact: Batch
    peak: Vector
    height: float
    spread: Matrix
    rough: Batch | None = None  # a cheap stand-in with the same peak, to get close first
    restarts: int = 0  # further starts for each search, if the surface is not concave

    def relative(self, batch: Batch, U: Matrix) -> tuple[Vector, Matrix]:
        values, gradients = batch(self.peak + U @ self.spread.T)
        return values - self.height, gradients @ self.spread


def interval_ends(surface: Surface, axes: Matrix, z: float) -> Vector:
    """For each row a of `axes`, the t > 0 where the profile has fallen by z²/2."""

    def multiplier(_: Codes, place: Vector, top: Vector, aBa: Vector) -> Vector:
        return np.sqrt(np.maximum(2 * top + z**2, 0) / aBa)

    places, values = _search(surface, axes, z * axes, multiplier)
    ends = np.where((np.abs(values + z**2 / 2) < TOLERANCE) & (places > 0), places, np.nan)
    for k in np.flatnonzero(np.isnan(ends[0])):
        ends[0, k] = _bracketed_end(surface, axes[k], z)
    return np.nanmax(ends, axis=0)


def falls(surface: Surface, axes: Matrix, targets: Vector, origin: Vector) -> Vector:
    """How far each profile has fallen at its target t. The point `origin` meets every target."""

    def multiplier(searches: Codes, place: Vector, top: Vector, aBa: Vector) -> Vector:
        return (targets[searches % len(axes)] - place) / aBa

    _, values = _search(surface, axes, targets[:, None] * axes, multiplier)
    for k in np.flatnonzero(np.isnan(values[0])):
        values[0, k] = _profile(surface, axes[k], [targets[k] * axes[k], origin])[1]
    return np.maximum(-np.nanmax(values, axis=0), 0)


def _search(surface: Surface, axes: Matrix, start: Matrix, multiplier: Multiplier) -> tuple[Matrix, Matrix]:
    """aᵀu and f(u) where the searches end: a row for the given starts, then one for each restart."""
    with np.errstate(all="ignore"):  # a search that runs away ends as NaN
        if surface.rough:
            closer, values = _iterate(partial(surface.relative, surface.rough), axes, start, multiplier)
            start = np.where(np.isnan(values)[:, None], start, closer)
        starts = np.concatenate([start[None], _scattered(surface, axes, start)]).reshape(-1, axes.shape[1])
        every = np.tile(axes, (1 + surface.restarts, 1))
        U, values = _iterate(partial(surface.relative, surface.exact), every, starts, multiplier)
        return np.vecdot(U, every).reshape(-1, len(axes)), values.reshape(-1, len(axes))


def _scattered(surface: Surface, axes: Matrix, start: Matrix) -> Matrix:
    """Starts that are moved by one to three standard errors in each direction, without changing aᵀu."""
    moves = np.random.default_rng(0).standard_normal((surface.restarts, *start.shape))
    moves *= np.linspace(1, 3, surface.restarts)[:, None, None]
    return start + moves - axes * np.vecdot(moves, axes)[..., None]


def _iterate(f: Batch, axes: Matrix, start: Matrix, multiplier: Multiplier) -> tuple[Matrix, Vector]:
    """Where each search ends and the value there, which is NaN if it did not settle."""
    U, values, live = start.copy(), np.full(len(start), np.nan), np.arange(len(start))
    S = Z = np.empty((len(U), 0, U.shape[1]))  # B = I + SᵀZ + ZᵀS for each live search
    value, g = f(U)
    runaway = 1e3 * (1 + np.abs(value))
    for _ in range(MOST_STEPS):
        a, Bg, Ba = axes[live], _times(S, Z, g), _times(S, Z, axes[live])
        gBg, aBa = np.vecdot(g, Bg), np.vecdot(a, Ba)
        lam = multiplier(live, np.vecdot(a, U[live] + Bg), value + gBg / 2, aBa)[:, None]
        step = Bg + lam * Ba
        length = np.vecdot(step, g + lam * a)  # squared
        step *= np.minimum(1, np.sqrt((1 + np.abs(value)) / np.abs(length) / 4))[:, None]  # trust the model only so far
        U[live] += step
        done = (np.abs(length) < TOLERANCE**2) | ((value < -UNDERFLOW) & (100 * np.abs(length) < -value - UNDERFLOW))
        values[live[done]] = (value + np.vecdot(g, step) - length / 2)[done]
        going = ~done & (np.abs(length) < runaway[live])
        if not going.any():
            break
        live, S, Z, step, before = live[going], S[going], Z[going], step[going], g[going]
        value, g = f(U[live])
        z = quasi_newton.correction(step, before - g, _times(S, Z, before - g))
        S, Z = np.concatenate([S, step[:, None]], axis=1), np.concatenate([Z, z[:, None]], axis=1)
    return U, values


def _times(S: Matrix, Z: Matrix, V: Matrix) -> Matrix:
    """Bv for each search."""
    column = V[:, :, None]
    return V + (S.mT @ (Z @ column) + Z.mT @ (S @ column))[:, :, 0]


def _profile(surface: Surface, a: Vector, starts: list[Vector]) -> tuple[Vector, float]:
    """Maximise without changing aᵀu, from the best of the starts."""

    def objective(u: Vector) -> tuple[float, Vector]:
        values, gradients = surface.relative(surface.exact, u[None])
        return float(values[0]) + surface.height, gradients[0] - a * (a @ gradients[0])

    u, value = quasi_newton.maximise(objective, max(starts, key=lambda u: objective(u)[0]), TOLERANCE / 100)
    return u, value - surface.height


def _bracketed_end(surface: Surface, a: Vector, z: float) -> float:
    from scipy.optimize import brentq  # slow to import, and seldom needed

    inside = a  # the path's direction at the last point within the interval

    def excess(t: float) -> float:
        nonlocal inside
        u, value = _profile(surface, a, [t * a, t * inside])
        if t > 0 and value > -(z**2) / 2:
            inside = u / t
        return max(value + z**2 / 2, -UNDERFLOW)

    near, far = 0.0, z / 4
    while excess(far) > 0:
        near, far = far, 2 * far
        if far > 1e30:
            return np.inf
    return brentq(excess, near, far, xtol=1e-30, rtol=1e-10, maxiter=300)
