"""The posterior predictive distribution of a Poisson regression, which is a mixture with one Poisson for each draw."""

import math

import numpy as np
from scipy.special import pdtr

MOST_DRAWS = 1000
ROWS_AT_ONCE = 64
NARROW = 0.15  # a mean's posterior sd over the mean itself, under which its skewness hardly matters
LARGEST_MEAN = 1e15


def mean_rate(X: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """The posterior mean of each row's rate exp(xᵀβ), from draws `beta` (draw, coefficient)."""
    return _moments(X, beta)[0]


def _moments(X: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """The mean and the variance of each row's rate, as (2, row)."""
    blocks = (np.exp(block @ beta.T) for block in np.array_split(X, len(X) // ROWS_AT_ONCE + 1))
    return np.hstack([[rates.mean(axis=1), rates.var(axis=1)] for rates in blocks])


def predictive_interval(X: np.ndarray, exposure: np.ndarray, beta: np.ndarray, level: float) -> np.ndarray:
    """The mean of a new count at each row of X, and both ends of its interval, as (3, row).

    If the mean's posterior is narrow, it is close to a gamma with the same two moments, under which the count is
    negative binomial. Elsewhere the mixture's own quantiles are searched for.
    """
    from scipy.stats import nbinom  # slow to import

    tails = np.array([[(1 - level) / 2], [(1 + level) / 2]])
    rate, variance = _moments(X, beta)
    mean = rate * exposure
    shape = np.minimum(rate**2 / variance, 1e12)
    is_narrow = (shape > NARROW**-2) & (mean < LARGEST_MEAN)
    ends = np.full((2, len(X)), np.nan)
    ends[:, is_narrow] = nbinom.ppf(tails, shape[is_narrow], (shape / (shape + mean))[is_narrow])

    few = beta[:: math.ceil(len(beta) / MOST_DRAWS)]
    wide = np.flatnonzero(~is_narrow & (mean < LARGEST_MEAN))
    for rows in np.array_split(wide, len(wide) // ROWS_AT_ONCE + 1):
        means = np.exp(X[rows] @ few.T) * exposure[rows, None]
        ends[:, rows] = [_mixture_quantiles(means, tail) for tail in tails.ravel()]
    return np.vstack([mean, ends])


def _mixture_quantiles(means: np.ndarray, probability: float) -> np.ndarray:
    """The least count at which each row's distribution function reaches `probability`. `means` is (row, draw).

    It is found by bisection. By Markov's inequality it is at most the mean over 1 − `probability`.
    """
    too_low = np.full(len(means), -1.0)
    enough = np.ceil(np.minimum(means.mean(axis=1) / (1 - probability), LARGEST_MEAN))
    while (unfinished := np.flatnonzero(enough - too_low > 1)).size:
        middle = (too_low + enough)[unfinished] // 2
        reached = pdtr(middle[:, None], means[unfinished]).mean(axis=1) >= probability
        enough[unfinished[reached]] = middle[reached]
        too_low[unfinished[~reached]] = middle[~reached]
    return enough
