"""A regression's mean response, averaged over the rows after setting a predictor to each of several values.

If a setting adds the vector s to every row x, and the mean is μ(η) at the linear predictor η,

    average     m(β) = Σ w μ((x + s)ᵀβ) / Σ w                                       (1)
    gradient    Σ w μ'((x + s)ᵀβ) (x + s) / Σ w, for the delta method               (2)

β has shape (K, p), for K linear predictors a row. Only the softmax has more than one, and it has a mean for each class.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from mle_reference.numerics.arrays import Array, Codes, Matrix, Vector
from mle_reference.numerics.blocks import row_blocks

type Link = Literal["identity", "log", "logit", "softmax"]


def _mean(link: Link, eta: Array) -> Array:
    """μ as (…, outcome, row), from η as (…, K, row)."""
    if link == "softmax":
        return special.softmax(np.insert(eta, 0, 0.0, axis=-2), axis=-2)
    if link == "logit":
        return 1 / (1 + np.exp(-eta))
    return np.exp(eta) if link == "log" else eta


def _derivative(link: Link, mean: Array) -> Array:
    """μ' as (…, outcome, K, row), from μ."""
    mean_by_predictor = mean[..., :, None, :]
    if link == "softmax":
        is_own = np.eye(mean.shape[-2])[:, 1:, None]
        return mean_by_predictor * (is_own - mean[..., None, 1:, :])
    if link == "logit":
        return mean_by_predictor * (1 - mean_by_predictor)
    return mean_by_predictor if link == "log" else np.ones_like(mean_by_predictor)


class Averages(NamedTuple):
    link: Link
    X: Matrix  # (row, p)
    shifts: Matrix  # (setting, p)
    shares: Vector  # w / Σ w

    def _collapsed(self) -> "Averages":
        """The same averages from fewer rows. Under the identity link, only the rows' mean is needed."""
        if self.link != "identity":
            return self
        return self._replace(X=(self.shares @ self.X)[None], shares=np.ones(1))

    def at(self, beta: Matrix) -> tuple[Matrix, Array]:
        """(1) as (setting, outcome), and (2) as (setting, outcome, K p)."""
        link, X, shifts, shares = self._collapsed()
        outcomes = len(beta) + (link == "softmax")
        means = np.zeros((len(shifts), outcomes))
        gradients = np.zeros((*means.shape, *beta.shape))
        slopes = np.zeros((*means.shape, len(beta)))
        offsets = (shifts @ beta.T)[:, :, None]
        for rows in row_blocks(len(X), slopes.size):
            mean = _mean(link, beta @ X[rows].T + offsets)
            weighted = _derivative(link, mean) * shares[rows]
            means += mean @ shares[rows]
            slopes += weighted.sum(axis=-1)
            gradients += (weighted.reshape(slopes.size, -1) @ X[rows]).reshape(gradients.shape)
        gradients += slopes[..., None] * shifts[:, None, None, :]
        return means, gradients.reshape(*means.shape, -1)

    def at_each(self, betas: Array, sample: Codes | None = None) -> Array:
        """(1) for many β, such as a posterior's draws, as (draw, setting, outcome).

        With a `sample` of the rows, m and its gradient at the mean β still come from them all. Only the rest of m's
        Taylor series comes from the sample, and with many rows that rest is small.
        """
        if sample is None or self.link == "identity":
            return self._collapsed()._exactly(betas)
        centre = betas.mean(axis=0)
        some = self._replace(X=self.X[sample], shares=np.full(len(sample), 1 / len(sample)))
        means, gradients = self.at(centre)
        sample_means, sample_gradients = some.at(centre)
        steps = (betas - centre).reshape(len(betas), -1)
        correction = means - sample_means + np.tensordot(steps, gradients - sample_gradients, axes=(1, 2))
        return some._exactly(betas) + correction

    def _exactly(self, betas: Array) -> Array:
        means = []
        for draws in row_blocks(len(betas), len(self.X) * len(self.shifts) * betas.shape[1], least=1):
            eta = np.tensordot(betas[draws], self.X, axes=(2, 1))
            offsets = (betas[draws] @ self.shifts.T).mT
            means.append(_mean(self.link, eta[:, None] + offsets[..., None]) @ self.shares)
        return np.concatenate(means)


def spread_sample(eta: Vector, shares: Vector, size: int) -> Codes:
    """The rows at evenly spaced quantiles of η. Together they stand for all the rows, each with an equal share."""
    order = np.argsort(eta)
    return order[shares[order].cumsum().searchsorted((np.arange(size) + 0.5) / size)]
