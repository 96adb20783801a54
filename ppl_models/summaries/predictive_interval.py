"""The posterior predictive distribution of a linear regression, which is a mixture with one normal for each draw."""

import math

import numpy as np
from scipy.special import ndtr, ndtri

from ppl_models.summaries.row_blocks import by_blocks

MOST_DRAWS = 1000
LOW_LEVERAGE = 0.05
LAST_STEP = 0.03  # in standard deviations; the error after a Newton step is below its square


def predictive_interval(X: np.ndarray, beta: np.ndarray, sigma: np.ndarray, level: float) -> np.ndarray:
    """The mean of a new response at each row of X and both ends of its interval, as (3, row).

    `beta` is (draw, coefficient) and `sigma` is (draw,). If the mean is normal given σ, with variance hσ², the ends are
    the noise's own times √(1 + h). That serves where the leverage h is too small for the mean's shape to matter, and
    starts Newton's method elsewhere.
    """
    target = ndtri([[(1 - level) / 2], [(1 + level) / 2]])
    deviations = beta - beta.mean(axis=0)
    noise_sd = np.sqrt(np.mean(sigma**2))
    leverage = np.square(X @ np.linalg.qr(deviations / noise_sd, mode="r").T).sum(axis=1) / len(sigma)
    noise_ends = _mixture_quantiles(np.zeros((1, len(sigma))), sigma, target, target * noise_sd)
    ends = noise_ends * np.sqrt(1 + leverage)

    step = math.ceil(len(sigma) / MOST_DRAWS)
    thinned = deviations[::step] - deviations[::step].mean(axis=0)

    def refined(block: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return _mixture_quantiles(block @ thinned.T, sigma[::step], target, starts.T)

    is_high = leverage > LOW_LEVERAGE
    ends[:, is_high] = by_blocks(refined, X[is_high], ends.T[is_high], width=4 * len(thinned))
    mean = X @ beta.mean(axis=0)
    return np.vstack([mean, mean + ends])


def mixture_quantiles(means: np.ndarray, sds: np.ndarray, level: float) -> np.ndarray:
    """Both ends (2, row) of the interval of each row's mixture of normals, whose means and sds are (row, draw)."""
    target = ndtri([[(1 - level) / 2], [(1 + level) / 2]])
    start = means.mean(axis=1) + target * np.sqrt(means.var(axis=1) + np.mean(sds**2, axis=1))
    return _mixture_quantiles(means, sds, target, start)


def _mixture_quantiles(means: np.ndarray, sigma: np.ndarray, target: np.ndarray, start: np.ndarray) -> np.ndarray:
    """The points (2, row) at which each row's distribution function has the probits `target`. `means` is (row, draw).

    They are found by Newton's method on the probit, which is nearly a straight line.
    """
    sigma = np.broadcast_to(sigma, means.shape)
    sd = np.sqrt(means.var(axis=1) + np.mean(sigma**2, axis=1))
    ends = start.copy()
    unfinished = np.arange(len(means))
    for _ in range(50):
        z = (ends[:, unfinished, None] - means[unfinished]) / sigma[unfinished]
        probit = ndtri(ndtr(z).mean(axis=-1).clip(1e-15, 1 - 1e-15))
        slope = (np.exp(-0.5 * z * z) / sigma[unfinished]).mean(axis=-1) * np.exp(probit**2 / 2)
        step = ((target - probit) / (slope * sd[unfinished]).clip(min=0.1)).clip(-1, 1)
        ends[:, unfinished] += step * sd[unfinished]
        unfinished = unfinished[(np.abs(step) > LAST_STEP).any(axis=0)]
        if not len(unfinished):
            break
    return ends
