"""Latent classes as a `Family`. The features are the indicators of each column's level, and the state is log p.

Given the labels, each table is Dirichlet(α + counts), so q is exact. A column with no indicator set is summed out.
"""

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.mixtures import dirichlet


class Classes:
    def __init__(self, alpha: Array, table: Array) -> None:
        self.alpha = alpha  # (component, level)
        self.table = table

    def features(self, rows: Array) -> Array:
        return np.vstack([np.ones(len(rows)), rows.T])

    def coefficients(self, state: Named) -> Array:
        return _after(0.0, state["log_p"])

    def log_prior(self, state: Named) -> Array:
        return ((self.alpha - 1) * state["log_p"]).sum(axis=(1, 2))

    def log_base(self, state: Named) -> Array:
        return np.zeros(len(state["log_p"]))

    def reported(self, state: Named) -> Named:
        return {"p": np.exp(state["log_p"])}

    def state_of(self, reported: Named) -> Named:
        return {"log_p": np.log(reported["p"])}

    def bounded(self) -> "Classes":
        return Classes(np.maximum(self.alpha, 1.0), self.table)

    def interior(self, sums: Array, state: Named) -> Named:
        return self.maximise(sums + 0.5, state)

    def start(self, sums: Array, trust_prior: Array) -> Named:
        return self.maximise(sums, {})

    def maximise(self, sums: Array, state: Named) -> Named:
        return {"log_p": dirichlet.log_mode(sums[..., 1:], self.alpha, self.table)}

    def update(self, sums: Array, state: Named, rng: np.random.Generator) -> Named:
        return self.draw(self.approximate(sums, state), rng)

    def approximate(self, sums: Array, state: Named) -> Named:
        return {"p_alpha": self.alpha + sums[..., 1:]}

    def draw(self, q: Named, rng: np.random.Generator) -> Named:
        return {"log_p": dirichlet.log_draw(q["p_alpha"], self.table, rng)}

    def natural_parameters(self, q: Named) -> Array:
        return _after(dirichlet.log_constant(q["p_alpha"], self.table), q["p_alpha"] - 1)

    def log_density_terms(self, state: Named) -> Array:
        return _after(1.0, state["log_p"])


def _after(first: Array | float, rest: Array) -> Array:
    """`rest`, with `first` put before it on the last axis."""
    joined = np.empty((*rest.shape[:-1], 1 + rest.shape[-1]))
    joined[..., 0] = first
    joined[..., 1:] = rest
    return joined
