"""Intervals and covariances of proportions."""

import numpy as np

from mle_reference.numerics.arrays import Array, Matrix, Vector
from mle_reference.uncertainty.interval import Interval, normal_quantile


def wilson(p: Array, n: Array | float, level: float) -> Interval:
    """Wilson's interval for the proportions `p`, each observed in `n` trials. It exists at p = 0 and 1 too.

    It holds the values π that a score test accepts, so its ends are the roots of (p − π)² = z² π(1 − π)/n.
    """
    c = normal_quantile(level) ** 2 / n
    root = np.sqrt(c * p * (1 - p) + c**2 / 4)
    low = p**2 / (p + c / 2 + root)  # the roots, in forms that do not cancel
    high = 1 - (1 - p) ** 2 / (1 - p + c / 2 + root)
    se = np.where((p > 0) & (p < 1), np.sqrt(p * (1 - p) / n), np.nan)
    return Interval(se, low, high, "wilson")


def newcombe(p: Array, n: Array, level: float, correlation: float = 0.0) -> tuple[float, float]:
    """Newcombe's interval for p[0] − p[1]. It combines the margins of error of their two Wilson intervals."""
    _, low, high, _ = wilson(p, n, level)
    down, up = p - low, high - p
    below = sd_of_difference(down[0], up[1], correlation)
    above = sd_of_difference(up[0], down[1], correlation)
    return p[0] - p[1] - below, p[0] - p[1] + above


def sd_of_difference(first: float, second: float, correlation: float) -> float:
    """The standard deviation of a − b, from those of a and b. Their margins of error combine in the same way."""
    return np.sqrt(first**2 + second**2 - 2 * correlation * first * second)


def multinomial_covariance(p: Vector, n: float) -> Matrix:
    """(diag(p) − ppᵀ)/n: the covariance of the proportions of n rows that fall in cells of probabilities `p`."""
    return (np.diag(p) - np.outer(p, p)) / n


def class_weight_interval(weight: Vector, sizes: Vector, level: float) -> Interval:
    """Wilson's interval for a classifier's P(y). It is NaN for weights that were given, not estimated."""
    return wilson(weight if _are_shares(weight, sizes) else np.full(len(weight), np.nan), sizes.sum(), level)


def class_weight_covariance(weight: Vector, sizes: Vector) -> Matrix:
    """The covariance of a classifier's P(y). It is zero for weights that were given, not estimated."""
    if _are_shares(weight, sizes):
        return multinomial_covariance(weight, sizes.sum())
    return np.zeros((len(weight), len(weight)))


def _are_shares(weight: Vector, sizes: Vector) -> bool:
    """Whether the weights are the classes' shares of the rows. Any others must have been given."""
    return np.allclose(weight, sizes / sizes.sum(), rtol=1e-12, atol=0)
