"""Arithmetic on the logarithms of probabilities, which do not underflow."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaln

from mle_reference.numerics.arrays import Array, Mask


def log(p: ArrayLike) -> Array:
    """The logarithm of probabilities: −∞ at 0, without a warning."""
    with np.errstate(divide="ignore"):
        return np.log(p)


def log_binomial_coefficient(m: Array, y: Array) -> Array:
    """log C(m, y), by way of the beta function, which stays accurate for large m."""
    return -np.log1p(m) - betaln(y + 1, m - y + 1)


def normalise_logs(log_joint: Array, axis: int = 0) -> tuple[Array, Array]:
    """P(h | e) and log P(e), from log P(h, e) with the hypotheses h along `axis`. This is Bayes' rule.

    Evidence that is impossible under every hypothesis gives NaN and −∞.
    """
    largest = log_joint.max(axis=axis, keepdims=True, initial=np.finfo(float).min)
    p = log_joint - largest
    np.exp(p, out=p)
    total = p.sum(axis=axis, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        p *= 1 / total
        return p, (largest + np.log(total)).squeeze(axis)


def categorical_scores(indicators: Array | Mask, p: Array) -> Array:
    """The derivative of log(pₓ/Σp) in each pⱼ, which is 1[x = j]/pⱼ − 1. A probability of 0 is held fixed, and has 0.

    `indicators` has a row for each observation, with 1 in its cell, or else the cells' probabilities given that row.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(p > 0, indicators / p - 1, 0)
