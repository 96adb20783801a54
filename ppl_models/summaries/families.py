"""Each regression's distribution of one response, given its linear predictors η = β x.

A family returns each row's log-likelihood with its first two derivatives in η. That is all that Newton's method needs,
and all that the Bayesian bootstrap and a long table's Taylor expansion need to know of the model.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_softmax

from ppl_models.arrays import Array


class Terms(NamedTuple):
    """Each row's log-likelihood, up to a constant, and its derivatives in the K linear predictors η (draw, K, row)."""

    log_likelihood: Array  # (draw, row), or (draw, 1, row)
    score: Array  # (draw, K, row)
    information: Array  # (draw, K, K, row), or for K = 1 the shape of η


type Family = Callable[..., Terms]  # of η and the responses: y, and any exposure or trials


def normal(eta: Array, y: Array) -> Terms:
    residual = y - eta
    return Terms(-(residual**2) / 2, residual, np.ones_like(eta))


def bernoulli(eta: Array, y: Array) -> Terms:
    p = expit(eta)
    return Terms(y * eta - np.logaddexp(0, eta), y - p, p * (1 - p))


def binomial(eta: Array, y: Array, trials: Array) -> Terms:
    return Terms(*(trials * term for term in bernoulli(eta, y / trials)))


def poisson(eta: Array, y: Array, exposure: Array) -> Terms:
    log_mean = eta + np.log(exposure)
    mean = np.exp(log_mean)
    return Terms(y * log_mean - mean, y - mean, mean)


def categorical(eta: Array, y: Array) -> Terms:
    """η is of each class but the first."""
    others = eta.shape[1]
    log_p = log_softmax(np.insert(eta, 0, 0.0, axis=1), axis=1)
    p = np.exp(log_p[:, 1:])
    is_class = np.arange(1, others + 1)[:, None] == y
    information = p[:, :, None] * (np.eye(others)[:, :, None] - p[:, None])
    return Terms(log_p[:, y, np.arange(len(y))], is_class - p, information)
