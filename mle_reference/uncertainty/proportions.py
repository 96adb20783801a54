"""Intervals for proportions."""

import numpy as np

from mle_reference.numerics.arrays import Array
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
