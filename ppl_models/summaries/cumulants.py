"""A nearly normal distribution, described by four numbers in place of thousands of draws.

Its cumulants are the mean m, the variance s², and γs³ and κs⁴, for the skewness γ and the excess kurtosis κ. Those of
independent quantities add. Where a standard normal has the quantile z, this distribution has (Cornish and Fisher)

    m + s (z + γ (z² − 1)/6 + κ (z³ − 3z)/24 − γ² (2z³ − 5z)/36)                    (1)

So (1) gives an interval's ends, and at the nodes of Gauss–Hermite quadrature it gives the mean of a smooth function.
Here the cumulants of several quantities are an array (4, …).
"""

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from scipy.special import ndtri

from ppl_models.arrays import Array

MOST_SKEWNESS = 0.7
MOST_ODD_KURTOSIS = 0.7  # beyond the 1.5 γ² that a gamma distribution of that skewness has
NEGATED = np.array([[-1], [1], [-1], [1]])  # times the cumulants (4, row) of a quantity, those of its negative


def of_draws(draws: Array, weights: Array | None = None) -> Array:
    """The cumulants of draws that lie along the last axis. Any weights sum to 1."""
    weights = np.full(draws.shape[-1], 1 / draws.shape[-1]) if weights is None else weights
    mean = draws @ weights
    deviations = draws - mean[..., None]
    squares = deviations * deviations
    variance = squares @ weights
    return np.array([mean, variance, (squares * deviations) @ weights, (squares * squares) @ weights - 3 * variance**2])


def shape(cumulants: Array) -> tuple[Array, Array]:
    """The skewness and the excess kurtosis. They are 0 for a constant."""
    _, variance, third, fourth = cumulants
    variance = np.where(variance > 0, variance, 1.0)
    return third / variance / np.sqrt(variance), fourth / variance / variance


def is_nearly_normal(cumulants: Array) -> Array:
    """Whether (1) can be trusted. A long tail or a second mode shows in the skewness or the kurtosis."""
    skewness, kurtosis = shape(cumulants)
    return (np.abs(skewness) <= MOST_SKEWNESS) & (np.abs(kurtosis - 1.5 * skewness**2) <= MOST_ODD_KURTOSIS)


def quantiles(cumulants: Array, z: Array) -> Array:
    """(1) for each z, along a new last axis."""
    skewness, kurtosis = shape(cumulants)
    sd = np.sqrt(cumulants[1])
    factors = np.stack([cumulants[0], sd, sd * skewness, sd * kurtosis, sd * skewness**2], axis=-1)
    return factors @ np.array([np.ones_like(z), z, (z**2 - 1) / 6, (z**3 - 3 * z) / 24, (5 * z - 2 * z**3) / 36])


def limits(cumulants: Array, level: float) -> Array:
    """Both ends of the equal-tailed interval, as (2, …)."""
    return np.moveaxis(quantiles(cumulants, ndtri([(1 - level) / 2, (1 + level) / 2])), -1, 0)


def limits_of_draws(draws: Array, level: float) -> Array:
    """The same from draws along the last axis, which it reorders. An end is the draw that is nearest in rank."""
    count = draws.shape[-1]
    outside = max(round((count + 1) * (1 - level) / 2) - 1, 0)
    draws.partition(outside)
    low = draws[..., outside].copy()
    draws.partition(count - 1 - outside)
    return np.array([low, draws[..., count - 1 - outside]], dtype=float)


def quadrature(nodes: int) -> tuple[Array, Array]:
    """The nodes z, and the weights with which the values at them average to a standard normal's expectation."""
    z, weights = hermegauss(nodes)
    return z, weights / weights.sum()
