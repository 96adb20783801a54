"""Power-scaling: how far each posterior moves when the prior, or the likelihood, is raised to a power near 1."""

import numpy as np
from scipy.special import softmax

from ppl_models.summaries.importance import jensen_shannon_distance
from reports.core.results import ParameterRow

THRESHOLD = 0.05  # ArviZ's, in cumulative Jensen–Shannon distance for each doubling of the power
POWERS = np.array([0.99, 1.01])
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
    for j in chosen:
        columns["prior_sensitivity"][varies[j]] = _sensitivity(z[:, j], centred[:, j])
        columns["likelihood_sensitivity"][varies[j]] = _sensitivity(z[:, j], log_likelihood)
    return columns


def _sensitivity(draws: np.ndarray, log_term: np.ndarray) -> float:
    """How far one parameter's draws move for each doubling of the power of a term, averaged over both directions."""
    if np.ptp(log_term) < 1e-9:  # a flat prior is the same at every power
        return 0.0
    weights = softmax(np.outer(POWERS - 1, log_term), axis=1)
    return float(np.mean(jensen_shannon_distance(draws, weights) / np.abs(np.log2(POWERS))))
