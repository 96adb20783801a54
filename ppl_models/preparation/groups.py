"""Summaries of groups of rows, to scale priors by the variation within a group and not that between groups."""

from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.errors import NoPosterior
from ppl_models.preparation.compression import mean_and_root, mean_and_sd
from ppl_models.preparation.requirements import require_scale


class Groups(NamedTuple):
    rows: Array  # (K)
    mean: Array  # (K, d)
    cov: Array  # (K, d, d)

    @property
    def regular(self) -> Array:
        """Which groups have a covariance of full rank."""
        return np.array([full_rank(cov) for cov in self.cov])

    def within(self, X: Array, weights: Array) -> Array:
        """For each group its own covariance or, if it has too few rows to show one, the pooled covariance."""
        pooled = np.average(self.cov, axis=0, weights=self.rows)
        if not full_rank(pooled):
            variance = np.diag(pooled)
            pooled = np.diag(np.where(variance > 0, variance, mean_and_sd(X, weights)[1] ** 2))
        own = self.regular & (self.rows >= 2 * X.shape[1] + 2)
        return np.where(own[:, None, None], self.cov, pooled)


def summarise(X: Array, labels: Array, weights: Array, count: int) -> Groups:
    """The size, mean and covariance of each of `count` groups. A group with no rows is put at the mean of all."""
    rows = np.bincount(labels, weights, count)
    mean = np.tile(np.average(X, axis=0, weights=weights), (count, 1))
    cov = np.zeros((count, X.shape[1], X.shape[1]))
    for k in np.flatnonzero(rows):
        mean[k], R = mean_and_root(X[labels == k], weights[labels == k])
        cov[k] = R.T @ R
    return Groups(rows, mean, cov)


def full_rank(cov: Array) -> bool:
    """Whether a covariance has full rank. This is judged on the correlations, so that units do not matter."""
    sd = np.sqrt(np.diag(cov))
    return bool((sd > 0).all() and np.linalg.eigvalsh(cov / sd / sd[:, None])[0] > 1e-13 * len(sd))


def as_one_group(X: Array, weights: Array) -> Groups:
    """The size, mean and covariance of all the rows."""
    return summarise(X, np.zeros(len(X), dtype=int), weights, 1)


def mean_scales(X: Array, weights: Array, count: int, width: float = 2.5) -> Named:
    """The mean and sd of each group mean's prior: `width` standard deviations, or as far as the farthest row."""
    mean, sd = mean_and_sd(X, weights)
    require_scale(sd)
    farthest = np.maximum(X.max(axis=0) - mean, mean - X.min(axis=0))
    return {"mu_mean": np.tile(mean, (count, 1)), "mu_sd": np.tile(np.maximum(width * sd, farthest), (count, 1))}


def start_from(groups: Groups, scales: Named) -> Named:
    """Each group's weight, mean and covariance, blended with the prior so that a tiny group is inside the support."""
    counts = groups.rows + scales["alpha"]
    return {"weight": counts / counts.sum(), "mu": groups.mean, "cov": blended_covariances(groups, scales["cov_scale"])}


def blended_covariances(groups: Groups, scale: Array) -> Array:
    """Each group's covariance, with the prior's scale matrix as one more row.

    Raises NoPosterior if that is still singular, as when the scale comes from other rows and is lost in rounding.
    """
    n = groups.rows[:, None, None]
    blended = (n * groups.cov + scale) / (n + 1)
    sd = np.sqrt(np.diagonal(blended, axis1=1, axis2=2))
    if np.linalg.eigvalsh(blended / sd[:, :, None] / sd[:, None, :]).min() < 8 * np.finfo(float).eps:
        raise NoPosterior("A covariance is singular to within rounding, even with its prior.")
    return blended


def weak_inverse_wishart(groups: Groups, X: Array, weights: Array) -> tuple[Array, Array]:
    """ν and Ψ of each group's default covariance prior.

    An inverse Wishart narrows a correlation's posterior as ν − d + 2 more rows would. So ν is small: d − ½, just
    above the d − 1 that a proper prior needs.

    Ψ is diagonal, with twice each column's variance given the others. That draws weak correlations slightly towards
    0, and leaves strong ones alone. A group too small to show a covariance gets ν = d + 2 and the pooled covariance,
    so that its posterior still has a mean.
    """
    d = X.shape[1]
    within = groups.within(X, weights)
    variance = np.diagonal(within, axis1=1, axis2=2)
    correlation = within / np.sqrt(variance[:, :, None]) / np.sqrt(variance[:, None, :])
    unexplained_share = 1 / np.diagonal(np.linalg.inv(correlation), axis1=1, axis2=2)  # pooled, in a small group
    residual_variance = np.diagonal(groups.cov, axis1=1, axis2=2) * unexplained_share
    shows_its_own = groups.regular & (groups.rows.round(6) >= 5)
    scale = np.where(shows_its_own[:, None, None], 2 * residual_variance[:, :, None] * np.eye(d), within)
    return np.where(shows_its_own, d - 0.5, d + 2.0), scale
