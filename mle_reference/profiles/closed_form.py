"""The profiles that have a formula. Each is exact, and takes the same time for any number of rows."""

import numpy as np
from scipy.special import rel_entr

from mle_reference.numerics.arrays import Matrix, Vector


def probability(values: Vector, estimate: float, n: float) -> Vector:
    """The profile of one probability in a table of n rows. The other cells share the rest, so it is binomial."""
    return -n * (rel_entr(estimate, values) + rel_entr(1 - estimate, 1 - values))


@np.errstate(divide="ignore")
def rate(values: Vector, estimate: float, events: float) -> Vector:
    """The log-likelihood of an exponential rate: d log λ − λT, where the total time T is d over the estimate."""
    ratio = values / estimate
    return events * (np.log(ratio) - ratio + 1)


def mean(values: Vector, estimate: float, se: float, n: float, df: float) -> Vector:
    """The profile of a normal mean or a least-squares coefficient, whose t interval has `df` degrees of freedom.

    Holding it t standard errors from the estimate multiplies the sum of squares of the n rows by 1 + t²/df.
    """
    t = (values - estimate) / se
    return -n / 2 * np.log1p(t**2 / df)


@np.errstate(divide="ignore", invalid="ignore")
def variance(values: Vector, estimate: float, n: float) -> Vector:
    """The profile of a normal variance. The best means are the same whatever it is."""
    ratio = estimate / values
    return np.where(values > 0, n / 2 * (np.log(ratio) - ratio + 1), -np.inf)


@np.errstate(divide="ignore")
def correlation(values: Vector, estimate: float, n: float) -> Vector:
    """The profile of a correlation ρ. With the estimate r, the best variances are (1 − ρr)/(1 − ρ²) times their own."""
    return n * (np.log1p(-(values**2)) / 2 + np.log1p(-(estimate**2)) / 2 - np.log1p(-values * estimate))


def covariance(values: Vector, estimate: Matrix, n: float) -> Vector:
    """The profile of the covariance of two columns, given the estimate of their 2 × 2 covariance matrix.

    Standardise the columns, so that the estimate is their correlation r, and the held value is c. By symmetry the best
    variances are equal. If both are a, then −2ℓ/n = log(a² − c²) + 2(a − cr)/(a² − c²), whose slope is zero where
    a³ − a² + (2cr − c²)a − c² = 0.
    """
    scale = np.sqrt(estimate[0, 0]) * np.sqrt(estimate[1, 1])
    r = estimate[0, 1] / scale
    c = values[:, None] / scale
    companions = np.tile(np.eye(3, k=-1), (len(values), 1, 1))  # matrices whose eigenvalues are the cubics' roots
    companions[:, 0] = np.hstack([np.ones_like(c), c**2 - 2 * c * r, c**2])
    a = np.linalg.eigvals(companions).real
    determinant = np.where(a > np.abs(c), a**2 - c**2, np.nan)
    least = np.fmin.reduce(np.log(determinant) + 2 * (a - c * r) / determinant, axis=1)
    return -n / 2 * (least - np.log1p(-(r**2)) - 2)
