"""The profiles of the coefficients of a regression that Newton's method solves, with or without a maximum."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import NamedTuple

import numpy as np

from mle_reference.numerics.arrays import Vector
from mle_reference.numerics.one_thread import one_thread
from mle_reference.optimize import newton
from mle_reference.profiles import knots
from mle_reference.regression import firth, maximum
from mle_reference.regression.glm import Problem
from mle_reference.uncertainty import profile_likelihood
from mle_reference.uncertainty.interval import normal_quantile
from mle_reference.uncertainty.profile_search import Surface

STRAIGHT = 0.015  # if each end of a profile interval is within this share of Wald's, its signed root is straight
FARTHEST = 3.5  # standard errors, at which the likelihood is 1/450 of its maximum
KNOTS = 12  # on each side
FEW_KNOTS = 4
BUDGET = 3e9  # on the knots of all the searches, times the cost of a pass over the data
ROW_COST = 30  # a row's exponentials cost about as much as this many of its columns


class Wanted(NamedTuple):
    """Where one coefficient's profile is wanted, and what is already known of it."""

    values: Vector
    estimate: float  # NaN if it has no MLE
    se: float
    interval: Vector | None  # the ends of its profile interval; None under separation, when that is Firth's


@one_thread()
def profiles(
    problem: Callable[[], Problem], beta: Vector, wanted: Mapping[int, Wanted], level: float
) -> dict[int, Vector]:
    """The profile of each wanted coefficient, by its position in `beta`, the MLE. `problem` is called if it is needed.

    An interval's ends are two points of the profile. If the signed root runs straight through them and the estimate,
    as it does with much data, no search is made. In a large table, the searches stop at a budget, and the coefficients
    that come last in `wanted` are left out.
    """
    z = normal_quantile(level)
    found = {j: _through_interval(one, z) for j, one in wanted.items() if _is_straight(one, z)}
    skewed = [j for j in wanted if j not in found]
    if not skewed:
        return found
    prepared = problem()
    affordable = BUDGET / (len(prepared.likelihood.w) * (len(beta) + ROW_COST))
    count = KNOTS if affordable > 200 * KNOTS * len(skewed) else FEW_KNOTS
    searched = skewed[: max(int(affordable / (8 * count)), 1)]
    at = [_knots(wanted[j], z, count) for j in searched]
    functions = prepared.to_beta[np.repeat(searched, [len(one) for one in at])]
    drops = profile_likelihood.drops(_surface(prepared, beta), functions, np.concatenate(at))
    for j, own, drop in zip(searched, at, np.split(drops, np.cumsum([len(one) for one in at])), strict=False):
        found[j] = knots.interpolated(wanted[j].values, own, -drop, wanted[j].estimate)
    return found


def _is_straight(one: Wanted, z: float) -> bool:
    if one.interval is None:
        return False
    half_widths = np.abs(np.subtract(one.interval, one.estimate))
    return z > 1 and bool((np.abs(half_widths / (z * one.se) - 1) < STRAIGHT * min(z / 2, 1)).all())


def _through_interval(one: Wanted, z: float) -> Vector:
    return knots.interpolated(one.values, np.asarray(one.interval), np.full(2, -(z**2) / 2), one.estimate)


def _knots(one: Wanted, z: float, count: int) -> Vector:
    """Knots that cover the wanted values, as far as the likelihood is large enough to see."""
    low, high = one.values.min(), one.values.max()
    if np.isnan(one.estimate):
        return np.linspace(low, high, 3 * count + 1)
    if one.interval is not None:
        # The log-likelihood is concave, so its drop grows at least in proportion to the distance.
        half_widths = np.subtract(one.interval, one.estimate)
        stretch = np.where(np.abs(half_widths) > z * one.se, (FARTHEST / z) ** 2, FARTHEST / z)
        low, high = np.clip(one.estimate + half_widths * np.maximum(stretch, 1), low, high)
    return knots.around(one.estimate, min(low, one.estimate), max(high, one.estimate), count)


def _surface(problem: Problem, beta: Vector) -> Surface:
    """The log-likelihood about its maximum. If it has none, about a point near the value that it rises towards."""
    likelihood = problem.likelihood
    if not np.isnan(beta).any():
        return profile_likelihood.surface_at(likelihood, likelihood.quadratic(problem.to_theta @ beta))
    near = firth.rough_fit(likelihood)
    for point in islice(newton.iterates(likelihood, near), maximum.MOST_STEPS):
        if point.decrement < 0.02:  # what is left to gain is about its square
            break
    return Surface(likelihood, near.theta, point.value, near.covariance_root)
