"""The posterior predictive probability of each class, P(k | x, data)."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
from scipy.special import expit

ROWS_AT_ONCE = 32  # each against every draw


def logistic(X: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """The probability of the event for each row: the mean of σ(xᵀβ) over the draws `beta` (draw, coefficient)."""
    columns = beta.T.copy()
    blocks = np.array_split(X, len(X) // ROWS_AT_ONCE + 1)
    return np.concatenate([expit(block @ columns).mean(axis=1) for block in blocks])


def softmax(X: np.ndarray, beta: np.ndarray) -> np.ndarray:
    """The probabilities (row, class): the softmax's mean over draws (draw, class but the first, coefficient)."""
    by_class = np.insert(beta, 0, 0.0, axis=1).transpose(1, 2, 0).copy()

    def mean_over_draws(block: np.ndarray) -> np.ndarray:
        eta = block @ by_class  # (class, row, draw)
        p = np.exp(eta - eta.max(axis=0))
        return (p / p.sum(axis=0)).mean(axis=2).T

    return np.vstack([mean_over_draws(block) for block in np.array_split(X, len(X) // ROWS_AT_ONCE + 1)])


def generative(log_joints: Iterable[np.ndarray]) -> np.ndarray:
    """The probabilities (class, row), from log p(x, k | θ) as arrays (draw, class, row) for a few draws at a time.

    They are in proportion to the posterior mean of p(x, k | θ). That is not the mean of P(k | x, θ), because x is
    evidence about θ too. A row that is impossible in every class gets NaN.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        log_sums = reduce(np.logaddexp, map(_log_sum_exp, log_joints))
        return np.exp(log_sums - _log_sum_exp(log_sums))


def log_predictive(log_likelihoods: np.ndarray) -> np.ndarray:
    """Each row's log posterior predictive probability, the log of the mean likelihood, from an array (draw, row)."""
    with np.errstate(divide="ignore"):
        return _log_sum_exp(log_likelihoods) - np.log(len(log_likelihoods))


def _log_sum_exp(logs: np.ndarray) -> np.ndarray:
    """log Σ exp along the first axis. SciPy's handles signs and weights too, and is much slower."""
    largest = np.nan_to_num(logs.max(axis=0), neginf=0)
    shifted = logs - largest
    return largest + np.log(np.exp(shifted, out=shifted).sum(axis=0))
