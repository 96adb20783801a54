"""Power-scaling: how far each posterior moves when the prior, or the likelihood, is raised to a power near 1."""

import numpy as np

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

    With many parameters, only those most correlated with the log prior are measured, and the others get NaN.
    """
    from arviz_stats.base import array_stats

    columns = {name: np.full(draws.shape[1], np.nan) for name in ("prior_sensitivity", "likelihood_sensitivity")}
    varies = np.flatnonzero(np.ptp(draws, axis=0) > 0)
    z = (draws[:, varies] - draws[:, varies].mean(axis=0)) / draws[:, varies].std(axis=0)
    centred = log_prior - log_prior.mean()
    chosen = np.argsort(-np.hypot(centred @ z, centred @ z**2 / 2))[:MOST_MEASURED]
    series = z[:, chosen].T[:, None]
    for column, term in zip(columns.values(), (log_prior, log_likelihood), strict=True):
        if np.ptp(term) < 1e-9:  # a flat prior is the same at every power
            column[varies[chosen]] = 0.0
            continue
        logs = ((power - 1) * (term - term.mean()) for power in POWERS)
        lower, upper = (np.broadcast_to(np.exp(log) / np.exp(log).sum(), series.shape) for log in logs)
        column[varies[chosen]] = array_stats.power_scale_sense(series, lower, upper, *POWERS)
    return columns
