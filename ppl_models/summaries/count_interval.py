"""The posterior predictive distribution of a Poisson regression, which is a mixture with one Poisson for each draw."""

import math

import numpy as np
from scipy.special import gammaln, pdtr

from ppl_models.arrays import Array
from ppl_models.summaries.linear_predictor import LinearPredictor
from ppl_models.summaries.row_blocks import by_blocks

MOST_DRAWS = 1000
NARROW = 0.15  # a mean's posterior sd over the mean itself, under which its skewness hardly matters
SMOOTH_LOG_RATE = 0.5  # the posterior sd up to which quadrature follows the exponential
LARGEST_MEAN = 1e15


def rate_moments(eta: LinearPredictor) -> Array:
    """The posterior mean of each row's rate exp(η), and its variance over that mean squared, as (2, row)."""

    def moments(log_rates: Array, weights: Array) -> Array:
        rates = np.exp(log_rates)
        mean = rates @ weights
        return np.array([mean, np.square(rates / mean[:, None] - 1) @ weights])

    return eta.summary(moments, is_smooth=eta.sd <= SMOOTH_LOG_RATE)


def log_predictive(eta: LinearPredictor, y: Array, exposure: Array) -> Array:
    """The log posterior predictive probability of each count."""

    def log_mean_probability(log_rates: Array, weights: Array, y: Array, exposure: Array) -> Array:
        log_means = log_rates + np.log(exposure)[:, None]
        logs = y[:, None] * log_means - np.exp(log_means)
        largest = logs.max(axis=1)
        return largest + np.log(np.exp(logs - largest[:, None]) @ weights) - gammaln(y + 1)

    mean = exposure * np.exp(eta.cumulants[0])
    slope, curvature = np.abs(y - mean) * eta.sd, mean * eta.sd**2  # of the log-likelihood, over one sd of η
    is_smooth = (eta.sd <= SMOOTH_LOG_RATE) & (slope <= 2) & (curvature <= 1)
    return eta.summary(log_mean_probability, y, exposure, is_smooth=is_smooth)


def predictive_limits(eta: LinearPredictor, exposure: Array, moments: Array, level: float) -> Array:
    """Both ends of the interval for a new count at each row, as (2, row). `moments` are the `rate_moments`.

    If the mean's posterior is narrow, it is close to a gamma with the same two moments. Elsewhere the mixture's own
    quantiles are searched for.
    """
    rate, relative_variance = moments
    mean = rate * exposure
    is_narrow = relative_variance < NARROW**2
    ends = gamma_mixture_limits(np.where(is_narrow, mean, np.nan), relative_variance, level)

    def searched(log_rates: Array, weights: Array, exposure: Array) -> Array:
        step = math.ceil(len(weights) / MOST_DRAWS)
        means, weights = np.exp(log_rates[:, ::step]) * exposure[:, None], weights[::step] / weights[::step].sum()
        return np.array([_mixture_quantiles(means, weights, tail) for tail in ((1 - level) / 2, (1 + level) / 2)])

    wide = np.flatnonzero(~is_narrow & (mean < LARGEST_MEAN))
    is_smooth = (eta.sd <= SMOOTH_LOG_RATE) & (mean * relative_variance <= 1)  # the Poissons of the nodes overlap
    ends[:, wide] = eta.at_rows(wide).summary(searched, exposure[wide], is_smooth=is_smooth[wide])
    return ends


def gamma_mixture_limits(mean: Array, relative_variance: Array, level: float) -> Array:
    """The ends (2, row) for a count whose mean has a gamma distribution, which makes the count negative binomial."""
    from scipy.stats import nbinom  # slow to import

    def of_block(mean: Array, shape: Array) -> Array:
        p = np.where(mean < LARGEST_MEAN, shape / (shape + mean), np.nan)
        return nbinom.ppf([[(1 - level) / 2], [(1 + level) / 2]], shape, p)

    return by_blocks(of_block, mean, 1 / np.maximum(relative_variance, 1e-12), width=64)


def _mixture_quantiles(means: Array, weights: Array, probability: float) -> Array:
    """The least count at which each row's distribution function reaches `probability`. `means` is (row, point).

    It is found by bisection. By Markov's inequality it is at most the mean over 1 − `probability`.
    """
    too_low = np.full(len(means), -1.0)
    enough = np.ceil(np.minimum(means @ weights / (1 - probability), LARGEST_MEAN))
    while (unfinished := np.flatnonzero(enough - too_low > 1)).size:
        middle = (too_low + enough)[unfinished] // 2
        reached = pdtr(middle[:, None], means[unfinished]) @ weights >= probability
        enough[unfinished[reached]] = middle[reached]
        too_low[unfinished[~reached]] = middle[~reached]
    return enough
