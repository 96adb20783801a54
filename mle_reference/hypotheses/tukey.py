"""Tukey's adjustment: the chance that the largest t statistic among all pairs of k equal means is as large as one seen.

The largest is the range of k standard normals over √2 s, where df s² is a chi-square. If the greatest of them is z,

    P(range > w) = k ∫ φ(z) [Φ(z)ᵏ⁻¹ − (Φ(z) − Φ(z − w))ᵏ⁻¹] dz                    (1)
    P(largest |t| > t) = E P(range > √2 t s), over s                               (2)

Both integrands are smooth and vanish at the ends, so sums over even grids are accurate. For means of unequal precision
this is the Tukey-Kramer test, which errs slightly on the safe side.
"""

import numpy as np
from scipy import special

from mle_reference.numerics.arrays import Array, Vector

RANGES = np.append(np.arange(0, 10, 0.02), np.arange(10, 40, 0.2))  # where (1) is computed, to be interpolated
NORMAL_DF = 1e7  # from here, s is 1


def adjusted_p_values(t: Vector, df: Vector, means: int) -> Vector:
    """(2) for each t statistic, with its degrees of freedom."""
    unadjusted = 2 * special.stdtr(df, -np.abs(t))
    if means == 2:
        return unadjusted
    s, weights = _grid_of_s(np.minimum(df, NORMAL_DF))
    tails = np.exp(np.interp(np.sqrt(2) * np.abs(t)[:, None] * s, RANGES, np.log(_range_tails(means))))
    bonferroni = np.minimum(unadjusted * means * (means - 1) / 2, 1)
    return np.clip(np.vecdot(tails, weights), unadjusted, bonferroni)


def _range_tails(k: int) -> Vector:
    """(1) at each of `RANGES`. The difference of powers is written so that it stays accurate when it is tiny."""
    z, step = np.linspace(-9, 29, 153, retstep=True)
    below = special.ndtr(z)
    with np.errstate(divide="ignore"):
        log_within = np.log1p(-np.minimum(special.ndtr(z - RANGES[:, None]) / below, 1))
    density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
    return -np.expm1((k - 1) * log_within) @ (k * density * below ** (k - 1) * step)


def _grid_of_s(df: Vector) -> tuple[Array, Array]:
    """For each df, values of s that are evenly spaced in their logarithm, and their probabilities."""
    ends = [special.gammaincinv(df / 2, 1e-30), special.gammainccinv(df / 2, 1e-15)]
    low, high = np.log(np.array(ends) * 2 / df) / 2
    log_s = np.linspace(low, high, 500, axis=1)
    weights = special.softmax(df[:, None] * (log_s - np.expm1(2 * log_s) / 2), axis=1)
    return np.exp(log_s), weights
