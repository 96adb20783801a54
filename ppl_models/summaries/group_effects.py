"""The posterior of a multilevel model's group effects, which its PyMC model integrates out.

Given a draw of (β, τ, σ), a group whose mean residual r̄ has precision P/σ² has a normal effect:

    u ~ Normal(B r̄, variance (1 − B) τ²),      B = P τ² / (σ² + P τ²)

So the posterior of u, or of a new response in that group, is a mixture with one normal for each draw.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ppl_models.arrays import Array, Named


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
    to_means = sparse.csc_array((shares, group, np.arange(len(group) + 1)))
    return GroupMeans(totals, to_means @ X, to_means @ y)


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
