"""A mixture's posterior: Dirichlet weights, a `Family` of components, and the rows.

A state here is the family's, with "log_weight" added. Given the labels, the weights are Dirichlet(α + sizes).
"""

from copy import copy
from functools import cached_property

import numpy as np

from ppl_models.arrays import Array, Named
from ppl_models.mixtures import dirichlet
from ppl_models.mixtures.family import Family
from ppl_models.mixtures.labels import Labels


class Mixture:
    def __init__(self, family: Family, alpha: Array, rows: Array, weights: Array) -> None:
        self.family = family
        self.alpha = alpha
        self.components = len(alpha)
        self.labels = Labels(rows, weights, family.features)
        self._table = np.zeros(len(alpha), dtype=int)

    def on_rows(self, rows: Array, weights: Array) -> "Mixture":
        """The same model and priors, with other rows."""
        return Mixture(self.family, self.alpha, rows, weights)

    def bounded(self) -> "Mixture":
        """The same mixture under the nearest priors whose density has a maximum: Dirichlets of at least 1."""
        bounded = copy(self)
        bounded.alpha = np.maximum(self.alpha, 1.0)
        bounded.family = self.family.bounded()
        return bounded

    @cached_property
    def work_of_a_sweep(self) -> float:
        """Roughly, the nanoseconds that a Gibbs sweep takes for each member of a batch."""
        features = self.labels.feature_count
        of_rows = len(self.labels.rows) * (5 + 0.15 * features) + 70 * np.count_nonzero(self.labels.weights > 1)
        return float(self.components * (of_rows + 300 + 80 * features))

    def coefficients(self, state: Named) -> Array:
        """The coefficients of log p(row, component) on the features."""
        coefficients = self.family.coefficients(state)
        coefficients[..., 0] += state["log_weight"]
        return coefficients

    def log_likelihood(self, state: Named) -> Array:
        return self.labels.log_likelihood(self.coefficients(state))

    def log_prior(self, state: Named) -> Array:
        """The log prior density of the reported parameters, up to a constant."""
        return state["log_weight"] @ (self.alpha - 1) + self.family.log_prior(state)

    def scaled_log_prior(self, state: Named) -> Array:
        """The part of the log prior that power-scaling raises to a power."""
        return self.log_prior(state) - self.family.log_base(state)

    def reported(self, state: Named) -> Named:
        """The parameters as the PyMC model reports them."""
        return {"weight": np.exp(state["log_weight"]), **self.family.reported(state)}

    def state_of(self, reported: Named) -> Named:
        return {"log_weight": np.log(reported["weight"]), **self.family.state_of(reported)}

    def interior(self, sums: Array, state: Named) -> Named:
        """A state near a mode, but clear of any boundary that the mode lies on."""
        return {"log_weight": self._log_weight_mode(sums + 0.5), **self.family.interior(sums, state)}

    def start(self, sums: Array, trust_prior: Array) -> Named:
        return {"log_weight": self._log_weight_mode(sums), **self.family.start(sums, trust_prior)}

    def maximise(self, sums: Array, state: Named) -> Named:
        """The M-step."""
        return {"log_weight": self._log_weight_mode(sums), **self.family.maximise(sums, state)}

    def update(self, sums: Array, state: Named, rng: np.random.Generator) -> Named:
        """The Gibbs step for the parameters, given the labels."""
        log_weight = dirichlet.log_draw(self.alpha + sums[..., 0], self._table, rng)
        return {"log_weight": log_weight, **self.family.update(sums, state, rng)}

    def approximate(self, sums: Array, state: Named) -> Named:
        """The parameters of a distribution q that is close to the posterior given the sums."""
        return {"alpha": self.alpha + sums[..., 0], **self.family.approximate(sums, state)}

    def draw(self, q: Named, rng: np.random.Generator) -> Named:
        """A state from each q of the batch."""
        return {"log_weight": dirichlet.log_draw(q["alpha"], self._table, rng), **self.family.draw(q, rng)}

    def natural_parameters(self, q: Named) -> Array:
        """An array (batch, term), such that log q(state) is its inner product with `log_density_terms`."""
        of_components = self.family.natural_parameters(q).reshape(len(q["alpha"]), -1)
        return np.column_stack([dirichlet.log_constant(q["alpha"], self._table), q["alpha"] - 1, of_components])

    def log_density_terms(self, state: Named) -> Array:
        count = len(state["log_weight"])
        of_components = self.family.log_density_terms(state).reshape(count, -1)
        return np.column_stack([np.ones(count), state["log_weight"], of_components])

    def _log_weight_mode(self, sums: Array) -> Array:
        return dirichlet.log_mode(sums[..., 0], self.alpha, self._table)
