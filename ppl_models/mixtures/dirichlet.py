"""Dirichlet tables that lie end to end along the last axis, in logarithms. `table` says which each position is in."""

import numpy as np
from scipy.special import gammaln

from ppl_models.arrays import Array
from ppl_models.parts.probabilities import table_starts, table_sums

LEAST_COUNT = 1e-9  # keeps a mode just off the boundary, where its logarithm is finite


def log_draw(alpha: Array, table: Array, rng: np.random.Generator) -> Array:
    """log p, for p ~ Dirichlet(alpha): independent Gamma(α) variables, divided by their sum."""
    if alpha.min() >= 0.5:
        gammas = rng.standard_gamma(alpha)
        return np.log(gammas / table_sums(gammas, table))
    # A Gamma(α) with a small α underflows. It is a Gamma(α + 1) times U^(1/α), which has a finite logarithm.
    logs = np.log(rng.standard_gamma(alpha + 1)) - rng.standard_exponential(alpha.shape) / alpha
    return logs - np.logaddexp.reduceat(logs, table_starts(table), axis=-1)[..., table]


def log_mode(counts: Array, alpha: Array, table: Array) -> Array:
    """log p at the mode of Dirichlet(counts + alpha), for alpha of at least 1."""
    excess = counts + np.maximum(alpha - 1, LEAST_COUNT)
    return np.log(excess / table_sums(excess, table))


def log_constant(alpha: Array, table: Array) -> Array:
    """The logarithm of the densities' normalising constants, summed over the tables."""
    return gammaln(np.add.reduceat(alpha, table_starts(table), axis=-1)).sum(axis=-1) - gammaln(alpha).sum(axis=-1)
