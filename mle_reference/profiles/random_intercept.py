"""The profiles of a regression with a random intercept.

Given γ = τ²/σ², it is a weighted linear regression, whose profiles have a formula. So a coefficient's profile, or that
of σ, is the highest of those over a grid of γ. That of τ is in `random_effects.sd_intervals`.
"""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import solve_triangular

from mle_reference.numerics import design
from mle_reference.numerics.arrays import Matrix, Vector
from mle_reference.profiles import closed_form, knots
from mle_reference.random_effects import sd_intervals
from mle_reference.random_effects.variance_ratio import Points, Profile

DEPTH = 6.0  # of log-likelihood; a value of γ that is further below the maximum adds nothing that could be seen
RATIOS = 80
FEW_RATIOS = 24
LARGE = 100_000  # entries of the rotated design


def _count(profile: Profile) -> int:
    return RATIOS if profile.rows.X.size < LARGE else FEW_RATIOS


def plausible_fits(profile: Profile) -> Points:
    """The fits at the best γ, and on a grid over all the values whose log-likelihood is within `DEPTH` of it."""
    best = profile.peaks
    ranges = sd_intervals.ranges_above(profile, best.log_likelihood[0] - DEPTH, DEPTH)
    offset = 1 / profile.rows.precision.max()  # a γ far below this acts as 0
    ratios = np.geomspace(ranges.min() + offset, ranges.max() + offset, _count(profile)) - offset
    return profile.at(np.append(best.ratio[0], np.maximum(ratios, 0)))


def coefficients(profile: Profile, fits: Points, wanted: Mapping[int, Vector]) -> dict[int, Vector]:
    """The profile of each wanted coefficient, by its position. `fits` are the `plausible_fits`."""
    variances = _variances(profile, fits, list(wanted))
    found = {}
    for (j, values), variance in zip(wanted.items(), variances, strict=True):
        squared_distance = (values[:, None] - fits.beta[:, j]) ** 2 / variance
        if profile.rows.known_noise:
            drop = squared_distance / 2
        else:
            drop = profile.m / 2 * np.log1p(squared_distance / profile.m)
        found[j] = (fits.log_likelihood - drop).max(axis=1) - fits.log_likelihood[0]
    return found


def _variances(profile: Profile, fits: Points, positions: list[int]) -> Matrix:
    """σ² times these diagonal entries of (XᵀWX)⁻¹, at each γ, as (coefficient, fit)."""
    X, precision = profile.rows.X, profile.rows.precision
    chosen = np.eye(X.shape[1])[:, positions]
    variances = np.empty((len(positions), len(fits.ratio)))
    for k, ratio in enumerate(fits.ratio):
        root = design.qr_root(X / np.sqrt(1 + ratio * precision)[:, None])
        variances[:, k] = np.square(solve_triangular(root, chosen, trans="T")).sum(axis=0)
    return variances * fits.sigma**2


def sigma(profile: Profile, fits: Points, values: Vector) -> Vector:
    """The profile of σ."""
    given_ratio = [closed_form.variance(values**2, best**2, profile.m) for best in fits.sigma]
    return (fits.log_likelihood[:, None] + given_ratio).max(axis=0) - fits.log_likelihood[0]


def tau(profile: Profile, fits: Points, values: Vector) -> Vector:
    """The profile of τ."""
    taus = fits.sigma * np.sqrt(fits.ratio)
    estimate = taus[0]
    high = min(1.2 * taus.max(), 1.1 * values.max())
    at, log_likelihood = sd_intervals.tau_profile(profile, taus.min(), high, 2 * _count(profile))
    return knots.interpolated(values, at, log_likelihood - fits.log_likelihood[0], estimate)
