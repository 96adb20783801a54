"""Runs the chosen solver on a regression, records its path, and measures how far from the maximum it stopped."""

import time
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.optimize import gradient_descent
from mle_reference.optimize.gradient_descent import Epoch
from mle_reference.optimize.likelihood import Quadratic
from mle_reference.regression import maximum
from mle_reference.regression.glm import Problem
from mle_reference.regression.limits import Separation

# A solver has converged within this many standard errors of the maximum, and by default gives up after so many epochs.
TOLERANCE = {"newton": maximum.TOLERANCE, "gd": 1e-5, "sgd": 0.05}
MOST_EPOCHS = {"gd": 5000, "sgd": 1000}
MOST_UPDATES = 50_000_000

type Status = Literal["converged", "no-maximum", "diverged", "oscillating", "stopped-short"]


class Params(NamedTuple):
    beta: Array  # one coefficient for each column of X; for softmax, a row of them for each class but the first


class Fit(NamedTuple):
    """Under separation, the first three fields are limits, NaN where there is none, and nothing has converged.

    With a fixed learning rate, `params` and `log_likelihood` are always those of the last step.
    """

    params: Params
    covariance: Matrix  # the inverse of the information at the maximum
    log_likelihood: float
    converged: bool
    distance: float  # from the maximum, in standard errors: no coefficient is further off than this
    gradient_norm: float  # of the mean loss, for uncorrelated columns of mean square 1, so that it has no units
    losses: Vector  # the mean loss −ℓ/n, at the start and after each epoch
    updates: Codes  # made so far, at the same moments
    seconds: Vector  # taken so far, likewise
    separation: Separation | None = None

    @classmethod
    def without_estimate(cls, shape: tuple[int, ...]) -> "Fit":
        """A record of NaN for coefficients of this shape, which predicts NaN."""
        beta = np.full(shape, np.nan)
        covariance = np.full((beta.size, beta.size), np.nan)
        return cls(
            Params(beta), covariance, np.nan, False, np.inf, np.nan, np.full(1, np.nan), np.zeros(1, int), np.zeros(1)
        )

    @property
    def iterations(self) -> int:
        """The number of epochs."""
        return len(self.losses) - 1

    @property
    def status(self) -> Status:
        """How the solver ended.

        converged       at the maximum
        no-maximum      the outcomes are separated
        diverged        the loss is higher than at the start
        oscillating     the loss is lower than at the start, but it rose in the later half of the epochs
        stopped-short   the loss was still falling
        """
        if self.separation:
            return "no-maximum"
        if self.converged:
            return "converged"
        if not self.losses[-1] <= self.losses[0]:
            return "diverged"
        later = self.losses[self.iterations // 2 :]
        has_risen = (np.diff(later) > 1e-12 * later[1:]).any()
        return "oscillating" if has_risen else "stopped-short"


class Settings(NamedTuple):
    solver: str = "newton"
    learning_rate: float | None = None
    epochs: int | None = None
    batch_size: int = 1
    seed: int = 0
    cheap_steps: int = 0  # before Newton's method on a long table, and not part of the recorded path

    def check(self) -> None:
        """Raise `ValueError` for a setting that makes no sense."""
        if self.solver not in TOLERANCE:
            raise ValueError(f"solver must be one of {', '.join(TOLERANCE)}, not {self.solver!r}")
        if self.learning_rate is not None and (self.solver == "newton" or not 0 < self.learning_rate < np.inf):
            raise ValueError("learning_rate must be a positive number, and is for the solvers gd and sgd")
        for name, count in ("epochs", self.epochs), ("batch_size", self.batch_size):
            if count is not None and not (isinstance(count, int | np.integer) and count >= 1):
                raise ValueError(f"{name} must be a whole number of at least 1, not {count!r}")


type Descent = Callable[[Problem, Settings], Iterator[Epoch]]


class _Path:
    """A solver's position at the start and after each epoch, with the time taken to get there."""

    def __init__(self, likelihood: maximum.Regression) -> None:
        zero = np.zeros(likelihood.parameters)
        self.epochs = [Epoch(zero, likelihood.value_at_zero, zero, updates=0)]
        self.seconds = [0.0]
        self._start = time.perf_counter()

    def add(self, epoch: Epoch) -> None:
        self.epochs.append(epoch._replace(quadratic=None))
        self.seconds.append(time.perf_counter() - self._start)


def solve(
    problem: Problem, settings: Settings, is_separated: Callable[[], bool], descent: Descent | None = None
) -> Fit:
    """The fit by the chosen solver. It is meaningless if `is_separated` was asked, and said that there is no maximum.

    Adaptive gradient descent serves any family. One that has other kinds of descent passes the chosen one as `descent`.
    """
    path = _Path(problem.likelihood)
    if settings.solver == "newton":
        return _record(problem, settings, path, _run_newton(problem, settings, path, is_separated))
    if descent is None:
        if settings.solver == "sgd":
            raise ValueError("this model has no sgd; use the solver newton or gd")
        descent = _gradient_descent

    likelihood = problem.likelihood
    with np.errstate(all="ignore"):  # too high a learning rate ends anywhere
        last = _run_descent(problem, settings, path, descent(problem, settings))
        end = last.quadratic or likelihood.quadratic(last.theta)
        is_near = maximum.is_near(likelihood, end)
    if not is_near:
        end = maximum.find(likelihood, maximum.start(likelihood), is_separated)
    return _record(problem, settings, path, end)


def _run_newton(problem: Problem, settings: Settings, path: _Path, is_separated: Callable[[], bool]) -> Quadratic:
    """Newton's last point. It goes on past the epochs asked for, unrecorded, to learn how far off they ended."""
    likelihood = problem.likelihood
    for point in maximum.iterates(likelihood, maximum.start(likelihood, settings.cheap_steps), is_separated):
        has_yet_to_move = not point.theta.any() and point.score.any()  # the path holds its start already
        if not has_yet_to_move and len(path.epochs) <= (settings.epochs or np.inf):
            path.add(Epoch(point.theta, point.value, point.score, updates=1))
    return point


def _gradient_descent(problem: Problem, settings: Settings) -> Iterator[Epoch]:
    """The epochs of gradient descent on whitened columns, where the family's bound on curvature holds in any units."""
    likelihood = problem.likelihood
    safe_rate = 1 / likelihood.most_information
    return gradient_descent.iterates(likelihood, problem.whitening, likelihood.n, safe_rate)


def _run_descent(problem: Problem, settings: Settings, path: _Path, epochs: Iterator[Epoch]) -> Epoch:
    """The last of the epochs asked for; by default, the first that has converged."""
    likelihood = problem.likelihood
    tolerance = 0.8 * TOLERANCE[settings.solver] * maximum.tolerance_scale(likelihood)
    # The decrement needs the information. This matrix turns the score into a lower bound on it, for nothing.
    to_bound = problem.whitening / np.sqrt(likelihood.n * likelihood.most_information)
    updates = 0
    for epoch in islice(epochs, settings.epochs or MOST_EPOCHS[settings.solver]):
        path.add(epoch)
        updates += epoch.updates
        if settings.epochs is not None:
            continue
        if updates > MOST_UPDATES:
            break
        may_be_close = np.linalg.norm(epoch.score @ to_bound) < tolerance
        if may_be_close and (epoch.quadratic or likelihood.quadratic(epoch.theta)).decrement < tolerance:
            break
    return epoch


def _record(problem: Problem, settings: Settings, path: _Path, near_maximum: Quadratic) -> Fit:
    """The fit at the end of the path. One Newton step from `near_maximum` leads to the maximum, if there is one."""
    last = path.epochs[-1]
    n = problem.likelihood.n
    with np.errstate(all="ignore"):  # under separation these are replaced
        gap = near_maximum.theta + near_maximum.newton_step - last.theta
        covariance = problem.covariance(near_maximum)
        distance = float(np.linalg.norm(design.invert_triangular(near_maximum.covariance_root) @ gap))
    return Fit(
        params=Params(problem.to_beta @ last.theta if last.beta is None else last.beta),
        covariance=covariance,
        log_likelihood=last.value,
        converged=distance < TOLERANCE[settings.solver],
        distance=distance,
        gradient_norm=float(np.linalg.norm(last.score @ problem.whitening) / n),
        losses=np.array([-epoch.value / n for epoch in path.epochs]),
        updates=np.cumsum([epoch.updates for epoch in path.epochs]),
        seconds=np.array(path.seconds),
    )
