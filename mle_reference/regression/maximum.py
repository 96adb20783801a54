"""Newton's method for a regression: where to start, and how to know that a maximum exists and has been reached.

A small score is not enough, because it also tends to zero while some coefficients run off to infinity. The proof is in
Newton's step δ. By its definition, the fitted means, moved linearly along δ, solve the score equations. If δ changes no
row's linear predictor by much, those means are still strictly inside their range, and then no direction can raise the
likelihood for ever. For the logistic and Poisson families any change under 1 will do, and for softmax under ½.
"""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Protocol, Self

import numpy as np

from mle_reference.numerics.arrays import Codes, Vector
from mle_reference.optimize import newton
from mle_reference.optimize.likelihood import Likelihood, Quadratic

TOLERANCE = 1e-7  # the distance from the maximum, in standard errors
MOST_STEPS = 200
SMALL_CHANGE = 0.1  # in every linear predictor: the maximum exists, and the quadratic approximation holds
THINNING = 32  # a long table starts from the fit of one row in this many


class Regression(Likelihood, Protocol):
    """A concave likelihood that depends on θ through linear predictors, one or more for each row. `Glm` is one."""

    w: Vector  # the rows' frequency weights
    n: float  # their sum
    parameters: int
    first_guess: Vector  # a θ for Newton's method to start from
    most_information: float  # a bound on one row's information in its linear predictors, or ∞

    @property
    def value_at_zero(self) -> float:
        """The log-likelihood at θ = 0."""

    def largest_change(self, step: Vector) -> float:
        """The most that a step in θ changes any linear predictor."""

    def of_rows(self, rows: Codes) -> Self:
        """The likelihood of some of the rows."""


def is_near(likelihood: Regression, point: Quadratic) -> bool:
    """Whether Newton's step from this point proves that a maximum exists, close by."""
    return likelihood.largest_change(point.newton_step) < SMALL_CHANGE


def tolerance_scale(likelihood: Regression) -> float:
    """A factor for tolerances in standard errors. Weights below 1 widen those, but must not loosen a tolerance."""
    return min(1.0, likelihood.n / len(likelihood.w)) ** 0.5


def start(likelihood: Regression) -> Quadratic:
    """The first guess or, for a long table, the fit of a sample of its rows, which saves half of the passes."""
    rows = len(likelihood.w)
    if rows >= THINNING * max(500, 30 * likelihood.parameters):
        picked = np.random.default_rng(0).integers(rows, size=rows // THINNING)  # a stride could match a period
        theta = _rough_maximum(likelihood.of_rows(np.sort(picked)))
        if theta is not None:
            point = likelihood.quadratic(theta)
            if point.value > likelihood.value_at_zero:
                return point
    return likelihood.quadratic(likelihood.first_guess)


def _rough_maximum(sample: Regression) -> Vector | None:
    """A point close to the sample's maximum; None if a few steps find none, as when it is collinear or separated."""
    with np.errstate(all="ignore"):
        for point in islice(newton.iterates(sample, start(sample)), 12):
            if is_near(sample, point):
                return point.theta + point.newton_step
    return None


def iterates(likelihood: Regression, first: Quadratic, is_separated: Callable[[], bool]) -> Iterator[Quadratic]:
    """Newton's points, until the maximum is reached or `is_separated` says that there is none.

    That question is costly, so it is asked only on a hint: a step that gains next to nothing and yet changes some
    linear predictor by much, or a long run of steps. It is always asked if no maximum is reached.
    """
    scale = tolerance_scale(likelihood)
    for count, point in enumerate(islice(newton.iterates(likelihood, first), MOST_STEPS)):
        yield point
        distance = point.decrement / scale
        if distance < 0.03 or count >= 12:
            finished = distance < TOLERANCE if is_near(likelihood, point) else is_separated()
            if finished:
                return
    is_separated()


def find(likelihood: Regression, first: Quadratic, is_separated: Callable[[], bool] = lambda: False) -> Quadratic:
    """The last of `iterates`. By default, the maximum must be known to exist."""
    *_, last = iterates(likelihood, first, is_separated)
    return last
