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

from mle_reference.numerics.arrays import Codes, Matrix, Vector
from mle_reference.optimize import bfgs, newton
from mle_reference.optimize.likelihood import Likelihood, Quadratic, value_and_score

TOLERANCE = 1e-7  # the distance from the maximum, in standard errors
MOST_STEPS = 200
SMALL_CHANGE = 0.1  # in every linear predictor: the maximum exists, and the quadratic approximation holds
THINNING = 32  # a long table starts from the fit of one row in this many
CHEAP_STEPS = 10  # see `start`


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


def start(likelihood: Regression, cheap_steps: int = 0) -> Quadratic:
    """The first guess or, for a long table, the fit of a sample of its rows, which saves half of the passes.

    Up to `cheap_steps` steps on all the rows follow that fit. They borrow the sample's information, which is most of
    the cost of a step, and so leave Newton's method little but to confirm the maximum.
    """
    rows = len(likelihood.w)
    if rows >= THINNING * max(500, 30 * likelihood.parameters):
        picked = np.random.default_rng(0).integers(rows, size=rows // THINNING)  # a stride could match a period
        sample = likelihood.of_rows(np.sort(picked))
        if rough := _rough_maximum(sample):
            root = rough.covariance_root * np.sqrt(sample.n / likelihood.n)
            theta = _after_cheap_steps(likelihood, rough.theta + rough.newton_step, root, cheap_steps)
            point = likelihood.quadratic(theta)
            if point.value > likelihood.value_at_zero:
                return point
    return likelihood.quadratic(likelihood.first_guess)


def _rough_maximum(sample: Regression) -> Quadratic | None:
    """A point close to the sample's maximum; None if a few steps find none, as when it is collinear or separated."""
    with np.errstate(all="ignore"):
        for point in islice(newton.iterates(sample, start(sample)), 12):
            if is_near(sample, point):
                return point
    return None


@np.errstate(all="ignore")
def _after_cheap_steps(likelihood: Regression, theta: Vector, covariance_root: Matrix, most: int) -> Vector:
    """θ after steps of BFGS from this rough root of H⁻¹, for as long as each is far shorter than the one before."""
    B = np.eye(len(theta))
    step = last_gradient = np.zeros(len(theta))
    last_theta, last_length = theta, np.inf
    for _ in range(most):
        gradient = value_and_score(likelihood, theta)[1] @ covariance_root
        fall = last_gradient - gradient
        z = bfgs.correction(step, fall, B @ fall)
        B = B + np.outer(step, z) + np.outer(z, step)
        step = B @ gradient
        length = float(np.linalg.norm(step))
        if not length < last_length / 2:
            return last_theta
        last_theta, theta = theta, theta + covariance_root @ step
        if length * length / last_length < TOLERANCE / 2 and np.isfinite(last_length):  # the next step, at this pace
            break
        last_gradient, last_length = gradient, length
    return theta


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
