"""Profile-likelihood intervals for τ and σ.

Take the region where the log-likelihood is within z²/2 of its maximum. Each interval is that parameter's range over the
region. This works even if the maximum is on the boundary τ = 0, where a standard error means nothing.

Given γ = τ²/σ², write u = log(σ̂²/σ²). The log-likelihood is then below its best for that γ by n (eᵘ − 1 − u)/2. So the
region's edge has two values of σ at each γ, and τ = σ√γ. What is left is a search along the edge.
"""

from typing import NamedTuple

import numpy as np

from mle_reference.numerics.arrays import Array, Matrix, Vector
from mle_reference.optimize import one_dimension
from mle_reference.random_effects.variance_ratio import Profile
from mle_reference.uncertainty.interval import normal_quantile

NEWTON_STEPS = 12


class Limits(NamedTuple):
    tau_low: float
    tau_high: float
    sigma_low: float
    sigma_high: float


SIDES = np.array([[-1.0], [1.0], [-1.0], [1.0]])  # of each of the limits: a lower end, or an upper
IS_TAU = np.array([[True], [True], [False], [False]])


def limits(profile: Profile, level: float) -> Limits:
    """Both ends of both intervals."""
    depth = normal_quantile(level) ** 2 / 2
    cutoff = profile.peaks.log_likelihood[0] - depth
    ranges = ranges_above(profile, cutoff, depth)
    if profile.rows.known_noise:
        return Limits(np.sqrt(ranges.min()), np.sqrt(ranges.max()), 1.0, 1.0)
    farthest = np.max([_search_edge(profile, cutoff, low, high) for low, high in ranges], axis=0)
    return Limits(*np.abs(farthest))


def tau_profile(profile: Profile, low: float, high: float, count: int) -> tuple[Vector, Vector]:
    """Values of τ from about `low` to about `high`, and the profile log-likelihood at each, near enough to draw.

    Each τ is the best for one γ of a grid. Its profile is the highest of its log-likelihoods at all of those γ.
    """
    ends = np.array([low, high])
    sigma = profile.peaks.sigma[0]
    for _ in range(3):
        sigma = profile.at((ends / sigma) ** 2).sigma
    first, last = ends / sigma
    points = profile.at(np.linspace(first, last, count) ** 2)
    tau = points.sigma * np.sqrt(points.ratio)
    if profile.rows.known_noise:
        return tau, points.log_likelihood
    with np.errstate(divide="ignore", invalid="ignore"):
        u = 2 * np.log(tau / tau[:, None])
        at_other_ratios = points.log_likelihood - profile.m * (np.expm1(u) - u) / 2
    order = np.argsort(tau)
    return tau[order], np.fmax(points.log_likelihood, np.fmax.reduce(at_other_ratios, axis=1))[order]


def ranges_above(profile: Profile, cutoff: float, depth: float) -> Matrix:
    """Both ends of each range of γ over which the profile is above the cutoff, as (range, 2)."""
    scan, peaks = profile.scan(depth), profile.peaks
    order = np.argsort(np.append(scan.ratio, peaks.ratio))
    ratios = np.append(scan.ratio, peaks.ratio)[order]
    inside = np.append(scan.log_likelihood, peaks.log_likelihood)[order] > cutoff
    ends = [0.0] if inside[0] else []
    for k in np.flatnonzero(inside[:-1] != inside[1:]):
        ends.append(
            one_dimension.root(lambda ratio: profile.at([ratio]).log_likelihood[0] - cutoff, *ratios[k : k + 2])
        )
    return np.reshape(ends, (-1, 2))


def _search_edge(profile: Profile, cutoff: float, low: float, high: float) -> Array:
    """The four limits over one range of γ, with the lower ones negated so that each is a maximum."""

    def signed_values(places: Matrix) -> Matrix:
        ratios = low + (high - low) * np.sin(np.pi / 2 * places) ** 2  # denser at the ends, where the edge turns
        points = profile.at(ratios.ravel())
        allowed_drop = 2 * (points.log_likelihood.reshape(ratios.shape) - cutoff) / profile.m
        sigma = points.sigma.reshape(ratios.shape) * np.exp(-_log_variance_ratio(allowed_drop, -SIDES) / 2)
        return SIDES * sigma * np.where(IS_TAU, np.sqrt(ratios), 1)

    return one_dimension.maxima(signed_values, len(SIDES))


def _log_variance_ratio(allowed_drop: Array, sign: Array) -> Array:
    """The u of this sign at which eᵘ − 1 − u equals `allowed_drop`, by Newton's method."""
    allowed_drop = np.maximum(allowed_drop, 1e-30)
    u = sign * np.sqrt(2 * allowed_drop)
    for _ in range(NEWTON_STEPS):
        u -= (np.expm1(u) - u - allowed_drop) / np.expm1(u)
    return u
