"""A multilevel model's posterior predictions. Each is a mixture with one normal for each draw: see `group_effects`."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ppl_models.arrays import Array, Named
from ppl_models.summaries import cumulants, normal_density
from ppl_models.summaries.group_effects import GroupMeans, given_draws
from ppl_models.summaries.linear_predictor import cumulants_at
from ppl_models.summaries.predictive_interval import mixture_quantiles
from ppl_models.summaries.row_blocks import by_blocks

MOST_DRAWS = 1000  # behind a prediction's limits
NUMBERS_AT_ONCE = 2**16
SAME_SHAPE = 0.05  # a row whose variance is within this share of its group's own has the same shape of distribution
NORMAL_SKEWNESS = 0.15
NORMAL_KURTOSIS = 0.4
SMALL_COVARIANCE = 0.2  # as a share of the variance of a sum


class Prediction(NamedTuple):
    """Each field has an entry for each row."""

    mean: Array
    low: Array
    high: Array
    effect: Array  # the posterior mean of its group's
    mean_low: Array  # the limits of xᵀβ + u, without the noise
    mean_high: Array


def predict(groups: GroupMeans, X: Array, codes: Array, draws: Named, level: float) -> Prediction:
    """The posterior predictive distribution of a response at each row. With known standard errors, it has no noise."""
    seen, places = np.unique(codes, return_inverse=True)
    own = groups.select(seen)
    effects = [given_draws(own.select(block), draws)[0].mean(axis=1) for block in _blocks(len(seen), draws)]
    effect = np.concatenate(effects)[places]
    mean = X @ draws["beta"].mean(axis=0) + effect
    skewness, kurtosis = cumulants.shape(cumulants_at(X - own.X[places], draws["beta"]))
    adds_a_normal = (np.abs(skewness) <= NORMAL_SKEWNESS) & (np.abs(kurtosis) <= NORMAL_KURTOSIS)
    thinned = _thinned(draws)
    mean_ends = ends = _ends(own, X, places, thinned, 0.0, adds_a_normal, level)
    if "sigma" in draws:
        ends = _ends(own, X, places, thinned, thinned["sigma"] ** 2, adds_a_normal, level)
    return Prediction(mean, mean + ends[0], mean + ends[1], effect, mean + mean_ends[0], mean + mean_ends[1])


def _thinned(draws: Named) -> Named:
    step = math.ceil(len(draws["tau"]) / MOST_DRAWS)
    return {name: values[::step] for name, values in draws.items()}


def _ends(
    own: GroupMeans, X: Array, places: Array, draws: Named, noise: Array | float, adds_a_normal: Array, level: float
) -> Array:
    """Both ends (2, row) of each row's interval, as distances from its mean. `noise` is a variance for each draw.

    They are found at each group's own means x̄, and another row adds (x − x̄)ᵀβ. If that is small, or is an independent
    normal, the group's ends are adjusted, which is much quicker than finding them again. A normal part dilutes their
    difference from a normal's ends, as it dilutes the skewness.
    """
    at_means = _mixtures(own, own.X, np.arange(len(own.y)), draws, noise, level)
    offsets = X - own.X[places]
    beta_covariance = np.atleast_2d(np.cov(draws["beta"].T, bias=True))
    shared = 2 * np.vecdot(at_means.covariance_with_beta[places], offsets)
    variance = at_means.variance[places] + np.vecdot(offsets @ beta_covariance, offsets) + shared
    share = at_means.variance[places] / variance
    normal_ends = ndtri([[(1 - level) / 2], [(1 + level) / 2]])
    unlike_normal = (at_means.ends / np.sqrt(at_means.variance) - normal_ends)[:, places]
    ends = np.sqrt(variance) * (normal_ends + unlike_normal * np.minimum(share, 1) ** 1.5)
    is_independent = adds_a_normal & (np.abs(shared) <= SMALL_COVARIANCE * variance)
    far = np.flatnonzero((np.abs(share - 1) > SAME_SHAPE) & ~is_independent)
    ends[:, far] = _mixtures(own, X[far], places[far], draws, noise, level).ends
    return ends


def log_density(groups: GroupMeans, X: Array, y: Array, codes: Array, draws: Named) -> Array:
    """The log posterior predictive density of each response, if σ is a parameter. NaN where it needs every draw."""
    seen, places = np.unique(codes, return_inverse=True)
    own = groups.select(seen)
    draws = _thinned(draws)
    count = len(draws["tau"])
    beta_deviations = draws["beta"] - draws["beta"].mean(axis=0)

    def of_groups(block: Array) -> Array:
        """The spread of the mean m and the variance V at each group's own means, and their covariances with β."""
        effects, variances = given_draws(own.select(block), draws)
        means = own.X[block] @ draws["beta"].T + effects
        centre = means.mean(axis=1)
        means -= centre[:, None]
        logs = np.log(variances + draws["sigma"] ** 2)
        moments = [centre, np.vecdot(means, means) / count, np.vecdot(means, logs) / count]
        with_beta = [(part @ beta_deviations).T / count for part in (means, logs)]
        return np.vstack([moments, cumulants.of_draws(logs), *with_beta])

    by_group = by_blocks(of_groups, np.arange(len(seen)), width=4 * count)
    (centre, variance, covariance), log_variance, mean_with_beta, log_with_beta = np.split(
        by_group[:, places], [3, 7, 7 + X.shape[1]]
    )
    offsets = X - own.X[places]
    added = np.vecdot(offsets @ (beta_deviations.T @ beta_deviations / count) + 2 * mean_with_beta.T, offsets)
    spread = normal_density.Spread(variance + added, covariance + np.vecdot(log_with_beta.T, offsets), log_variance.T)
    return normal_density.log_density(y - centre - offsets @ draws["beta"].mean(axis=0), spread)


class _Mixtures(NamedTuple):
    ends: Array  # (2, row), as distances from the mean
    variance: Array  # (row)
    covariance_with_beta: Array  # (row, coefficient)


def _mixtures(
    groups: GroupMeans, X: Array, codes: Array, draws: Named, noise: Array | float, level: float
) -> _Mixtures:
    """The predictive distribution of each row, about its own mean."""
    found = _Mixtures(np.empty((2, len(X))), np.empty(len(X)), np.empty(X.shape))
    beta_deviations = draws["beta"] - draws["beta"].mean(axis=0)
    for block in _blocks(len(X), draws):
        effects, variances = given_draws(groups.select(codes[block]), draws)
        variances = variances + noise
        means = X[block] @ beta_deviations.T + effects - effects.mean(axis=1, keepdims=True)
        found.ends[:, block] = mixture_quantiles(means, np.sqrt(variances), level)
        found.variance[block] = (means**2 + variances).mean(axis=1)
        found.covariance_with_beta[block] = means @ beta_deviations / len(beta_deviations)
    return found


def _blocks(count: int, draws: Named) -> list[Array]:
    """The positions up to `count`, in blocks small enough to hold a number for every draw."""
    return np.array_split(np.arange(count), count * len(draws["tau"]) // NUMBERS_AT_ONCE + 1)
