"""Power-scaling: how far each posterior moves when the prior, or the likelihood, is raised to a power near 1."""

import numpy as np

from reports.core.arviz_arrays import array_stats
from reports.core.results import ParameterRow

THRESHOLD = 0.05  # ArviZ's, in cumulative Jensen–Shannon distance for each doubling of the power
POWERS = (0.99, 1.01)
MOST_MEASURED = 60


def is_prior_sensitive(row: ParameterRow) -> bool:
    return (row.prior_sensitivity or 0) > THRESHOLD


def is_likelihood_sensitive(row: ParameterRow) -> bool:
    return (row.likelihood_sensitivity or 0) > THRESHOLD


def sensitivity_columns(draws: np.ndarray, log_prior: np.ndarray, log_likelihood: np.ndarray) -> dict[str, np.ndarray]:
    """Both sensitivities of each parameter, from draws (draw, parameter).

    `log_prior` has the same shape: it holds, for each parameter, the term whose power is varied. With many parameters,
    only those that vary most with it are measured, and the others get NaN.
    """
    columns = {name: np.full(draws.shape[1], np.nan) for name in ("prior_sensitivity", "likelihood_sensitivity")}
    varies = np.flatnonzero(np.ptp(draws, axis=0) > 0)
    z = (draws[:, varies] - draws[:, varies].mean(axis=0)) / draws[:, varies].std(axis=0)
    centred = log_prior[:, varies] - log_prior[:, varies].mean(axis=0)
    chosen = np.argsort(-np.hypot(np.vecdot(centred.T, z.T), np.vecdot(centred.T, z.T**2) / 2))[:MOST_MEASURED]
    series = z[:, chosen].T[:, None]
    terms = (centred[:, chosen].T[:, None], np.broadcast_to(log_likelihood, series.shape))
    for column, term in zip(columns.values(), terms, strict=True):
        is_flat = np.ptp(term, axis=(1, 2)) < 1e-9  # a flat prior is the same at every power
        column[varies[chosen[is_flat]]] = 0.0
        if not is_flat.all():
            lower, upper = (_weights((power - 1) * term[~is_flat]) for power in POWERS)
            column[varies[chosen[~is_flat]]] = array_stats().power_scale_sense(series[~is_flat], lower, upper, *POWERS)
    return columns


def _weights(logs: np.ndarray) -> np.ndarray:
    """Weights that sum to one along the last axis, from their logarithms."""
    weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)
