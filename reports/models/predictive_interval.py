"""The posterior predictive interval of a linear regression: quantiles of a mixture with one normal for each draw."""

import numpy as np
from scipy.special import ndtr, ndtri

from reports.core.parameters import Values, thinned
from reports.models.regression import in_blocks

MOST_DRAWS = 1000
LOW_LEVERAGE = 0.05
LAST_STEP = 0.03  # in standard deviations; the error after a Newton step is below its square


def predictive_reach(X: np.ndarray, draws: Values, level: float) -> np.ndarray:
    """From each row's posterior mean to both ends of its interval, as (2, row).

    If the mean is normal given σ, with variance hσ², the ends are the noise's own times √(1 + h). That serves where the
    leverage h is too small for the mean's shape to matter, and starts Newton's method elsewhere.
    """
    target, sigma = ndtri([[(1 - level) / 2], [(1 + level) / 2]]), draws["sigma"]
    deviations, noise = draws["beta"] - draws["beta"].mean(axis=0), np.sqrt(np.mean(sigma**2))
    leverage = np.square(X @ np.linalg.qr(deviations / noise, mode="r").T).sum(axis=1) / len(sigma)
    ends = _quantiles(np.zeros((1, len(sigma))), sigma, target, target * noise) * np.sqrt(1 + leverage)
    some = thinned({"beta": deviations, "sigma": sigma}, MOST_DRAWS)
    spread = (some["beta"] - some["beta"].mean(axis=0)).T
    for rows in in_blocks(np.flatnonzero(leverage > LOW_LEVERAGE)):
        ends[:, rows] = _quantiles(X[rows] @ spread, some["sigma"], target, ends[:, rows])
    return ends


def _quantiles(means: np.ndarray, sigma: np.ndarray, target: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Newton's method on the probit of each row's distribution function, which is nearly a straight line."""
    sd, ends, rows = np.sqrt(means.var(axis=1) + np.mean(sigma**2)), start.copy(), np.arange(len(means))
    for _ in range(50):
        z = (ends[:, rows, None] - means[rows]) / sigma
        probit = ndtri(ndtr(z).mean(axis=-1).clip(1e-15, 1 - 1e-15))
        slope = np.exp(-0.5 * z * z) @ (1 / sigma) / len(sigma) * np.exp(probit**2 / 2)
        step = ((target - probit) / (slope * sd[rows]).clip(min=0.1)).clip(-1, 1)
        ends[:, rows] += step * sd[rows]
        if not len(rows := rows[(np.abs(step) > LAST_STEP).any(axis=0)]):
            break
    return ends
