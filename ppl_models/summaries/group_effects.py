"""The posterior of a multilevel model's group effects, which its PyMC model integrates out.

Given a draw of (β, τ, σ), a group whose mean residual r̄ has precision P/σ² has a normal effect:

    u ~ Normal(B r̄, variance (1 − B) τ²),      B = P τ² / (σ² + P τ²)

So the posterior of u, or of a new response in that group, is a mixture with one normal for each draw.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ppl_models.arrays import Array, Named
from ppl_models.summaries.predictive_interval import mixture_quantiles

MOST_DRAWS = 1000  # behind a prediction's limits
NUMBERS_AT_ONCE = 2**16
SAME_SHAPE = 0.05  # a row whose variance is within this share of its group's own has the same shape of distribution


class GroupMeans(NamedTuple):
    """Each group's precision P = Σ 1/se², and its means weighted by 1/se². A group with no rows has zeros."""

    precision: Array
    X: Array
    y: Array

    def select(self, codes: Array) -> "GroupMeans":
        """The group of each code. −1, or a code that no row had, gives a new group."""
        is_seen = (codes >= 0) & (codes < len(self.y))
        positions = np.where(is_seen, codes, 0)
        return GroupMeans(self.precision[positions] * is_seen, self.X[positions], self.y[positions])


def group_means(X: Array, y: Array, group: Array, precision: Array) -> GroupMeans:
    """The means of the groups with codes 0, 1, …, given each row's weight over its squared standard error."""
    totals = np.bincount(group, precision)
    shares = precision / np.where(totals > 0, totals, 1)[group]
    averaging = sparse.csc_array((shares, group, np.arange(len(group) + 1)))
    return GroupMeans(totals, averaging @ X, averaging @ y)


def given_draws(groups: GroupMeans, draws: Named) -> tuple[Array, Array]:
    """The mean and the variance of each effect, as arrays (group, draw). With known standard errors, σ is 1."""
    noise = draws.get("sigma", 1.0) ** 2
    signal = np.outer(groups.precision, draws["tau"] ** 2)
    residual_means = groups.y[:, None] - groups.X @ draws["beta"].T
    return signal / (noise + signal) * residual_means, draws["tau"] ** 2 * noise / (noise + signal)


def draw_effects(groups: GroupMeans, draws: Named, rng: np.random.Generator) -> Array:
    """One effect for each draw of the parameters, as an array (group, draw)."""
    mean, variance = given_draws(groups, draws)
    return mean + np.sqrt(variance) * rng.standard_normal(mean.shape)


class Prediction(NamedTuple):
    """Each field has an entry for each row."""

    mean: Array
    low: Array
    high: Array
    effect: Array  # the posterior mean of its group's


def predict(groups: GroupMeans, X: Array, codes: Array, draws: Named, level: float) -> Prediction:
    """The posterior predictive distribution of a response at each row. With known standard errors, it has no noise.

    The limits are found at each group's own means. A row nearby stretches them by its own standard deviation, which
    is much quicker than finding them again.
    """
    seen, places = np.unique(codes, return_inverse=True)
    own = groups.select(seen)
    step = math.ceil(len(draws["tau"]) / MOST_DRAWS)
    thinned = {name: values[::step] for name, values in draws.items()}
    at_means = _mixtures(own, own.X, np.arange(len(seen)), thinned, level)
    offsets = X - own.X[places]
    beta_covariance = np.atleast_2d(np.cov(thinned["beta"].T, bias=True))
    added = np.vecdot(offsets @ beta_covariance + 2 * at_means.covariance_with_beta[places], offsets)
    change = added / at_means.variance[places]
    ends = at_means.ends[:, places] * np.sqrt(1 + change)
    far = np.flatnonzero(np.abs(change) > SAME_SHAPE)
    ends[:, far] = _mixtures(own, X[far], places[far], thinned, level).ends
    effects = [given_draws(own.select(block), draws)[0].mean(axis=1) for block in _blocks(len(seen), draws)]
    effect = np.concatenate(effects)[places]
    mean = X @ draws["beta"].mean(axis=0) + effect
    return Prediction(mean, mean + ends[0], mean + ends[1], effect)


class _Mixtures(NamedTuple):
    ends: Array  # (2, row), as distances from the mean
    variance: Array  # (row)
    covariance_with_beta: Array  # (row, coefficient)


def _mixtures(groups: GroupMeans, X: Array, codes: Array, draws: Named, level: float) -> _Mixtures:
    """The predictive distribution of each row, about its own mean."""
    found = _Mixtures(np.empty((2, len(X))), np.empty(len(X)), np.empty(X.shape))
    beta_deviations = draws["beta"] - draws["beta"].mean(axis=0)
    for block in _blocks(len(X), draws):
        effects, variances = given_draws(groups.select(codes[block]), draws)
        variances = variances + draws.get("sigma", 0.0) ** 2
        means = X[block] @ beta_deviations.T + effects - effects.mean(axis=1, keepdims=True)
        found.ends[:, block] = mixture_quantiles(means, np.sqrt(variances), level)
        found.variance[block] = (means**2 + variances).mean(axis=1)
        found.covariance_with_beta[block] = means @ beta_deviations / len(beta_deviations)
    return found


def _blocks(count: int, draws: Named) -> list[Array]:
    """The positions up to `count`, in blocks small enough to hold a number for every draw."""
    return np.array_split(np.arange(count), count * len(draws["tau"]) // NUMBERS_AT_ONCE + 1)
