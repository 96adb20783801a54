"""Many one-dimensional densities at once, each tabulated on a grid of its own that is fine where its mass lies.

Between two points the log density is taken to be linear. Cells are split until that misplaces under 0.2% of the mass.
Every peak that the first, coarse grid brackets is followed up, however narrow it is.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from ppl_models.arrays import Array

type LogDensity = Callable[[Array], Array]  # points (density, point) → the log density at each, up to a constant

TOLERANCE = 2e-3
SPLIT_AT_ONCE = 24  # cells of each density, in one round
MOST_ROUNDS = 60
ZOOM_STEPS = np.linspace(-1, 1, 33)  # from the best point towards its two neighbours
ZOOM_ROUNDS = 7
IMPOSSIBLE = -1e100  # stands for −∞, so that differences stay finite


class Grid(NamedTuple):
    points: Array  # (density, point), increasing
    values: Array  # the log density at each

    @property
    def masses(self) -> Array:
        """Each cell's mass, with the density's highest value taken as 1."""
        higher = np.maximum(self.values[:, 1:], self.values[:, :-1]) - self.values.max(axis=1, keepdims=True)
        return np.diff(self.points) * np.exp(higher) * exprel(-np.abs(np.diff(self.values)))

    @property
    def log_mass(self) -> Array:
        """The log of each density's integral."""
        return self.values.max(axis=1) + np.log(self.masses.sum(axis=1))

    @property
    def is_complete(self) -> bool:
        """Whether every density has fallen to nothing at both ends of its grid."""
        return bool((self.values[:, [0, -1]].max(axis=1) < self.values.max(axis=1) - 20).all())


def tabulate(log_density: LogDensity, points: Array) -> Grid:
    """The densities on grids that begin as `points`, an array (density, point), and are then refined."""
    grid = _sorted(points, _evaluate(log_density, points))
    for _ in range(MOST_ROUNDS):
        errors = _log_errors(grid)
        if (np.exp(errors).sum(axis=1) < TOLERANCE * grid.masses.sum(axis=1)).all():
            break
        worst = np.argpartition(-errors, SPLIT_AT_ONCE, axis=1)[:, :SPLIT_AT_ONCE]
        left = np.take_along_axis(grid.points, worst, axis=1)
        width = np.take_along_axis(np.diff(grid.points), worst, axis=1)
        new = np.hstack([left + share * width for share in (0.25, 0.5, 0.75)])
        grid = _sorted(np.hstack([grid.points, new]), np.hstack([grid.values, _evaluate(log_density, new)]))
    return grid


def draw(grid: Grid, count: int, rng: np.random.Generator) -> Array:
    """Independent draws (density, draw): a cell by its mass, and then a place in it by inverting its exponential."""
    cumulative = grid.masses.cumsum(axis=1)
    cells = np.array([row.searchsorted(row[-1] * rng.random(count), side="right") for row in cumulative])
    rise = np.take_along_axis(np.diff(grid.values), cells, axis=1)
    fall = -np.abs(rise).clip(min=1e-12)
    from_higher_end = np.log1p(rng.random(cells.shape) * np.expm1(fall)) / fall
    share = np.where(rise > 0, 1 - from_higher_end, from_higher_end)
    left = np.take_along_axis(grid.points, cells, axis=1)
    return left + share * np.take_along_axis(np.diff(grid.points), cells, axis=1)


def maximum(log_density: LogDensity, grid: Grid) -> tuple[Array, float] | None:
    """Where each density is highest, and the largest gradient left there, in standard deviations.

    Newton's method polishes the best point of the grid. A step that leads downhill, as beyond a bound of the support,
    is not taken. None if some density is highest at an end of its grid.
    """
    best = grid.values.argmax(axis=1, keepdims=True)
    if not (grid.values[:, [0, -1]].max(axis=1) < grid.values.max(axis=1) - 1e-6).all():
        return None
    point = np.take_along_axis(grid.points, best, axis=1)
    low, high = (
        np.take_along_axis(grid.points, (best + side).clip(0, grid.points.shape[1] - 1), 1) for side in (-2, 2)
    )
    h = 0.002 * (high - low)
    for _ in range(3):
        behind, here, ahead = np.hsplit(_evaluate(log_density, point + h * np.array([-1, 0, 1])), 3)
        slope = (ahead - behind) / (2 * h)
        curvature = np.abs(ahead - 2 * here + behind) / h**2
        gradient = np.abs(slope) / np.sqrt(curvature)
        if gradient.max() < 1e-7:
            break
        trial = np.clip(point + slope / curvature, low, high)
        improves = _evaluate(log_density, trial) >= here - 1e-13 * (1 + np.abs(here))
        point = np.where(improves, trial, point)
        gradient = np.where(improves, gradient, 0.0)
    return point[:, 0], float(gradient.max())


class Peak(NamedTuple):
    """Each field has an entry for each density."""

    point: Array
    value: Array
    distance: Array  # about how far the point may still be from the maximum, in standard deviations


def zoom_to_maximum(log_density: LogDensity, points: Array) -> Peak:
    """Where each density is highest, by ever finer grids about its best point. It may be at an end, or on a plateau."""
    each = np.arange(len(points))[:, None]
    points = np.sort(points)
    for _ in range(ZOOM_ROUNDS + 1):
        values = _evaluate(log_density, points)
        around = (values.argmax(axis=1)[:, None] + [-1, 0, 1]).clip(0, points.shape[1] - 1)
        low, best, high = points[each, around].T[..., None]
        points = best + ZOOM_STEPS * np.where(ZOOM_STEPS < 0, best - low, high - best)
    before, highest, after = values[each, around].T
    return Peak(best[:, 0], highest, np.sqrt(2 * (highest - np.maximum(before, after))))


def gaps_to_other_modes(grid: Grid, least_share: float) -> tuple[float, ...]:
    """How far below the highest peak of its density each other peak lies, if it holds `least_share` of the mass."""
    gaps = []
    rises = np.diff(grid.values) > 0
    valleys = rises[:, 1:] & ~rises[:, :-1] & (grid.values[:, 1:-1] > IMPOSSIBLE)
    masses = grid.masses
    for i in np.flatnonzero(valleys.any(axis=1)):
        starts = np.append(0, np.flatnonzero(valleys[i]) + 1)
        shares = np.add.reduceat(masses[i], starts) / masses[i].sum()
        peaks = np.sort(np.maximum.reduceat(grid.values[i], starts)[shares >= least_share])
        if np.ptp(peaks) > 1e-6:  # and not rounding error on top of one peak
            gaps += (peaks[-1] - peaks[:-1]).round(2).tolist()
    return tuple(sorted(gaps))


def _evaluate(log_density: LogDensity, points: Array) -> Array:
    return np.fmax(log_density(points), IMPOSSIBLE)


def _sorted(points: Array, values: Array) -> Grid:
    order = points.argsort(axis=1)
    return Grid(np.take_along_axis(points, order, axis=1), np.take_along_axis(values, order, axis=1))


def _log_errors(grid: Grid) -> Array:
    """For each cell, the log of the mass that a straight line may misplace, on the scale of `Grid.masses`."""
    width = np.diff(grid.points)
    slope = np.diff(grid.values) / width.clip(min=1e-100)
    before = np.hstack([slope[:, :1], slope[:, :-1]])
    after = np.hstack([slope[:, 1:], slope[:, -1:]])
    hidden_peak = np.minimum(before, -after).clip(min=0) * width  # how far the neighbours' lines rise inside the cell
    highest = np.maximum(grid.values[:, 1:], grid.values[:, :-1]) + hidden_peak
    bend = np.maximum(np.abs(before - slope), np.abs(slope - after)) * width / 8
    return highest - grid.values.max(axis=1, keepdims=True) + np.log(width * bend.clip(max=1))
