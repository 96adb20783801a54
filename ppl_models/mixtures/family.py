"""What a kind of component must provide, so that one search and one sampler serve every mixture.

A component's log density is linear in some features of the row:

    log f(x | θₖ) = coefficients(θₖ) · features(x).

So, once the rows have labels, all that matters of them is the sum of the features in each component. The first
feature is 1, and its sum is the component's size.

`sums` is always an array (batch, component, feature). A `state` holds the parameters, in whatever form suits the
family, as arrays (batch, component, …).
"""

from typing import Protocol

import numpy as np

from ppl_models.arrays import Array, Named


class Family(Protocol):
    def features(self, rows: Array) -> Array:
        """An array (feature, row)."""

    def coefficients(self, state: Named) -> Array:
        """A new array (batch, component, feature)."""

    def log_prior(self, state: Named) -> Array:
        """An array (batch): the log prior density up to a constant, in the measure of `log_density_terms`."""

    def log_base(self, state: Named) -> Array:
        """An array (batch): the part of `log_prior` that the check of prior sensitivity does not raise to a power."""

    def reported(self, state: Named) -> Named:
        """The parameters as the PyMC model reports them."""

    def state_of(self, reported: Named) -> Named:
        """The inverse of `reported`."""

    def bounded(self) -> "Family":
        """The same family under the nearest prior whose density has a maximum."""

    def interior(self, sums: Array, state: Named) -> Named:
        """A state near a mode, but clear of any boundary that the mode lies on."""

    def start(self, sums: Array, trust_prior: Array) -> Named:
        """A state that suits the sums. Where `trust_prior` (batch) holds, the prior wins any conflict with them."""

    def maximise(self, sums: Array, state: Named) -> Named:
        """The M-step: a state of higher posterior density, given the sums."""

    def update(self, sums: Array, state: Named, rng: np.random.Generator) -> Named:
        """The Gibbs step: a new state, by a move that leaves the posterior given the sums invariant."""

    def approximate(self, sums: Array, state: Named) -> Named:
        """The parameters of a distribution q that is close to the posterior given the sums, near `state`."""

    def draw(self, q: Named, rng: np.random.Generator) -> Named:
        """A state from each q of the batch."""

    def natural_parameters(self, q: Named) -> Array:
        """An array (batch, component, term), such that log q(state) is its inner product with `log_density_terms`."""

    def log_density_terms(self, state: Named) -> Array:
        """An array (batch, component, term): the sufficient statistics of q, and a 1 for its normalising constant."""


def take(batch: Named, index: Array | slice | int) -> Named:
    """Some members of a batch."""
    return {name: values[index] for name, values in batch.items()}


def join(batches: list[Named]) -> Named:
    """Several batches as one."""
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def choose(condition: Array, if_true: Named, if_false: Named) -> Named:
    """The members of one batch where `condition` holds, and those of the other elsewhere."""
    return {name: np.where(condition, values.T, if_false[name].T).T for name, values in if_true.items()}
