"""Runs an optimiser on a logistic problem, records its path, and finds out where it stopped."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from mle_reference.optimize import optimizers
from mle_reference.optimize.optimizers import Epoch
from mle_reference.regression.logit_loss import Point, Problem, Rows, expand

# A solver has converged within this many standard errors of the maximum, and by default gives up after so many epochs.
TOLERANCE = {"newton": 1e-7, "gd": 1e-5, "sgd": 0.05}
MOST_EPOCHS = {"newton": 200, "gd": 5000, "sgd": 1000}
MOST_SGD_UPDATES = 50_000_000
NEAR = 0.1  # a `reach` within which the maximum exists and the quadratic approximation holds


class Settings(NamedTuple):
    solver: str = "newton"
    learning_rate: float | None = None
    epochs: int | None = None
    batch_size: int = 1
    seed: int = 0

    def check(self) -> None:
        if self.solver not in TOLERANCE:
            raise ValueError(f"solver must be one of {', '.join(TOLERANCE)}, not {self.solver!r}")
        if self.learning_rate is not None and (self.solver == "newton" or not 0 < self.learning_rate < np.inf):
            raise ValueError("learning_rate must be a positive number, and is for the solvers gd and sgd")
        for name, count in ("epochs", self.epochs), ("batch_size", self.batch_size):
            if count is not None and not (isinstance(count, int | np.integer) and count >= 1):
                raise ValueError(f"{name} must be a whole number of at least 1, not {count!r}")


class Path:
    """A solver's position at the start and after each epoch, with the time taken to get there."""

    def __init__(self, rows: Rows) -> None:
        zero = np.zeros(rows.Z.shape[1])
        self.epochs, self.seconds = [Epoch(zero, -np.log(2) * rows.w.sum(), zero, 0)], [0.0]
        self._start = time.perf_counter()

    def add(self, epoch: Epoch) -> None:
        self.epochs.append(epoch._replace(point=None))
        self.seconds.append(time.perf_counter() - self._start)


def _scale(rows: Rows) -> float:
    """Weights below 1 widen the standard errors, but must not loosen a tolerance."""
    return min(1.0, float(rows.w.mean())) ** 0.5


def climb(rows: Rows, start: Point, separated: Callable[[], bool]) -> Iterator[Point]:
    """Newton's points until the maximum is proved to be near, or `separated`, asked only on a hint, says there is none.

    The hint is a step that gains next to nothing yet moves some row's log-odds far, or a long climb.
    """
    scale = _scale(rows)
    for count, point in enumerate(islice(optimizers.newton(rows, start), MOST_EPOCHS["newton"])):
        yield point
        decrement = point.decrement / scale
        if decrement < 0.03 or count >= 12:
            near = optimizers.reach(rows, point) < NEAR
            if decrement < TOLERANCE["newton"] if near else separated():
                return
    separated()


def maximum(rows: Rows, start: Point) -> Point:
    """The last of Newton's points, for rows that are known not to be separated."""
    return list(climb(rows, start, lambda: False))[-1]


def solve(problem: Problem, settings: Settings, separated: Callable[[], bool]) -> tuple[Path, Point]:
    """The chosen solver's path, and a point whose Newton step leads to the maximum, if there is one."""
    rows = problem.rows
    path = Path(rows)
    if settings.solver == "newton":
        for point in climb(rows, optimizers.newton_start(rows), separated):
            if (point.theta.any() or not point.score.any()) and len(path.epochs) <= (settings.epochs or np.inf):
                path.add(Epoch(point.theta, point.value, point.score, 1))
        return path, point
    last = _descend(problem, settings, path)
    with np.errstate(all="ignore"):  # too high a learning rate ends anywhere
        end = last.point or expand(rows, last.theta)
        if optimizers.reach(rows, end) < NEAR:
            return path, end
    return path, list(climb(rows, optimizers.newton_start(rows), separated))[-1]


def _descend(problem: Problem, settings: Settings, path: Path) -> Epoch:
    """Run gd or sgd for the epochs asked for; by default, until it converges."""
    rows, solver = problem.rows, settings.solver
    if solver == "gd":
        epochs = optimizers.gradient_descent(problem, settings.learning_rate)
    else:
        epochs = optimizers.stochastic_gradient_descent(
            problem, settings.learning_rate, settings.batch_size, settings.seed
        )
    V, tolerance, updates = optimizers.whitening(problem), 0.8 * TOLERANCE[solver] * _scale(rows), 0
    for epoch in islice(epochs, settings.epochs or MOST_EPOCHS[solver]):
        path.add(epoch)
        updates += epoch.updates
        if settings.epochs is None:
            least = 2 * np.linalg.norm(epoch.score @ V) / np.sqrt(rows.w.sum())  # the decrement is at least this
            if updates > MOST_SGD_UPDATES or (
                least < tolerance and (epoch.point or expand(rows, epoch.theta)).decrement < tolerance
            ):
                break
    return epoch
