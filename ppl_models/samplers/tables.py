"""Tables of probabilities. With counts n and the prior Dirichlet(α), the posterior is Dirichlet(n + α)."""

from dataclasses import dataclass, replace

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.engine.sampling import Factor, FactorDraws, Map
from ppl_models.parts.probabilities import table_starts, table_sums


@dataclass(frozen=True)
class Tables:
    """Tables that lie end to end along the last axis of the parameter `name`."""

    name: str
    counts: Array
    alpha: Array
    table: Array  # the table that each position belongs to
    log_constant: float = 0.0  # of the likelihood, such as a binomial's coefficient

    def draw(self, count: int, rng: np.random.Generator) -> FactorDraws:
        """Independent gamma variables, each divided by its table's sum."""
        log_gamma = _log_gamma_draws(self.counts + self.alpha, count, rng)
        log_gamma -= np.maximum.reduceat(log_gamma, table_starts(self.table), axis=-1)[..., self.table]
        gamma = np.exp(log_gamma)
        totals = table_sums(gamma, self.table)
        log_p = (log_gamma - np.log(totals)).reshape(count, -1)
        log_likelihood = log_p @ self.counts.ravel() + self.log_constant
        return FactorDraws({self.name: gamma / totals}, log_likelihood, log_p @ (self.alpha.ravel() - 1))

    def mode(self) -> Map | None:
        """p ∝ n + α − 1. If one of those is negative, the density grows without bound as its p falls to 0."""
        excess = self.counts + (self.alpha - 1)
        if (excess < -1e-9).any():
            return None
        is_flat = table_sums(excess, self.table) <= 0  # every p is a mode, so take the middle
        excess = np.where(is_flat, 1.0, excess.clip(min=0))
        return Map({self.name: excess / table_sums(excess, self.table)}, 0.0)


def one_table(name: str, codes: Array, weights: Array, alpha: Array) -> Tables:
    """The posterior of the probabilities of the codes 0, 1, …, from weighted rows."""
    return Tables(name, np.bincount(codes, weights, len(alpha)), alpha, np.zeros(len(alpha), dtype=int))


def with_scaled_pseudo_counts(factors: list[Factor], multiple: float, count: int, seed: int) -> Named:
    """Arrays (draw, …) of the tables among the factors, from the posterior with `multiple` times the pseudo-counts."""
    rng = np.random.default_rng(seed)
    tables = [replace(factor, alpha=multiple * factor.alpha) for factor in factors if isinstance(factor, Tables)]
    return {one.name: one.draw(count, rng).draws[one.name] for one in tables}


def _log_gamma_draws(shape: Array, count: int, rng: np.random.Generator) -> Array:
    """Logs of Gamma(shape) draws. Those of a small shape would underflow, so they are Gamma(shape + 1) U^(1/shape)."""
    small = shape < 1
    logs = np.log(rng.standard_gamma(np.where(small, shape + 1, shape), size=(count, *shape.shape)))
    logs[:, small] -= rng.standard_exponential((count, np.count_nonzero(small))) / shape[small]
    return logs
