"""Importance weights: Pareto smoothing (Vehtari and others, 2024), and how far weights move a distribution.

Tests hold these equal to ArviZ's. ArviZ takes one series at a time, and importing it takes longer than a small fit.
"""

import math

import numpy as np
from scipy.special import exprel, rel_entr, softmax

from ppl_models.arrays import Array

SHORTEST_TAIL = 5
PRIOR_SHAPE = 0.5  # the estimate of k is shrunk towards this,
PRIOR_SIZE = 10  # as if by this many more draws


def pareto_smoothed(log_ratios: Array, efficiency: float = 1.0) -> tuple[Array, Array]:
    """The logarithms of smoothed weights (series, draw), up to a constant, and each series' Pareto k.

    Each series of `log_ratios` must be in increasing order. Its largest ratios are replaced by the quantiles of a
    generalised Pareto distribution that is fitted to them. Where none can be fitted, they stay, and k is NaN.
    `efficiency` is the draws' effective sample size over their number.
    """
    count = log_ratios.shape[1]
    length = int(3 * math.sqrt(count / efficiency)) if count * efficiency > 225 else count // 5
    log_weights = log_ratios - log_ratios[:, -1:]
    if length < SHORTEST_TAIL:
        return log_weights, np.full(len(log_ratios), np.nan)
    tail = log_weights[:, -length:]
    cutoff = np.exp(log_weights[:, [-length - 1]])
    with np.errstate(all="ignore"):
        k, sigma = _fit_pareto(np.exp(tail) - cutoff)
        exponential = -np.log1p(-(np.arange(length) + 0.5) / length)  # the quantiles when k = 0 and σ = 1
        quantiles = cutoff + sigma * exponential * exprel(k * exponential)
        log_weights[:, -length:] = np.where(np.isfinite(k), np.log(quantiles).clip(max=0), tail)
    return log_weights, k[:, 0]


def _fit_pareto(excesses: Array) -> tuple[Array, Array]:
    """The shape k and scale σ as columns, for increasing excesses (series, draw), by Zhang and Stephens (2009).

    The density is (1 + kx/σ)^(−1/k − 1) / σ. Given θ = k/σ, the MLE of k is the mean of log(1 + θx), and the
    log-likelihood there is n (log(θ/k) − k − 1). θ is estimated by its mean over a grid, under that likelihood.
    """
    n = excesses.shape[1]
    size = 30 + math.isqrt(n)
    quartile = excesses[:, [(n + 2) // 4 - 1]]
    grid = (np.sqrt(size / (np.arange(size) + 0.5)) - 1) / (3 * quartile) - 1 / excesses[:, -1:]
    shapes = np.log1p(grid[:, :, None] * excesses[:, None, :]).mean(axis=2)
    weights = softmax(n * (np.log(grid / shapes) - shapes - 1), axis=1)
    theta = (weights * grid).sum(axis=1, keepdims=True)
    k = np.log1p(theta * excesses).mean(axis=1, keepdims=True)
    shrunk = (n * k + PRIOR_SIZE * PRIOR_SHAPE) / (n + PRIOR_SIZE)
    return np.where(quartile > excesses[:, :1], shrunk, np.nan), k / theta


def jensen_shannon_distance(draws: Array, weights: Array) -> Array:
    """The cumulative Jensen–Shannon distance between the draws, and the draws under each row of weights (row, draw).

    For distribution functions P and Q with mean M, its square is ∫ P log₂(P/M) + Q log₂(Q/M) over ∫ P + Q. That
    stresses the lower tail, so it is also found for 1 − P and 1 − Q, and the larger is taken
    (Kallioinen and others, 2024).
    """
    order = np.argsort(draws)
    P = np.arange(1, len(draws)) / len(draws)
    distances = []
    for positions in (order, order[::-1]):
        widths = np.abs(np.diff(draws[positions]))
        Q = np.cumsum(weights[:, positions[:-1]], axis=1) / weights.sum(axis=1, keepdims=True)
        M = (P + Q) / 2
        bits = (rel_entr(P, M) + rel_entr(Q, M)) @ widths / math.log(2)
        distances.append(np.sqrt(bits.clip(min=0) / ((P + Q) @ widths)))
    return np.max(distances, axis=0)
