"""The posterior of each class's probability P(k | x, θ), and the predictive probability P(k | x, data).

Where every draw is tried at every row, the exponentials are in single precision. Their error is far below that of
having only so many draws.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ppl_models.arrays import Array
from ppl_models.summaries.cumulants import limits_of_draws
from ppl_models.summaries.linear_predictor import LinearPredictor
from ppl_models.summaries.row_blocks import by_blocks

SMOOTH_LOG_ODDS = 2.0  # the posterior sd up to which quadrature follows the sigmoid


class LogJoints(NamedTuple):
    """A generative model's log p(x, k | θ) under each draw."""

    at: Callable[[Array], Array]  # from rows to an array (class, row, draw)
    width: int  # classes × draws


def logistic(eta: LinearPredictor) -> Array:
    """The probabilities (2, row) of no event and of the event: the posterior means of σ(−η) and σ(η)."""

    def mean_probabilities(log_odds: Array, weights: Array) -> Array:
        """The smaller of the two is averaged, so that it keeps its digits however small it is."""
        sign = np.where(log_odds @ weights > 0, 1.0, -1.0)
        with np.errstate(over="ignore"):
            odds = np.exp(log_odds * sign[:, None], dtype=np.float32)
        smaller = np.reciprocal(1 + odds) @ weights
        return np.where(sign > 0, [smaller, 1 - smaller], [1 - smaller, smaller])

    return eta.summary(mean_probabilities, is_smooth=eta.sd <= SMOOTH_LOG_ODDS)


def softmax(X: Array, beta: Array, level: float) -> Array:
    """Each probability's mean and credible limits, as (3, class, row), from draws (draw, class but the first, term)."""
    by_class = np.insert(beta, 0, 0.0, axis=1).transpose(1, 2, 0).copy()

    def of_block(block: Array) -> Array:
        p = _normalised(block @ by_class)
        mean = p.mean(axis=2).astype(float)
        return np.array([mean / mean.sum(axis=0), *limits_of_draws(p, level)])

    return by_blocks(of_block, X, width=len(by_class) * len(beta))


def generative(X: Array, log_joints: LogJoints) -> Array:
    """log p(x, k | data) as (class, row): the log of the posterior mean of p(x, k | θ).

    Bayes' rule then gives P(k | x, data). That is not the mean of P(k | x, θ), because x is evidence about θ too.
    """
    return by_blocks(lambda block: log_mean_exp(log_joints.at(block)), X, width=log_joints.width)


def generative_with_limits(X: Array, log_joints: LogJoints, level: float) -> Array:
    """The same, and then both credible limits of P(k | x, θ), as (3, class, row)."""

    def of_block(block: Array) -> Array:
        logs = log_joints.at(block)
        return np.array([log_mean_exp(logs), *limits_of_draws(_normalised(logs), level)])

    return by_blocks(of_block, X, width=log_joints.width)


def _normalised(logs: Array) -> Array:
    """Probabilities that are in proportion to exp(logs) along the first axis."""
    p = np.subtract(logs, logs.max(axis=0), out=np.empty(logs.shape, np.float32))
    np.exp(p, out=p)
    p /= p.sum(axis=0)
    return p


def log_mean_exp(logs: Array) -> Array:
    """The log of the mean of exp(logs) along the last axis. SciPy's logsumexp is many times slower."""
    largest = np.nan_to_num(logs.max(axis=-1), neginf=0)
    with np.errstate(divide="ignore", over="ignore"):
        shifted = np.subtract(logs, largest[..., None], out=np.empty(logs.shape, np.float32))
        return largest + np.log(np.exp(shifted, out=shifted).mean(axis=-1).astype(float))


def log_predictive(log_likelihoods: Array) -> Array:
    """Each row's log posterior predictive probability, the log of the mean likelihood, from an array (draw, row)."""
    largest = np.nan_to_num(log_likelihoods.max(axis=0), neginf=0)
    with np.errstate(divide="ignore"):
        return largest + np.log(np.exp(log_likelihoods - largest).mean(axis=0))


def normal_log_joints(weight: Array, mu: Array, whitening: Array) -> LogJoints:
    """Those of multivariate normal classes, from draws (draw, class, …). A `whitening` is Σ^(−½), triangular.

    A normal's log density is linear in the products of the entries of (1, x), so all the draws are one matrix product.
    Within each class, x is measured from the mean of the draws' means, so that nothing cancels.
    """
    draws, classes, d = mu.shape
    centres = mu.mean(axis=0)
    affine = np.concatenate([whitening @ (centres - mu)[..., None], whitening], axis=-1)  # z = affine @ (1, x − centre)
    i, j = np.triu_indices(d + 1)
    coefficients = (affine.mT @ affine)[..., i, j] * np.where(i == j, -0.5, -1.0)
    with np.errstate(divide="ignore"):
        coefficients[..., 0] += np.log(weight) + np.log(np.linalg.diagonal(whitening) / np.sqrt(2 * np.pi)).sum(axis=-1)
    by_class = coefficients.transpose(1, 2, 0).copy()

    def at(X: Array) -> Array:
        x = np.insert(X - centres[:, None], 0, 1.0, axis=-1)
        return (x[..., i] * x[..., j]) @ by_class

    return LogJoints(at, classes * draws)
